package failover

import (
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/health"
)

const (
	never = time.Duration(math.MaxInt64)

	// A target has its share again within the sum of these three after it recovers.
	longestProbeWait = 11 * time.Second
	// writesWait is how long writes leave a probe that is due to a read.
	writesWait  = 2 * time.Second
	longestRamp = 5 * time.Second

	// callsPerProbe keeps probes to a hundredth of calls. Those of a slow target
	// are half as many, to stay out of the 99th percentile.
	callsPerProbe = 100
	// fewestCallsPerProbe holds however long they take to come, or at low traffic
	// every call would be a probe.
	fewestCallsPerProbe = 10
	// probation is the successes in a row before a target that is returning may
	// fail, and not be set aside again at once.
	probation = 3
	// tooSlow is how many more of a target's recent answers must be slow than not.
	tooSlow = 5
)

// A target is one place that attempts go to, and its state machine.
type target struct {
	failover *Failover
	id       int64
	address  string
	monitor  health.Monitor
	inFlight atomic.Int64
	// watched is whether a success could change anything below.
	watched atomic.Bool

	// The failover's lock guards the rest.
	name    string
	removed bool
	state   State
	cause   Cause
	// since is when it was last in use; lastBad, when it last went wrong.
	since, lastBad time.Duration
	slowness       int

	// These are the time, and the failover's counts, at the last attempt that was
	// sent to it under the lock.
	lastSent           time.Duration
	callsThen, lastUse int64
	// dueAt is when a probe was first found due, if that is after lastSent.
	dueAt time.Duration
	// costly is whether its last probe was not soon followed by another attempt,
	// and so cost its caller a wait or the call.
	costly bool

	rampBegan, ramp time.Duration
	rampCredit      float64
	successes       int // since the ramp began
}

func (t *target) moveTo(state State, decision string, figures ...slog.Attr) {
	t.state = state
	t.watched.Store(state != InUse || t.slowness > 0)
	if f := t.failover; !t.removed {
		f.changes = append(f.changes, change{decision, append([]slog.Attr{slog.String("target", t.name)}, figures...)})
	}
}

// assess brings the state up to date, and reports whether the target has failed
// or fallen silent since its last success.
func (t *target) assess(now time.Duration) (doubted bool) {
	if t.state == SetAside {
		return true
	}
	a := t.monitor.Assess(0)
	switch {
	case a.Suspected:
		t.setAside(now, a)
	case t.rampIsOver(now):
		t.moveTo(InUse, "restored", slog.Duration("after", now-t.since))
	}
	return a.Failed+a.Overdue > 0
}

// badRun counts the attempts that have failed or are overdue since the last success.
func (t *target) badRun() int {
	a := t.monitor.Assess(0)
	return a.Failed + a.Overdue
}

func (t *target) setAside(now time.Duration, a health.Assessment) {
	cause := CauseFailing
	if a.Failed < a.Overdue {
		cause = CauseNoAnswer
	}
	t.failover.badNews.Store(wary)
	t.lastBad, t.slowness = now, 0
	t.leave(SetAside, cause, now, slog.Int("failed", a.Failed), slog.Int("overdue", a.Overdue))
}

func (t *target) leave(to State, cause Cause, now time.Duration, figures ...slog.Attr) {
	if t.state == InUse {
		t.since, t.costly = now, false
	}
	t.cause, t.lastSent, t.dueAt, t.callsThen = cause, now, now, t.failover.calls
	t.moveTo(to, "set_aside", append([]slog.Attr{slog.String("cause", string(cause))}, figures...)...)
}

func (t *target) failed(now time.Duration) {
	if t.lastBad = now; t.assess(now) && t.state == Returning && t.cause != CauseSlow && t.successes < probation {
		t.setAside(now, t.monitor.Assess(0))
	}
}

// succeeded takes in an answer that took so long, where slowAbove would be slow.
func (t *target) succeeded(now, took, slowAbove time.Duration) {
	if took > slowAbove {
		t.slowness = min(t.slowness+1, tooSlow)
	} else {
		t.slowness = max(t.slowness-1, 0)
	}
	switch t.successes++; {
	case t.state == SetAside, t.state == Slow && t.slowness == 0:
		// After a moment's absence it has no cold cache to fill.
		t.rampBegan, t.ramp, t.rampCredit, t.successes = now, min(now-t.since, longestRamp), 0, 1
		t.moveTo(Returning, "returning", slog.Duration("ramp", t.ramp))
	case t.state != Slow && t.slowness == tooSlow:
		t.leave(Slow, CauseSlow, now, slog.Duration("took", took), slog.Duration("limit", slowAbove))
	default:
		t.watched.Store(t.state != InUse || t.slowness > 0)
	}
}

func (t *target) rampIsOver(now time.Duration) bool {
	return t.state == Returning && now-t.rampBegan >= t.ramp
}

// rampAdmits lets through a part of calls that rises evenly from a twentieth of
// the target's share to all of it.
func (t *target) rampAdmits(now time.Duration, share float64) bool {
	if t.rampCredit += share * (0.05 + 0.95*float64(now-t.rampBegan)/float64(t.ramp)); t.rampCredit < 1 {
		return false
	}
	t.rampCredit--
	return true
}

// takesProbe reports whether a target that is set aside, or slow, gets this call.
func (t *target) takesProbe(now time.Duration, isWrite bool) bool {
	if !t.probeIsDue(now) {
		return false
	}
	if t.dueAt <= t.lastSent {
		t.dueAt = now
	}
	return !isWrite || t.state == Slow || now-t.dueAt >= writesWait
}

// mayBeBack reports whether what is known of a target that is set aside is old
// enough for a retry, with nowhere better to go, to try it.
func (t *target) mayBeBack(now time.Duration) bool {
	return t.inFlight.Load() == 0 && now-t.lastSent >= time.Second
}

func (t *target) probeIsDue(now time.Duration) bool {
	waited, age, calls := now-t.lastSent, t.lastSent-t.since, t.failover.calls-t.callsThen
	wait := health.ProbeWait(age, 0)
	switch {
	case calls < fewestCallsPerProbe, t.costly && calls < 2*fewestCallsPerProbe:
		return false
	case waited >= longestProbeWait:
		return true
	case t.inFlight.Load() > 0: // what it has been sent will tell
		return false
	case t.state == Slow: // a quick answer is followed up at once
		return t.slowness < tooSlow || waited >= wait && calls >= 2*callsPerProbe
	case t.costly:
		wait = max(wait, 3*age)
	}
	return waited >= wait && calls >= callsPerProbe
}
