package breaker

import (
	"slices"
	"time"
)

// A Snapshot is a circuit at one moment.
type Snapshot struct {
	State State
	// Since and Cause tell of the change to this state.
	Since time.Time
	Cause Cause
	// Forced is whether an override is in force.
	Forced bool
	// ForcedByPeers is whether that override was given to all of its peers.
	ForcedByPeers bool
	// RefusedByOverride is the number of calls refused since it was forced open.
	RefusedByOverride int64
	// NextProbe is when an open circuit that is not forced turns half-open.
	NextProbe time.Time
	// RampingUp is whether a closed circuit still refuses part of the traffic.
	RampingUp bool
	// Probing and ProbesSucceeded count a half-open circuit's probes.
	Probing, ProbesSucceeded int

	// Calls, Failures and Slow are the window's contents. They stand still
	// while the circuit is not closed.
	Calls, Failures, Slow int
	ConsecutiveFailures   int

	// Learnt is what an adaptive breaker knows of the dependency, or else nil.
	Learnt *Learnt
	// Suspicion is why a closed circuit is holding calls, or nil if it is not.
	Suspicion *Suspicion
	// Held is the number of calls that it is holding.
	Held int

	// Outage is the present one, or nil while the circuit is closed.
	Outage *Outage
	// History is the last 16 changes, oldest first. Failed probes fold into one
	// entry (see [Change.Repeats]), and the present outage's opening always stays.
	History []Change
	// Peers is the group that the breaker has joined, or nil while it is alone.
	Peers *PeerView
}

// Learnt is how a dependency usually behaves.
type Learnt struct {
	// Answer is the mean time of an answer, and Overdue the time after which one
	// is late. Both are zero until the first.
	Answer, Overdue time.Duration
	// BadShare is the share of attempts that fail or are overdue, outside outages.
	BadShare float64
}

// A Suspicion is the attempts since the last success, when chance cannot explain them.
type Suspicion struct {
	// Since is when the first of them went bad.
	Since           time.Time
	Failed, Overdue int
}

// An Outage lasts from when a closed circuit opens, through any failed probes,
// until it closes.
type Outage struct {
	Since time.Time
	// Cause is why the circuit first opened.
	Cause Cause
	// Threshold is the rate, or the failures in a row, that opened it, if any.
	Threshold float64
	// Calls, Failures, Slow and ConsecutiveFailures are as they were then.
	Calls, Failures, Slow, ConsecutiveFailures int
	// Suspicion is what opened it, for CauseAllFailing and CauseNoAnswer.
	Suspicion Suspicion
	// Refused is the number of calls refused since. It leaves out those of an
	// override that came later: see [Snapshot.RefusedByOverride].
	Refused int64
	// Err is that of the call that last opened the circuit, if it had one.
	Err error
}

func (c *circuit) newOutage() *Outage {
	t, config := c.evidence.window.total(), c.config
	thresholds := map[Cause]float64{
		CauseFailureRate: config.FailureRate, CauseSlowRate: config.SlowRate, CauseConsecutiveFailures: float64(config.ConsecutiveFailures),
	}
	var suspicion Suspicion
	if c.cause.learnt() {
		suspicion = c.suspicion
	}
	return &Outage{
		Since: c.since, Cause: c.cause, Suspicion: suspicion, Threshold: thresholds[c.cause],
		Calls: t.calls, Failures: t.failures, Slow: t.slow, ConsecutiveFailures: c.evidence.streak,
	}
}

// State returns the circuit's state. It is up to date even when no calls are
// made: an open circuit whose wait is over is half-open.
func (b *base) State() State {
	if b.current.Load().waitOver() {
		b.updateNow(nil, (*circuit).advance)
	}
	return b.current.Load().state
}

// Snapshot returns the circuit's state, and how it came to be in it.
func (b *base) Snapshot() (s Snapshot) {
	b.updateNow(nil, func(c *circuit) *transition {
		change := c.advance()
		s = c.snapshot()
		return change
	})
	s.Held = int(b.held.Load())
	if m := b.membership.Load(); m != nil {
		s.Peers = new(m.peers.View())
	}
	return s
}

func (c *circuit) snapshot() Snapshot {
	s := Snapshot{
		State: c.state, Since: c.since, Cause: c.cause, Forced: c.forced(), ForcedByPeers: c.cause == CausePeersForced,
		Probing: len(c.probes), ProbesSucceeded: c.successes,
		ConsecutiveFailures: c.evidence.streak, History: slices.Clone(c.history),
	}
	if c.state == Closed {
		s.RampingUp = !c.admitsAll()
		c.evidence.window.forgetOld()
	} else {
		s.NextProbe, s.Outage = c.refusal.NextProbe, new(*c.outage)
		s.Outage.Refused = c.outageRefused.Load()
	}
	if c.follower != nil {
		a := c.follower.monitor.Assess(c.config.Hold)
		s.Learnt = &Learnt{a.Usual, a.Patience, a.BadShare}
		if a.Suspected && c.state == Closed && !s.Forced {
			s.Suspicion = new(suspicionOf(a))
		}
	}
	if s.Forced {
		s.RefusedByOverride = c.refused.Load()
	}
	t := c.evidence.window.total()
	s.Calls, s.Failures, s.Slow = t.calls, t.failures, t.slow
	return s
}
