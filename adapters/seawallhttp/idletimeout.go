package seawallhttp

import (
	"sync"

	"github.com/seawall-go/seawall/pipeline"
)

// An idleTimer runs an attempt's watchdog only while it is the server's turn: we are
// waiting for headers or in a read of the response, and the server is not
// itself waiting for the caller to produce more of the upload. The two bodies
// can be in use at once, on different goroutines.
type idleTimer struct {
	watchdog *pipeline.Watchdog

	// uploading is set, before the request is sent, if setAwaitingUpload may be called.
	uploading bool

	mu                      sync.Mutex
	waiting, awaitingUpload bool
}

// awaitHeaders and gotHeaders leave the watchdog to the pipeline, which starts
// and stops it, and so learns how long the attempt waited.
func (t *idleTimer) awaitHeaders() { t.waiting = true }

func (t *idleTimer) gotHeaders() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = false
}

func (t *idleTimer) setReading(reading bool) {
	if !t.uploading {
		t.count(reading)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = reading
	t.count(reading && !t.awaitingUpload)
}

func (t *idleTimer) setAwaitingUpload(awaitingUpload bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaitingUpload = awaitingUpload
	if t.waiting {
		t.count(!awaitingUpload)
	}
}

func (t *idleTimer) count(serversTurn bool) {
	if serversTurn {
		t.watchdog.Restart()
	} else {
		t.watchdog.Pause()
	}
}
