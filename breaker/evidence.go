package breaker

import (
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// evidence is what a closed circuit has seen, and the rules that open it.
type evidence struct {
	window window
	// streak is the failures since the last success. unconfirmed is those since
	// the last one that can no longer be overturned: it becomes the streak when
	// one is, or else each body's headers would wipe out the last body's failure.
	streak, unconfirmed int
	// breach runs while a rate is at its threshold, for Grace.
	breach stopwatch
	// silence runs from the first attempt that a caller gave up on, until a success.
	silence stopwatch
}

// hungAfter is how long callers must have been giving up, with no success in
// between, before that is the dependency's fault and not their impatience.
const hungAfter = time.Second

// sample returns what a result tells of the dependency, or false for nothing.
func (e *evidence) sample(c *Config, r pipeline.Result) (s sample, counted bool) {
	switch r.Health {
	case pipeline.Healthy:
		e.silence.stop()
		counted = true
	case pipeline.Unhealthy:
		s, counted = failed, true
	case pipeline.Unanswered:
		ranOut := r.End == pipeline.CallerTimedOut || r.Limited && r.Waited > hungAfter
		if ranOut && e.silence.run() >= hungAfter {
			s, counted = failed, true
		}
	case pipeline.Untried, pipeline.Inconclusive:
	}
	cutShort := r.End == pipeline.CallerTimedOut || r.End == pipeline.CallerCancelled
	if (counted || cutShort) && c.isSlow(r.Waited) {
		return s | slow, true
	}
	return s, counted
}

// record takes in a call. It returns why the circuit must open, or "".
func (e *evidence) record(c *Config, s sample, r pipeline.Result) Cause {
	e.window.forgetOld()
	e.window.add(s)
	switch {
	case s&failed != 0:
		e.streak++
		e.unconfirmed++
	case r.Provisional:
		e.streak = 0
	case r.Health == pipeline.Healthy:
		e.streak, e.unconfirmed = 0, 0
	}
	return e.verdict(c, s, r.Provisional)
}

// overturn is record for a provisional success that became a failure.
func (e *evidence) overturn(c *Config) Cause {
	e.window.forgetOld()
	if !e.window.overturn() {
		e.window.add(failed)
	}
	e.unconfirmed++
	e.streak = e.unconfirmed
	return e.verdict(c, failed, false)
}

// confirm notes that a provisional success has stood.
func (e *evidence) confirm(c *Config) {
	e.unconfirmed = e.streak
	if e.breachedRate(c) == "" {
		e.breach.stop()
	}
}

func (e *evidence) verdict(c *Config, latest sample, provisional bool) Cause {
	if c.ConsecutiveFailures > 0 && e.streak >= c.ConsecutiveFailures {
		return CauseConsecutiveFailures
	}
	cause := e.breachedRate(c)
	switch {
	case cause == "":
		if !provisional {
			e.breach.stop()
		}
	case c.Grace == 0:
		return cause
	// After a blip and a lull the window still looks bad. A success then is
	// the recovery, and must not be what opens the circuit.
	case e.breach.run() >= c.Grace && latest != 0:
		return cause
	}
	return ""
}

func (e *evidence) breachedRate(c *Config) Cause {
	switch t := e.window.total(); {
	case t.calls < c.MinCalls:
	case c.FailureRate > 0 && t.failures > 0 && share(t.failures, t.calls) >= c.FailureRate:
		return CauseFailureRate
	case c.SlowRate > 0 && t.slow > 0 && share(t.slow, t.calls) >= c.SlowRate:
		return CauseSlowRate
	}
	return ""
}

// spotless reports whether a quick success would change nothing.
func (e *evidence) spotless() bool {
	return e.streak == 0 && e.unconfirmed == 0 && !e.breach.running && !e.silence.running && e.window.saturated()
}

func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

type stopwatch struct {
	started time.Duration
	running bool
}

// run starts the watch if it is stopped, and returns its reading.
func (s *stopwatch) run() time.Duration {
	now := clock.Now()
	if !s.running {
		*s = stopwatch{now, true}
	}
	return now - s.started
}

func (s *stopwatch) stop() { s.running = false }
