package pipeline

import (
	"context"

	"github.com/seawall-go/seawall/internal/clock"
)

// attempt runs the function once, under the limits in force, and judges it.
func (c *Call) attempt(fn func(context.Context) error) {
	c.attempts++
	c.attempting = true
	ctx := c.ctx
	if c.wants&(AttemptStarted|AttemptEnded) != 0 {
		ctx = c.notifyAttemptStarted()
	}
	limit := c.firstLimit(c.top)
	if limit != nil || c.measured {
		c.attemptAt = c.now()
	}
	c.clockFresh = false
	switch {
	case c.opening:
		c.watchdog = c.newWatchdog(ctx, limit)
		ctx = &c.watchdog.ctx
	case limit != nil:
		c.bound = &boundContext{parent: ctx, limit: limit.Limit, deadline: limit.deadline}
		ctx = c.bound
	}

	var err error
	if c.prelude != nil {
		err = c.prelude(ctx)
	}
	if err == nil {
		err = fn(ctx)
	}

	r := &c.result
	r.Err, r.Waited, r.End = nil, 0, Returned
	r.Retryable, r.Limited, r.Provisional = false, limit != nil, false
	if err != nil || c.measured {
		c.stopAttemptClock()
	} else if c.opening {
		c.watchdog.functionReturned()
	}
	if err == nil {
		r.Health, r.Provisional = Healthy, c.opening
	} else {
		c.judge(c.blameLimits(ctx, Ran(err)))
	}
	c.endAttempt()
}

func (c *Call) stopAttemptClock() {
	if !c.measured && len(c.limits) == 0 {
		return
	}
	c.attemptTook = clock.Now() - c.attemptAt
	c.result.Waited = c.attemptTook
	if c.watchdog != nil {
		// Time in which data flowed is not waiting, and uses up no limit.
		flowed := c.watchdog.functionReturned()
		c.result.Waited = max(c.result.Waited-flowed, 0)
		for i := range c.limits {
			c.limits[i].deadline += flowed
		}
	}
}

func (c *Call) endAttempt() {
	c.attempting = false
	if c.bound != nil {
		c.bound.end()
		c.bound = nil
	}
	if c.opening {
		c.keepOrEndWatchdog()
	}
	if c.wants&AttemptEnded != 0 {
		c.notifyAttemptEnded()
	}
}
