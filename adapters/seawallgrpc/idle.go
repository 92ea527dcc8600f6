package seawallgrpc

import (
	"sync"

	"github.com/seawall-go/seawall/pipeline"
)

// An idleTimeout runs a stream's watchdog only while the caller waits for the server,
// so that neither a slow caller nor a long stream is cut.
type idleTimeout struct {
	watchdog *pipeline.Watchdog
	bounded  bool
	// mustClose is for a client stream, whose reply is not due before CloseSend.
	mustClose bool

	mu    sync.Mutex
	state activity
}

type activity uint8

const (
	sending activity = 1 << iota
	receiving
	awaitingHeader
	closed
)

// set notes that an activity began or ended. Either is progress.
func (s *idleTimeout) set(a activity, on bool) {
	if !s.bounded {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state &^= a; on {
		s.state |= a
	}
	replyDue := !s.mustClose || s.state&closed != 0
	if s.state&sending != 0 || replyDue && s.state&(receiving|awaitingHeader) != 0 {
		s.watchdog.Restart()
	} else {
		s.watchdog.Pause()
	}
}
