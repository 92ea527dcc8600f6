package breaker

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

type probe struct {
	ticket pipeline.Ticket
	began  time.Duration
}

// hungAfter is how long callers must have been giving up, with no success in
// between, before that is the dependency's fault and not their impatience.
const hungAfter = time.Second

// The methods below are the state machine. They run under b.mu, through update.

// current returns the period, having ended a wait or a ramp that is over.
func (b *Breaker) current() *period {
	switch p := b.period.Load(); {
	case p.state == Open && !p.refusesAllNow():
		b.moveTo(HalfOpen, CauseWaitOver)
	case p.state == Closed && !p.admitsAll() && p.age() >= p.lasts:
		ramped := *p
		ramped.refusal = nil
		b.period.Store(&ramped)
	}
	return b.period.Load()
}

// admit decides on a call when the circuit is not plainly closed.
func (b *Breaker) admit() (pipeline.Ticket, *OpenError) {
	switch p := b.current(); {
	case p.admitsAll(), p.state == Closed && b.rampAdmits(p):
		return p.ticket(0), nil
	case p.state == HalfOpen && b.probePlaceFree():
		b.serial = b.serial%(1<<serialBits-1) + 1
		b.probes = append(b.probes, probe{p.ticket(b.serial), clock.Now()})
		return p.ticket(b.serial), nil
	default:
		return 0, p.refusal
	}
}

// probePlaceFree first takes their places from probes that have been silent
// for OpenFor, so that half-open never sticks.
func (b *Breaker) probePlaceFree() bool {
	config, now := b.config.Load(), clock.Now()
	b.probes = slices.DeleteFunc(b.probes, func(p probe) bool { return now-p.began >= config.OpenFor })
	return len(b.probes) < config.Probes && b.membership.mayProbe()
}

// rampAdmits lets through a share of calls that rises evenly from 5% to all.
func (b *Breaker) rampAdmits(p *period) bool {
	b.rampDebt -= 0.05 + 0.95*float64(p.age())/float64(p.lasts)
	if b.rampDebt > 0 {
		return false
	}
	b.rampDebt++
	return true
}

// record takes in a call's result. It counts only in the period that admitted it.
func (b *Breaker) record(t pipeline.Ticket, r pipeline.Result) {
	if periodOf(t) != b.period.Load().number {
		return
	}
	s, counted := b.sample(r)
	config := b.config.Load()
	b.probes = slices.DeleteFunc(b.probes, func(p probe) bool { return p.ticket == t })
	switch {
	case !counted:
	case !isProbe(t):
		b.trip(b.evidence.record(config, s, r), r.Err)
	case s != 0:
		b.trip(CauseProbeFailed, r.Err)
	default:
		if b.successes++; b.successes >= config.SuccessesToClose {
			b.moveTo(Closed, CauseProbesSucceeded)
		}
	}
}

// revise takes in the last word on a provisional success.
func (b *Breaker) revise(t pipeline.Ticket, r pipeline.Result) {
	switch config := b.config.Load(); {
	case periodOf(t) != b.period.Load().number:
	case r.Health != pipeline.Unhealthy:
		b.evidence.confirm(config)
	case isProbe(t):
		b.trip(CauseProbeFailed, r.Err)
	default:
		b.trip(b.evidence.overturn(config), r.Err)
	}
}

// sample returns what a result tells of the dependency, or false for nothing.
func (b *Breaker) sample(r pipeline.Result) (s sample, counted bool) {
	switch r.Health {
	case pipeline.Healthy:
		b.silence.stop()
		counted = true
	case pipeline.Unhealthy:
		s, counted = failed, true
	case pipeline.Unanswered:
		ranOut := r.End == pipeline.CallerTimedOut || r.Limited && r.Waited > hungAfter
		if ranOut && b.silence.run() >= hungAfter {
			s, counted = failed, true
		}
	case pipeline.Untried, pipeline.Inconclusive:
	}
	cutShort := r.End == pipeline.CallerTimedOut || r.End == pipeline.CallerCancelled
	if (counted || cutShort) && b.config.Load().isSlow(r.Waited) {
		return s | slow, true
	}
	return s, counted
}

// trip opens the circuit, if there is a cause and no override.
func (b *Breaker) trip(cause Cause, err error) {
	if cause != "" && !b.period.Load().forced() {
		b.moveTo(Open, cause)
		b.outage.lastErr = err
	}
}

func (b *Breaker) moveTo(to State, cause Cause) { b.moveUntil(to, cause, time.Time{}) }

// moveUntil is moveTo with the time of the next probe, if peers have set it.
func (b *Breaker) moveUntil(to State, cause Cause, nextProbe time.Time) {
	config, from := b.config.Load(), b.period.Load()
	next := &period{
		number: from.number + 1, lastOpen: from.lastOpen,
		state: to, cause: cause, since: time.Now(), began: clock.Now(),
		refusal: &OpenError{State: to},
	}
	b.probes, b.successes, b.rampDebt = nil, 0, 0
	switch to {
	case Open:
		next.lastOpen = next.number
		if from.state == Closed {
			b.outage = outage{began: next.since, cause: cause, refusedBefore: b.refused.Load()}
		}
		if !next.forced() {
			if nextProbe.IsZero() {
				nextProbe = next.since.Add(b.nextWait(config, cause))
			}
			next.lasts = max(nextProbe.Sub(next.since), 0)
			next.refusal.NextProbe = next.since.Add(next.lasts)
		}
	case HalfOpen:
		// It has been so since the wait ended, though nobody looked.
		next.since, next.began = from.refusal.NextProbe, from.began+from.lasts
	case Closed:
		if (cause == CauseProbesSucceeded || cause == CausePeersRecovered) && config.RampUp > 0 {
			next.lasts = config.RampUp
		} else {
			next.refusal = nil
		}
	}
	b.noteChange(Change{From: from.state, To: to, Cause: cause, At: next.since}, next)
	if to == Closed {
		b.evidence = evidence{window: newWindow(config)}
		b.silence.stop()
	}
	b.calm.Store(false) // before any call can be admitted in the new period
	b.period.Store(next)
}

const longestWait = 1 << 61 // 73 years, which can be doubled without overflow

func (b *Breaker) nextWait(c *Config, cause Cause) time.Duration {
	if cause != CauseProbeFailed {
		b.wait = 0
	}
	b.wait = min(max(2*b.wait, c.OpenFor), c.MaxOpenFor, longestWait)
	spread := time.Duration(c.OpenJitter * float64(b.wait))
	above := spread
	if c.MaxOpenFor > c.OpenFor {
		above = min(spread, c.MaxOpenFor-b.wait)
	}
	return b.wait - spread + rand.N(spread+above+1)
}
