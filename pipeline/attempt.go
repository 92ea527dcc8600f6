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
	// forgiven returns how much of the attempt was not spent waiting for the
	// dependency. No limit counts that time.
	forgiven() time.Duration
	// settle comes when the function returns. It ends the context, unless the
	// result is a success that goes on using it.
	settle(succeeded bool) (kept bool)
	// end ends the context in any case.
	end()
}

// An attempt is one run of the function. A call keeps only its latest.
type attempt struct {
	// ctx is nil until an attempt needs more than the caller's context.
	ctx attemptContext
	// started and took are set only under a limit, or if the call is measured.
	started, took time.Duration
	// repeatable is whether its error was marked with Repeatable.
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
	if limited || c.needsContext {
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

// startTime returns the present time. If the innermost policy has just set a
// limit, it reuses that reading of the clock.
func (c *Call) startTime() time.Duration {
	if n := len(c.limits); n > 0 && c.wants&AttemptStarted == 0 {
		if l := &c.limits[n-1]; l.stage == c.position.stage-1 && l.stage >= c.position.floor {
			return l.deadline - l.span()
		}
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
