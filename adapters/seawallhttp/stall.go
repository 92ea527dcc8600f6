package seawallhttp

import (
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// A stallTimer enforces [timeout.Idle] on the reads of a stream.
type stallTimer struct {
	limit timeout.IdleTimeout
	timer *time.Timer
	fired atomic.Bool
}

// newStallTimer returns nil unless x is a stream and p has an idle timeout.
func newStallTimer(p *pipeline.Pipeline, x *exchange) *stallTimer {
	if !x.quiet || !isStream(x.response.Header) {
		return nil
	}
	limit, ok := pipeline.Find[timeout.IdleTimeout](p)
	if !ok {
		return nil
	}
	s := &stallTimer{limit: limit}
	s.timer = time.AfterFunc(limit.Duration(), func() {
		s.fired.Store(true)
		x.done(limit.Err()) // which ends the context, and so the read
	})
	s.timer.Stop()
	return s
}

func (s *stallTimer) read(x *exchange, p []byte) (int, error) {
	s.timer.Reset(s.limit.Duration())
	n, err := x.response.Body.Read(p)
	s.timer.Stop()
	if err != nil && s.fired.Load() {
		err = s.limit.Err()
	}
	return n, err
}
