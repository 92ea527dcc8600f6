package breaker

import (
	"cmp"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/internal/health"
	"github.com/seawall-go/seawall/pipeline"
)

// This is the adaptive breaker's part of the state machine.

// trialEvery is how often a call goes through while the others are held.
const trialEvery = 100 * time.Millisecond

// A verdict is what an adaptive breaker does with a call at one moment.
type verdict struct {
	health.Assessment
	// wait is how long to hold the call before asking again, or zero to go on.
	wait time.Duration
	// trial is whether it goes on to test a suspicion.
	trial bool
}

// holdFor decides on a call that has made so many attempts.
func (c *circuit) holdFor(attempts int) (verdict, *transition) {
	if c.follower == nil || c.forced() {
		return verdict{}, nil
	}
	v := verdict{Assessment: c.follower.monitor.Assess(c.config.Hold)}
	if c.state == HalfOpen && attempts == 0 {
		v.wait = c.waitForProbe(v.Patience)
	}
	if c.state != Closed || !v.Suspected {
		return v, nil
	}
	if v.Confirmed {
		return v, c.confirm(v.Assessment, nil)
	}
	if due := c.nextTrial(v.Assessment, attempts); v.Now < due {
		v.wait = due - v.Now
	} else {
		v.trial, c.lastTrial = true, v.Now
	}
	return v, nil
}

// nextTrial returns when a call may test a suspicion. One does as the hold
// ends, and its result has the last word.
func (c *circuit) nextTrial(a health.Assessment, attempts int) time.Duration {
	last := a.LastSent
	if c.lastTrial <= a.Now { // under synctest, a zero reading is in the future
		last = max(last, c.lastTrial)
	}
	if last >= a.GraceEnds {
		return last + cmp.Or(a.Patience, c.config.Hold)
	}
	due := last + trialEvery
	if a.Failed == 0 { // the earlier trials are still out, and may yet answer
		due += max(last-a.Since, 0) / 2
	}
	// A call that has failed has few attempts left. It lets fresh calls go
	// first, and keeps one attempt for the end.
	switch attempts {
	case 0:
	case 1:
		due = max(due+trialEvery/2, a.Since+c.config.Hold/4)
	default:
		due = a.GraceEnds
	}
	return min(due, a.GraceEnds)
}

// waitForProbe returns how long a call should wait for the result of a probe.
// After a long quiet, the outage that it would be refused for is old news.
func (c *circuit) waitForProbe(patience time.Duration) time.Duration {
	if c.needsProbe() || len(c.probes) == 0 || c.firstProbe.Sub(c.since) < c.config.Hold {
		return 0
	}
	return max(max(c.config.Hold, patience)-time.Since(c.firstProbe), 0)
}

// attemptFailed opens the circuit if that attempt has confirmed a suspicion.
func (c *circuit) attemptFailed(err error) *transition {
	if c.follower == nil || c.state != Closed {
		return nil
	}
	if a := c.follower.monitor.Assess(c.config.Hold); a.Confirmed {
		return c.confirm(a, err)
	}
	c.lastErr = err
	return nil
}

// confirm opens the circuit on a suspicion that has outlasted its hold.
func (c *circuit) confirm(a health.Assessment, err error) *transition {
	cause := CauseAllFailing
	if a.Failed < a.Overdue {
		cause = CauseNoAnswer
	} else if err == nil {
		err = c.lastErr
	}
	c.suspicion = suspicionOf(a)
	return c.trip(cause, err)
}

// attemptSucceeded ends an outage that only the lack of a success had shown,
// unless the settings state how one ends.
func (c *circuit) attemptSucceeded() *transition {
	if c.state == Closed || c.forced() || !c.outage.Cause.learnt() || c.config.OpenFor != 0 || c.config.SuccessesToClose > 1 {
		return nil
	}
	return c.moveTo(Closed, CauseProbesSucceeded, c.config.RampUp)
}

// learntWait returns the time until the next probe, where OpenFor is not set.
func (c *circuit) learntWait() time.Duration {
	if c.state == Closed {
		return health.ProbeWait(0, 0)
	}
	began := c.outage.Since
	if c.outage.Cause == CauseNoAnswer { // each probe costs its caller a whole timeout, so begin with fewer
		began = c.outage.Suspicion.Since
	}
	return health.ProbeWait(time.Since(began), c.outageRefused.Load())
}

// headersOnly reports whether r is a success that a probe must not be judged by.
func (c *circuit) headersOnly(r pipeline.Result) bool {
	return r.Provisional && c.follower != nil && c.follower.monitor.Assess(c.config.Hold).BodiesCut
}

func suspicionOf(a health.Assessment) Suspicion {
	return Suspicion{Since: time.Now().Add(a.Since - clock.Now()), Failed: a.Failed, Overdue: a.Overdue}
}
