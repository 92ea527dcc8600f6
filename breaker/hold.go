package breaker

import (
	"log/slog"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/internal/wake"
	"github.com/seawall-go/seawall/pipeline"
)

// errSuspected refuses a call that cannot wait for a suspicion to be settled.
var errSuspected = &OpenError{State: Closed, Suspected: true}

// mayHold is false, at no cost, for nearly every call.
func (g *generation) mayHold() bool {
	return g.follower != nil && (g.state == HalfOpen || g.state == Closed && !g.follower.monitor.Calm())
}

// ask returns the verdict on a call.
func (b *base) ask(call *pipeline.Call) (v verdict) {
	if b.current.Load().state == Closed && routing.HasSpare(call) {
		return v // what has gone wrong says nothing of that target
	}
	if b.update(call, func(c *circuit) (change *transition) {
		v, change = c.holdFor(call.Attempts())
		return change
	}) {
		b.notifier.deliverAside() // the call may yet go on to open a stream
	}
	return v
}

// hold keeps a call waiting while an outage is suspected. With no error, the
// circuit then decides on it as on any other.
func (b *base) hold(call *pipeline.Call) error {
	changed := b.changed.Next()
	v := b.ask(call)
	if v.wait > 0 {
		began, longest := v.Now, patience(call)
		if longest > 0 {
			call.Report("held", v.figures(b.held.Add(1))...)
			defer b.held.Add(-1)
		}
		for v.wait > 0 {
			left := longest - (v.Now - began)
			if left <= 0 {
				return b.turnAway(call, v)
			}
			if err := wake.Sleep(call.Context(), changed, min(v.wait, left)); err != nil {
				return err
			}
			changed = b.changed.Next()
			v = b.ask(call)
			v.Now = clock.Now()
		}
		if !v.trial && b.current.Load().state == Closed {
			call.Report("released", slog.Duration("wait", v.Now-began))
		}
	}
	if v.trial {
		call.Report("probed", v.figures(b.held.Load())...)
	}
	return nil
}

// patience returns how long a call can be held. It keeps half of its time for
// the work, and a call with a fallback has something better to do.
func patience(call *pipeline.Call) time.Duration {
	if call.HasFallback() {
		return 0
	}
	if left, ok := call.TimeLeft(); ok {
		return left / 2
	}
	return longestWait
}

func (b *base) turnAway(call *pipeline.Call, v verdict) error {
	if b.current.Load().state != Closed {
		return nil
	}
	call.Report("rejected", append(v.figures(b.held.Load()), slog.String("state", Closed.String()), slog.String("reason", "suspected"))...)
	return errSuspected
}

func (v verdict) figures(held int64) []slog.Attr {
	return []slog.Attr{
		slog.Duration("usual", v.Usual), slog.Duration("suspected_for", v.Now-v.Since),
		slog.Int("failed", v.Failed), slog.Int("overdue", v.Overdue), slog.Int64("held", held),
	}
}
