package seawallredis

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

// A circuit is one breaker's part in the fleet, and its [breaker.Peers].
type circuit struct {
	replica    *replica
	id         string
	breaker    *breaker.Breaker
	membership *breaker.Membership
	unwatch    func()
	member     *member

	entry   atomic.Pointer[entry]
	failure atomic.Pointer[failure]
	// called is set by a call that its pipeline may not have counted yet.
	called   atomic.Bool
	calls    int64
	lastCall time.Time
	lease    lease

	// The stamps that have been acted on.
	obeyed, failed, recovered, rollCall stamp
	rollCallEnds                        time.Time
	// backed is when the fleet last had a record of the outage, or might have.
	backed time.Time
}

// join returns nil if m's breaker is in another fleet.
func join(r *replica, m *member) *circuit {
	c := &circuit{replica: r, id: m.ids[0], breaker: m.breaker, member: m, backed: time.Now()}
	c.entry.Store(new(entry))
	var ok bool
	if c.membership, ok = c.breaker.Join(c); !ok {
		return nil
	}
	c.unwatch = c.breaker.Watch(c.notice)
	return c
}

func (c *circuit) leave() {
	c.unwatch()
	c.membership.Leave()
}

// hurry has the circuit reviewed now, and not at the next look.
func (c *circuit) hurry() {
	c.replica.hurried.add(c)
	c.replica.changed.raise()
}

// notice hurries the news that others may be waiting for.
func (c *circuit) notice(change breaker.Change) {
	switch {
	case change.To == breaker.Open && isEvidence(change.Cause):
		// The wait may be over, and gone from the snapshot, by the next review.
		if f := c.lastFailure(c.breaker.Snapshot()); f.at.Before(change.At) {
			c.failure.Store(&failure{change.At, f.wait})
		}
		fallthrough
	case change.Cause == breaker.CauseProbesSucceeded:
		c.called.Store(true)
		fallthrough
	case change.Cause == breaker.CauseReset, change.Cause == breaker.CauseForced:
		c.hurry()
	}
}

// isEvidence reports whether a circuit that opens for this cause does so because
// of its own calls.
func isEvidence(c breaker.Cause) bool {
	return c != breaker.CauseForced && c != breaker.CausePeersForced && c != breaker.CausePeersOpened
}

// A failure is an opening on the circuit's own evidence, and the wait that it chose.
type failure struct {
	at   time.Time
	wait time.Duration
}

// lastFailure returns zero if there has been none in this outage.
func (c *circuit) lastFailure(s breaker.Snapshot) failure {
	f := c.failure.Load()
	if s.State == breaker.Open && isEvidence(s.Cause) && (f == nil || s.Since.After(f.at)) {
		f = &failure{s.Since, s.NextProbe.Sub(s.Since)}
		c.failure.Store(f)
	}
	if f == nil || s.Outage == nil || f.at.Before(s.Outage.Since) {
		return failure{}
	}
	return *f
}

// View implements [breaker.Peers].
func (c *circuit) View() breaker.PeerView {
	r, e := c.replica, c.entry.Load()
	problem := r.health.err()
	v := breaker.PeerView{
		Linked: problem == nil, LinkError: problem,
		Closed: max(int(r.replicas.Load())-e.Open-e.HalfOpen, 0), Open: e.Open, HalfOpen: e.HalfOpen,
		Callers: e.Callers, Votes: e.Votes, Quorum: cmp.Or(r.config.Quorum, max(2, e.Callers/2+1)),
		OpenForAll: e.Opened != 0, Prober: e.Prober == r.id,
	}
	if o := e.order; o.overrides() {
		v.Override, v.OverrideAt, v.OverrideBy = o.Order, e.clock.local(o.At), o.By
	}
	return v
}

// review brings the breaker into line with the fleet, and returns its report.
func (c *circuit) review(e *entry, now time.Time) report {
	same := c.entry.Swap(e) == e
	c.countCalls(now)
	closed := c.breaker.State() == breaker.Closed
	// Keys can be as many as calls, so a key's callers speak up only once it is in trouble.
	untroubledKey := c.member.isKey && closed && e.Votes == 0 && e.Opened == 0
	r := report{Caller: !untroubledKey && !c.lastCall.IsZero() && now.Sub(c.lastCall) < c.replica.config.Recent}
	if same && closed && e.Opened == 0 && !e.order.overrides() {
		return r
	}

	s := c.breaker.Snapshot()
	if c.obey(e, s) {
		c.recovered = e.Recovered // a trip from here on is a new one
		s = c.breaker.Snapshot()
	}
	well := e.Opened != 0 && c.foundWell(e, s)
	if !well && !s.Forced && c.follow(e, s, now) {
		s = c.breaker.Snapshot()
	}
	c.obeyed, c.recovered = e.order.At, e.Recovered

	// An outage that no replica has called about for long is let go.
	if r.Caller || !c.breaker.Idle() {
		r.Open, r.HalfOpen = s.State == breaker.Open, s.State == breaker.HalfOpen
	}
	c.vote(&r, e, s, now)
	c.takeTurns(&r, e, s, now)
	if well {
		r.Well, r.Failed = true, e.Failed
	}
	return r
}

// countCalls tells who is calling from the pipelines' counts, at no cost to calls.
func (c *circuit) countCalls(now time.Time) {
	var calls int64
	for _, p := range c.member.pipelines {
		calls += p.Count(pipeline.Success) + p.Count(pipeline.Failure) + p.Count(pipeline.Rejected) + p.Count(pipeline.Cancelled)
	}
	if c.called.Swap(false) || calls != c.calls {
		c.lease.noteCall(c.lastCall, now)
		c.calls, c.lastCall = calls, now
	}
}

// foundWell reports whether enough probes have succeeded since the fleet's last
// failure: here, or one each in several replicas whose calls are few.
func (c *circuit) foundWell(e *entry, s breaker.Snapshot) bool {
	if s.Cause == breaker.CauseProbesSucceeded {
		return c.failed == e.Failed || s.Since.After(e.clock.local(e.Failed))
	}
	return c.failed == e.Failed && s.ProbesSucceeded > 0 && e.Succeeded >= c.breaker.Config().SuccessesToClose
}

// follow opens or closes the breaker as the fleet has. It reports whether it did.
func (c *circuit) follow(e *entry, s breaker.Snapshot, now time.Time) bool {
	if e.Opened != 0 {
		c.backed = now
		if s.State != breaker.Closed && c.failed == e.Failed {
			return false
		}
		c.failed = e.Failed
		c.membership.Open(e.clock.local(e.Due), milliseconds(e.Wait))
		return true
	}
	if s.State == breaker.Closed {
		return false
	}
	failedAt := c.lastFailure(s).at
	recovered := e.Recovered != c.recovered && e.Recovered > c.failed && failedAt.Before(e.clock.local(e.Recovered))
	orphaned := s.Outage.Cause == breaker.CausePeersOpened && failedAt.IsZero() &&
		now.Sub(c.backed) > orphanedAfter && now.Sub(c.replica.regrouping.ends) > orphanedAfter-regroup
	if recovered || orphaned {
		c.membership.Close()
	}
	return recovered || orphaned
}

// vote adds this replica's vote, if its own calls began its outage.
func (c *circuit) vote(r *report, e *entry, s breaker.Snapshot, now time.Time) {
	regrouping := c.replica.config.Quorum == 0 && !c.replica.regrouping.over
	if s.Outage == nil || !isEvidence(s.Outage.Cause) || s.Forced || !r.Caller || regrouping {
		return
	}
	r.Votes, r.Recovered = true, e.Recovered
	if e.Opened != 0 {
		return
	}
	r.Wait = max(c.lastFailure(s).wait.Milliseconds(), 1) // the fleet does not open without one
	if e.RollCall != 0 && e.RollCall != c.rollCall {
		c.rollCall, c.rollCallEnds = e.RollCall, e.clock.local(e.RollCall).Add(rollCall)
		time.AfterFunc(time.Until(c.rollCallEnds), c.hurry)
	}
	if !now.Before(c.rollCallEnds) {
		r.RollCall = e.RollCall
	}
}
