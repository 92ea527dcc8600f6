package retry

import (
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/seawall-go/seawall/internal/jitter"
)

// A schedule is one call's progress through its retries.
type schedule struct {
	retries     int
	after       failure // what the latest one followed
	delays      backoff.BackOff
	exponential backoff.ExponentialBackOff
}

// next returns the wait before the next retry, or false if a user's schedule
// has ended.
func (s *schedule) next(c *Config) (time.Duration, bool) {
	if s.delays == nil {
		s.start(c)
	}
	delay := s.delays.NextBackOff()
	if delay == backoff.Stop {
		return 0, false
	}
	delay = min(max(delay, 0), c.MaxDelay)
	if c.NoJitter || c.BackOff != nil {
		return delay, true
	}
	// backoff's own jitter comes after its cap, and so would exceed MaxDelay.
	below, above := delay/2, min(delay/2, c.MaxDelay-delay)
	return delay - below + jitter.Below(below+above+1), true
}

func (s *schedule) start(c *Config) {
	if c.BackOff != nil {
		s.delays = c.BackOff()
	} else {
		s.exponential = backoff.ExponentialBackOff{
			InitialInterval: c.Delay, Multiplier: c.Multiplier, MaxInterval: c.MaxDelay,
			Stop: backoff.Stop, Clock: stoppedClock{},
		}
		s.delays = &s.exponential
	}
	s.delays.Reset()
}

// stoppedClock spares backoff readings that only MaxElapsedTime would use.
type stoppedClock struct{}

func (stoppedClock) Now() time.Time { return time.Time{} }
