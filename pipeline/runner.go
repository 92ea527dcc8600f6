package pipeline

import "context"

// A runner is the job of one attempt in a race: a branch of the call, through
// the policies inside the Racer.
type runner[T any] struct {
	invocation[T]
	call   *Call
	cancel context.CancelFunc
	number int
	// before is how many attempts the call had started before this branch.
	before int
}

func (r *runner[T]) run() {
	c := r.call
	defer func() {
		if w := c.watchdog(); w != nil {
			w.ownParent(r.cancel) // its context may have to outlive the race
		} else {
			r.cancel()
		}
	}()
	defer func() {
		if !c.position.out {
			defer c.exitHeld()
			c.unwind()
		}
	}()
	c.run(r.invoke)
}

// dispose cleans up after a runner that finished when its race was over.
func (r *runner[T]) dispose() {
	defer r.call.exitHeld()
	defer r.call.latest.end()
	r.invocation.dispose()
}

// branch returns a call that goes on from stage, under ctx.
func (c *Call) branch(ctx context.Context, stage int) *Call {
	b, _ := calls.Get().(*Call)
	b.copyFrom(&c.progress)
	b.ctx, b.position = ctx, position{stage: stage, floor: stage}
	b.root = c
	return b
}

// adopt makes the call go on from where a finished branch ended.
func (c *Call) adopt(b *Call) {
	c.copyFrom(&b.progress)
	c.root = nil
	c.lifetime.held = append(c.lifetime.held, b.lifetime.takeHeld()...)
	c.locals = c.locals.replaceFrom(b.position.floor, b.locals)
	b.recycle()
}
