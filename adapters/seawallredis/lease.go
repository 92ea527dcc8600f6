package seawallredis

import (
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/breaker"
)

// A lease is a circuit's share in the fleet's probing. During an outage the
// replicas that have calls wait in a ring, and the lease goes round it.
type lease struct {
	standing atomic.Int32
	probed   atomic.Bool // since the last review

	// opened is the outage, first heard of at since.
	opened stamp
	since  time.Time
	// patience is how long after a call the replica goes on waiting. It grows to
	// span the gaps between calls, or rare ones would never find the lease there.
	patience time.Duration
	turn     turn
}

// A lease's standings.
const (
	alone   int32 = iota // the fleet has no outage
	aside                // not in the ring
	waiting              // in the ring
	holding
)

type turn struct {
	stamp                          stamp
	granted, firstProbe, lastProbe time.Time
}

// MayProbe implements [breaker.Peers].
func (c *circuit) MayProbe() bool {
	switch standing := c.lease.standing.Load(); {
	case standing == holding:
		c.lease.probed.Store(true)
		return true
	case standing == alone, !c.replica.health.linked():
		return true
	case standing == aside:
		c.called.Store(true)
		c.hurry()
	}
	return false
}

func (l *lease) noteCall(previous, now time.Time) {
	if l.opened != 0 {
		l.patience = max(l.patience, 2*now.Sub(later(previous, l.since)))
	}
}

// takeTurns sets the circuit's standing, and adds its news of probes to r.
func (c *circuit) takeTurns(r *report, e *entry, s breaker.Snapshot, now time.Time) {
	l := &c.lease
	if l.opened != e.Opened {
		l.opened, l.since, l.patience, l.turn = e.Opened, now, unusedTurn+2*lookEvery, turn{}
	}
	if e.Opened == 0 {
		l.standing.Store(alone)
		return
	}
	r.Waiting = s.State != breaker.Closed && !s.Forced && (s.Probing > 0 || now.Sub(c.lastCall) < l.patience)
	r.Succeeded = s.ProbesSucceeded > 0
	if e.Prober == c.replica.id {
		c.holdTurn(r, e, s, now)
	}
	if r.Succeeded || r.Turn != 0 {
		r.Failed = e.Failed
	}
	switch {
	case !r.Waiting:
		l.standing.Store(aside)
	case e.Prober == c.replica.id && r.Turn == 0:
		l.standing.Store(holding)
	default:
		l.standing.Store(waiting)
	}
}

// holdTurn ends the turn after a failed probe or, if others are waiting, once it
// has gone unused or its probes have settled nothing for too long.
func (c *circuit) holdTurn(r *report, e *entry, s breaker.Snapshot, now time.Time) {
	t := &c.lease.turn
	if probed := c.lease.probed.Swap(false); t.stamp != e.Turn {
		*t = turn{stamp: e.Turn, granted: now}
	} else if probed {
		if t.lastProbe = now; t.firstProbe.IsZero() {
			t.firstProbe = now
		}
	}
	if f := c.lastFailure(s); f.at.After(t.granted) {
		r.Turn, r.ProbeFailed, r.Wait = e.Turn, true, f.wait.Milliseconds()
		return
	}
	if s.State != breaker.HalfOpen || e.Waiting < 2 {
		return
	}
	unused := s.Probing == 0 && now.Sub(later(later(t.granted, s.Since), t.lastProbe)) > unusedTurn
	fruitless := !t.firstProbe.IsZero() && now.Sub(t.firstProbe) > max(c.breaker.Config().OpenFor, 2*unusedTurn)
	if unused || fruitless {
		r.Turn = e.Turn
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
