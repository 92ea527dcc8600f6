package pipeline

import (
	"context"
	"sync/atomic"
)

// Open is [Get] for a result that outlives the function, such as a body or a
// stream.
//
// Timeouts bound the function alone. Its context shows no deadline of theirs,
// and one that fires cancels it, with the timeout as its [context.Cause]. After
// a success that context, and the bulkhead slot, last until done is called or
// ctx ends. After an error nothing is held.
//
// The breaker judges the call when the function returns, and calling done with
// a failure overturns that. done is never nil, and only its first call counts.
func Open[T any](ctx context.Context, p *Pipeline, fn func(context.Context) (T, error)) (v T, done func(error), err error) {
	done, err = p.plan.Load().open(ctx, func(c *Call) {
		c.run(func(ctx context.Context) (err error) {
			v, err = fn(ctx)
			return err
		})
	})
	return v, done, err
}

func (p *plan) open(ctx context.Context, run func(*Call)) (done func(error), err error) {
	if err := ctx.Err(); err != nil {
		return func(error) {}, err
	}
	w, err := p.begin(ctx).runOpen(run)
	if err != nil {
		return func(error) {}, err
	}
	if ctx.Done() != nil {
		w.lease.unwatch = context.AfterFunc(ctx, func() {
			defer p.pipeline.contain("clean-up after a call") // there is no caller to panic to
			w.lease.end(nil)
		})
	}
	return w.lease.done, nil
}

func (c *Call) runOpen(run func(*Call)) (*Watchdog, error) {
	defer c.finish()
	c.newContext, c.needsContext = (*Call).newWatchedContext, true
	run(c)
	if c.result.Err != nil {
		return nil, c.result.Err
	}
	c.hold()
	w := c.watchdog()
	w.lease.call = c
	return w, nil
}

// A lease is what a successful Open holds.
type lease struct {
	call    *Call
	unwatch func() bool
	ended   atomic.Bool
}

func (l *lease) done(err error) {
	if l.ended.Load() { // as when a body is closed after its end
		return
	}
	if l.unwatch != nil {
		l.unwatch()
	}
	l.end(err)
}

func (l *lease) end(err error) {
	if l.ended.Swap(true) {
		return
	}
	c := l.call
	defer func() {
		defer runAll(c.lifetime.takeLater())
		c.latest.end()
		c.release()
	}()
	defer c.reviseBelow(len(c.plan.stages))
	c.result.Provisional = false
	if err != nil {
		c.result.Err, c.result.Health = err, Unhealthy // which stands if the classifier panics
		c.judge(err, c.blameIdleTimeout(Ran(err)), Healthy)
	}
}

// reviseBelow gives each Reviser outside stage the last word, innermost first.
func (c *Call) reviseBelow(stage int) {
	for stage--; stage >= 0 && !c.plan.stages[stage].revises; {
		stage--
	}
	if stage >= 0 {
		defer c.reviseBelow(stage) // even if this one panics
		c.position.stage = stage
		c.plan.stages[stage].policy.(Reviser).Revise(c, c.tickets[stage])
	}
}

// blameIdleTimeout is blameLimits for an error given to done.
func (c *Call) blameIdleTimeout(err error) error {
	fired := c.watchdog().firedLimit()
	if fired == nil {
		return err
	}
	for i := range c.limits {
		c.limits[i].exceeded = c.limits[i].Limit == fired
	}
	return &explained{c.plan.pipeline.identity, fired.reason(), err}
}
