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
	// forgiven returns how much of the attempt was not spent waiting, and so
	// uses up no limit.
	forgiven() time.Duration
	// settle ends the context, or reports that a success keeps it alive.
	settle(succeeded bool) (kept bool)
	// end ends the context in any case.
	end()
}

// An attempt is what a call keeps of its latest one.
type attempt struct {
	// ctx is nil if the caller's context would do.
	ctx attemptContext
	// started and took are known if anything needed them.
	started, took time.Duration
	// repeatable is whether its error gave leave to repeat any write.
	repeatable bool
}

func (a *attempt) end() {
	if a.ctx != nil {
		a.ctx.end()
	}
}

// runAttempt runs the function once, under the terms in force, and judges it.
func (c *Call) runAttempt(fn func(context.Context) error) {
	c.attempts++
	ctx, a, limited := c.ctx, &c.latest, len(c.limits) > 0
	if c.wants&(AttemptStarted|AttemptEnded) != 0 {
		ctx = c.notifyAttemptStarted()
	}
	if limited || c.measured {
		a.started = c.startTime()
	}
	if a.ctx = nil; limited || c.needsContext {
		a.ctx = c.newContext(c, ctx)
		ctx = a.ctx
	}

	earlier := c.result.Health
	c.result = Result{End: running, Health: Unhealthy, Limited: limited} // as a panic leaves it
	var err error
	if len(c.followers) > 0 {
		c.eachFollower((*following).started)
	}
	if len(c.steps) > 0 {
		ctx, err = c.takeSteps(ctx)
	}
	if err == nil {
		err = fn(ctx)
	}

	if c.measured || limited && err != nil {
		c.measure()
	}
	if err == nil {
		c.result.End, c.result.Health = Returned, Healthy
	} else {
		c.judge(err, c.blameLimits(ctx, Ran(err)), earlier)
	}
	c.endAttempt()
}

// startTime spares a reading of the clock if nothing has run since the attempt's
// own limit took one.
func (c *Call) startTime() time.Duration {
	if n := len(c.limits); n > 0 && c.limits[n-1].stage == c.position.stage-1 && c.wants&AttemptStarted == 0 {
		return c.limits[n-1].deadline - c.limits[n-1].span()
	}
	return clock.Now()
}

func (c *Call) measure() {
	a := &c.latest
	a.took = clock.Now() - a.started
	c.result.Waited = a.took
	if a.ctx != nil {
		forgiven := a.ctx.forgiven()
		c.result.Waited = max(a.took-forgiven, 0)
		c.limits.extend(forgiven)
	}
}

func (c *Call) endAttempt() {
	if ctx := c.latest.ctx; ctx != nil {
		c.result.Provisional = ctx.settle(c.result.Err == nil)
	}
	if c.wants&AttemptEnded != 0 {
		c.notifyAttemptEnded()
	}
	if len(c.followers) > 0 {
		c.eachFollower((*following).ended)
	}
}
