package bulkhead

import (
	"math"
	"time"
)

// A relief judges whether shedding helps, while latency is above the aim.
type relief struct {
	worst  reading
	lowest time.Duration // since then
	idle   int           // rounds in which fewer calls were hardly faster
}

func newRelief(from reading) relief { return relief{worst: from, lowest: from.latency} }

// add takes in a round. If it had timeouts, a queue could shrink unseen.
func (f *relief) add(r reading, timeouts, atFloor bool) {
	fewer := r.inFlight / f.worst.inFlight
	switch {
	case r.latency > scale(f.worst.latency, stepUp):
		// The queue is still growing. Other replicas may not have seen it yet.
		f.worst, f.lowest = r, r.latency
	case atFloor && scale(r.latency, stepUp) > f.lowest,
		// A queue would shrink in step with the calls. The root leaves room for noise.
		!timeouts && fewer < 0.7 && r.latency > scale(f.worst.latency, math.Cbrt(fewer)):
		f.idle++
	}
	f.lowest = min(f.lowest, r.latency)
}

func (f *relief) isHopeless() bool { return f.idle >= 3 }
