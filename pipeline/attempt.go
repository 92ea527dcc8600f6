package pipeline

import (
	"context"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// An attemptContext is the function's context for one attempt. It enforces the
// limits in force, and counts the writes that are sent under it.
type attemptContext interface {
	context.Context
	writeScope
	// stop is called when the function is over. It returns how much of the
	// attempt was not spent waiting, and so uses up no limit.
	stop() time.Duration
	// settle ends the context, or reports that a success keeps it alive.
	settle(succeeded bool) (kept bool)
	// end ends the context in any case.
	end()
}

// A stopwatch times one attempt, if anything needs its time.
type stopwatch struct{ started, took time.Duration }

// attempt runs the function once, under the terms in force, and judges it.
func (c *Call) attempt(fn func(context.Context) error) {
	c.attempts++
	ctx := c.ctx
	if c.wants&(AttemptStarted|AttemptEnded) != 0 {
		ctx = c.notifyAttemptStarted()
	}
	limited, watch := c.startStopwatch()
	if c.latest, c.writes = c.newContext(c, ctx, watch.started), nil; c.latest != nil {
		ctx, c.writes = c.latest, c.latest.writeCount()
	}

	earlier := c.result.Health
	c.result = Result{Err: errPanicked, End: Panicked, Health: Unhealthy, Limited: limited} // unless fn returns
	defer c.endAttempt(&watch)
	if c.measured {
		c.eachFollower(func(t *term) { t.ticket = t.follower.AttemptStarted(c, clock.Time(watch.started)) })
	}
	err := c.terms.call(ctx, fn)

	c.stopStopwatch(&watch, err != nil)
	if err == nil {
		c.result.Err, c.result.End, c.result.Health = nil, Returned, Healthy
	} else {
		c.judge(err, c.blameLimits(ctx, Ran(err)), earlier)
	}
}

func (c *Call) endAttempt(watch *stopwatch) {
	if c.result.End == Panicked {
		c.stopStopwatch(watch, true)
	}
	if c.latest != nil {
		c.result.Provisional = c.latest.settle(c.result.Err == nil)
	}
	if c.measured {
		if c.wants&AttemptEnded != 0 {
			c.notifyAttemptEnded(watch.took)
		}
		c.eachFollower(func(t *term) { t.follower.AttemptEnded(c, t.ticket) })
	}
}

func (c *Call) startStopwatch() (limited bool, watch stopwatch) {
	last := c.terms.lastLimit()
	switch {
	case last != nil && last.stage == c.position.stage-1 && c.wants&AttemptStarted == 0:
		// Nothing has run since that limit read the clock.
		watch.started = last.deadline - last.limit.span()
	case last != nil || c.measured:
		watch.started = clock.Now()
	}
	return last != nil, watch
}

// stopStopwatch reads the clock only for a policy or an observer that asked,
// or for a failure under a limit.
func (c *Call) stopStopwatch(watch *stopwatch, failed bool) {
	var forgiven time.Duration
	if c.latest != nil {
		forgiven = c.latest.stop()
	}
	if c.measured || failed && c.result.Limited {
		watch.took = clock.Now() - watch.started
		c.result.Waited = max(watch.took-forgiven, 0)
		c.terms.extendLimits(forgiven)
	}
}
