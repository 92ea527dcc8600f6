package failover

import (
	"log/slog"
	"slices"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

const (
	reviewEvery = 100 * time.Millisecond
	// A standby gets no probes, so what is held against it lapses after this long.
	pardonAfter = time.Minute

	// An answer is slow if it takes slowFactor times as long as is usual at the
	// other targets, and leastSlowness more.
	slowFactor    = 3
	leastSlowness = 2 * time.Millisecond
	// A target that often fails may be quick only because it is shedding load.
	soundBadShare = 0.1
)

// reviewIfDue lets an attempt that has ended look over all of the targets.
func (f *Failover) reviewIfDue(c *pipeline.Call, now time.Duration) {
	if last := f.reviewed.Load(); now-time.Duration(last) >= reviewEvery && f.reviewed.CompareAndSwap(last, int64(now)) {
		f.announce(c, f.update(f.review))
	}
}

// review does what no one target's results can: it notices those that get no
// calls, and compares each with the rest.
func (f *Failover) review(r *roster, now time.Duration) {
	var limits []time.Duration
	var patience time.Duration
	lastServing := r.firstInUse()
	for i, t := range r.targets {
		if t.assess(now) && i > lastServing && now-t.lastBad >= pardonAfter && t.inFlight.Load() == 0 {
			t.pardon(now)
		}
		a := t.monitor.Assess(0)
		patience = max(patience, a.Patience)
		if r.spread && t.state != SetAside && a.Patience > 0 && a.BadShare < soundBadShare {
			limits = append(limits, max(slowFactor*a.Usual, a.Usual+4*a.Deviation, a.Usual+leastSlowness))
		}
	}
	if patience > 0 { // or a standby that hangs would take every call until one timed out
		for _, t := range r.targets {
			t.monitor.Presume(slowFactor * patience)
		}
	}
	f.slowAbove.Store(int64(lowerMedian(limits)))
}

// lowerMedian makes at most half of the targets slow.
func lowerMedian(limits []time.Duration) time.Duration {
	if len(limits) < 2 {
		return never
	}
	slices.Sort(limits)
	return limits[len(limits)/2-1+len(limits)%2]
}

func (t *target) pardon(now time.Duration) {
	if t.monitor.Forget(); t.state == SetAside {
		t.moveTo(InUse, "restored", slog.Duration("after", now-t.since))
	}
}
