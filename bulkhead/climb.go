package bulkhead

import (
	"math"
	"time"
)

// A climb tells a growing queue from a dependency that is merely slow. In a
// queue every call waits longer, even the fastest, and in step with the number
// in flight, since throughput is fixed. It does so round after round, which a
// pause, a batch or a lasting change of latency does not.
type climb struct {
	first, latest reading // steps; with none, latest is the level ground
	steps         int
}

// stepUp is the least change, in latency or in calls in flight, that counts.
const stepUp = 1.25

// isMore allows for chance, which moves a small number in flight the most.
func isMore(inFlight, than float64) bool { return inFlight > max(stepUp*than, than+math.Sqrt(than)) }

func (c *climb) add(r reading) {
	from := c.latest
	slower := r.latency > scale(from.latency, stepUp) && r.fastest > from.latency
	switch {
	case from.latency == 0, r.throughput() > 2*from.throughput(), scale(r.latency, stepUp) < from.latency:
		*c = climb{latest: r}
	case r.throughput() < from.throughput()/3: // a slowdown, which a queue may follow
		*c = climb{latest: r}
		if 2*r.fastest > r.latency { // the whole round was sent after it
			c.first, c.steps = r, 1
		}
	case slower && isMore(r.inFlight, from.inFlight):
		if c.steps++; c.steps == 1 {
			c.first = r
		}
		c.latest = r
	case r.at-from.at > max(5*time.Second, 4*r.latency): // it has levelled off
		*c = climb{latest: r}
	}
}

// isQueue reports whether even the fastest call takes so many times as long as at
// the first step, for no more throughput. Any slowdown makes a first step.
func (c *climb) isQueue(growth float64) bool {
	return c.steps >= 2 && !c.isBatch() && c.latest.fastest > scale(c.first.latency, growth) && c.latest.throughput() < 1.5*c.first.throughput()
}

// isBatch reports whether the steps were sent all but together. Each then waits
// for those before it, but the queue is already as long as it will get.
func (c *climb) isBatch() bool { return c.pace() > 32 }

// latencyAfter returns where the climb leads, at its pace so far.
func (c *climb) latencyAfter(d time.Duration) time.Duration {
	return c.latest.latency + scale(d, c.pace())
}

// pace is the growth of latency, over the time that it took.
func (c *climb) pace() float64 {
	return float64(c.latest.latency-c.first.latency) / float64(max(c.latest.sent-c.first.sent, 1))
}
