package breaker

import (
	"maps"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/jitter"
	"github.com/seawall-go/seawall/pipeline"
)

// A circuit is the state machine. It takes no lock and calls nobody: a method
// that can change the state returns the transition, or nil.
type circuit struct {
	*generation
	evidence      evidence
	probes        map[pipeline.Ticket]time.Time // those in flight, and when each began
	serial        int64                         // of the latest probe
	successes     int                           // of probes, in this generation
	rampDebt      float64                       // how far admissions are ahead of the ramp's share, in calls
	turnEnds      time.Time                     // until then, one woken Wait has the probe's place to itself
	wait          time.Duration                 // the latest open time, before jitter
	history       history
	outage        *Outage       // the latest, or nil if the circuit has never opened
	outageRefused *atomic.Int64 // the counter behind outage.Refused

	// These are for an adaptive breaker.
	lastTrial             time.Duration // of a suspicion
	lastErr               error         // of an attempt under suspicion
	suspicion             Suspicion     // the one that last opened the circuit
	firstProbe, lastProbe time.Time     // of this generation
}

// advance ends a wait or a ramp whose time is up.
func (c *circuit) advance() *transition {
	if c.waitOver() {
		return c.moveTo(HalfOpen, CauseWaitOver, 0)
	}
	if c.state == Closed && !c.admitsAll() && c.age() >= c.lasts {
		c.amend().refusal = nil
	}
	return nil
}

// admit decides on a call. mayProbe is whether it may take a probe's place.
func (c *circuit) admit(mayProbe bool) (t pipeline.Ticket, ok bool) {
	if mayProbe {
		if c.lastProbe = time.Now(); c.firstProbe.Before(c.since) {
			c.firstProbe = c.lastProbe
		}
		c.turnEnds = time.Time{}
		c.serial = c.serial%(1<<serialBits-1) + 1
		c.probes[c.ticket(c.serial)] = c.lastProbe
		return c.ticket(c.serial), true
	}
	return c.ticket(0), c.admitsAll() || c.state == Closed && c.rampAdmits()
}

// needsProbe reports whether a probe's place is free. One that has been silent
// for a whole wait loses its place, so that half-open never sticks.
func (c *circuit) needsProbe() bool {
	maps.DeleteFunc(c.probes, func(_ pipeline.Ticket, began time.Time) bool { return time.Since(began) >= c.baseWait() })
	return c.state == HalfOpen && len(c.probes) < c.config.Probes
}

// rampShare is the share of calls let through, which rises evenly from 5% to all.
func (c *circuit) rampShare() float64 { return 0.05 + 0.95*float64(c.age())/float64(c.lasts) }

func (c *circuit) rampAdmits() bool {
	c.rampDebt -= c.rampShare()
	if c.rampDebt > 0 {
		return false
	}
	c.rampDebt++
	return true
}

// record counts a result, but only in the generation that admitted its call.
func (c *circuit) record(t pipeline.Ticket, r pipeline.Result) *transition {
	if generationOf(t) != c.number || isProbe(t) && c.headersOnly(r) {
		return nil
	}
	delete(c.probes, t)
	switch s, counted := c.evidence.sample(c.config, r); {
	case !counted:
		return nil
	case !isProbe(t):
		return c.trip(c.evidence.record(c.config, s, r), r.Err)
	case s != 0:
		return c.trip(CauseProbeFailed, r.Err)
	}
	return c.probeSucceeded()
}

func (c *circuit) probeSucceeded() *transition {
	if c.successes++; c.successes < c.config.SuccessesToClose {
		return nil
	}
	return c.moveTo(Closed, CauseProbesSucceeded, c.config.RampUp)
}

// revise takes the final result of a call that was a provisional success.
func (c *circuit) revise(t pipeline.Ticket, r pipeline.Result) *transition {
	switch {
	case generationOf(t) != c.number:
		return nil
	case r.Health != pipeline.Unhealthy && !c.probes[t].IsZero(): // its headers were not enough
		delete(c.probes, t)
		return c.probeSucceeded()
	case r.Health != pipeline.Unhealthy:
		c.evidence.confirm(c.config)
		return nil
	case isProbe(t):
		return c.trip(CauseProbeFailed, r.Err)
	}
	return c.trip(c.evidence.overturn(c.config), r.Err)
}

// trip opens the circuit, if there is a cause and no override.
func (c *circuit) trip(cause Cause, err error) *transition {
	if cause == "" || c.forced() {
		return nil
	}
	wait := c.nextWait(cause)
	if cause == CauseProbeFailed && c.config.OpenFor == 0 { // a slow probe delays no other
		wait = max(wait-time.Since(c.lastProbe), 0)
	}
	t := c.moveTo(Open, cause, wait)
	c.outage.Err = err
	return t
}

const longestWait = 1 << 61 // 73 years, which can be doubled without overflow

// baseWait returns the time between probes, before any doubling or jitter.
func (c *circuit) baseWait() time.Duration {
	if c.config.OpenFor == 0 {
		return c.learntWait()
	}
	return c.config.OpenFor
}

// nextWait returns the time until the next probe.
func (c *circuit) nextWait(cause Cause) time.Duration {
	if cause != CauseProbeFailed {
		c.wait = 0
	}
	c.wait = min(max(min(2*c.wait, c.config.MaxOpenFor), c.baseWait()), longestWait)
	below := time.Duration(c.config.OpenJitter * float64(c.wait))
	above := below
	if c.config.MaxOpenFor > c.config.OpenFor {
		above = min(below, c.config.MaxOpenFor-c.wait)
	}
	return c.wait - below + jitter.Below(below+above+1)
}

// moveTo starts a generation. lasts is its wait or ramp, if it has one.
func (c *circuit) moveTo(to State, cause Cause, lasts time.Duration) *transition {
	from := c.generation
	next := c.amend()
	next.number, next.state, next.cause, next.lasts = from.number+1, to, cause, lasts
	next.since, next.refusal = time.Now(), &OpenError{State: to}
	if from.state == Closed || to == Closed || next.forced() != from.forced() {
		next.refused = new(atomic.Int64)
	}
	c.probes, c.successes, c.rampDebt, c.turnEnds = nil, 0, 0, time.Time{}
	switch to {
	case Open:
		next.lastOpen = next.number
		if !next.forced() {
			next.refusal.NextProbe = next.since.Add(lasts)
		}
		if from.state == Closed {
			c.outage, c.outageRefused = c.newOutage(), next.refused
		}
	case HalfOpen: // it has been since the wait ended, even if nobody looked
		next.since, c.probes = from.refusal.NextProbe, map[pipeline.Ticket]time.Time{}
	case Closed:
		if lasts == 0 {
			next.refusal = nil
		}
		c.evidence = evidence{window: newWindow(c.config)}
		if c.follower != nil {
			c.follower.monitor.Forget()
		}
	}
	change := Change{From: from.state, To: to, Cause: cause, At: next.since}
	c.history.add(change)
	return &transition{change, c.figures(change), c.config.Adaptive && (cause == CauseWaitOver || cause == CauseProbeFailed)}
}

// amend replaces the generation with a copy, which may be changed until it is published.
func (c *circuit) amend() *generation {
	c.generation = new(*c.generation)
	return c.generation
}

// reconfigure resizes the window only while it is in use: closing starts a new one.
func (c *circuit) reconfigure(next *Config, f *follower) {
	if c.state == Closed && (c.config.WindowCalls != next.WindowCalls || c.config.WindowTime != next.WindowTime) {
		c.evidence.window = carryOver(c.evidence.window, next)
	}
	g := c.amend()
	if g.config = next; g.follower == nil || f == nil { // else it keeps what it has learnt
		g.follower = f
	}
}
