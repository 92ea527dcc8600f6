package bulkhead

import (
	"context"
	"errors"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// A queue that overflows shows no climb: it has stopped growing, because calls
// time out in it or are turned away.

func (c *controller) answered(waited time.Duration) {
	c.slowestAnswer[0] = max(c.slowestAnswer[0], waited)
}

func (c *controller) slowestLately() time.Duration {
	return max(c.slowestAnswer[0], c.slowestAnswer[1])
}

// timedOut reports whether an attempt that did not succeed was given up after a
// long wait. Failures, impatient callers and hedges that lost say nothing of
// load, and must not pass for a fast dependency either.
func (c *controller) timedOut(r pipeline.Result) bool {
	if r.End == pipeline.CallerCancelled {
		return c.aim > 0 && r.Waited > 2*c.aim
	}
	return r.Waited > scale(c.usual, stepUp) && scale(r.Waited, stepUp) > c.slowestLately() &&
		(r.End == pipeline.CallerTimedOut || errors.Is(r.Err, context.DeadlineExceeded))
}

// timesOutInQueue reports whether many attempts time out while the others only
// just make it, and are far slower than they were. If those are quick, or there
// are none, it is a hang, and the breaker's business. If they are as slow as
// ever, the callers' time is short.
func (c *controller) timesOutInQueue(r *round) bool {
	if c.usual == 0 || !r.isTimingOut() || 4*c.slowestLately() <= r.timeout {
		return false
	}
	slow := scale(c.usual, c.beyondChance())
	return r.fastest > slow || r.meanAnswer() > max(slow, r.timeout/4)
}

// wasFullFromTheStart reports whether a new limit, which has seen nothing better,
// finds timeouts commoner than answers, and answers that only just make it.
// Callers' deadlines are too often tight to go by.
func (c *controller) wasFullFromTheStart(r *round) bool {
	slowest := c.slowestLately()
	return c.isNew() && !c.callersLeft && r.timedOut >= r.back && 2*slowest > r.timeout && slowest < scale(r.timeout, stepUp)
}

// isTurnedAway reports whether many attempts fail while the others all wait
// alike, as at a server whose queue is full. A dependency that is unwell is slow
// and fails too, but with no more traffic than usual. To mistake it would cost
// several rounds, so those must be short.
func (c *controller) isTurnedAway(r *round) bool {
	seen := c.last
	return r.mixed && 2*r.failed >= r.back && c.usual > 0 && seen.fastest > 2*c.usual &&
		seen.latency < min(2*seen.fastest, time.Second) && c.isBusier(seen)
}
