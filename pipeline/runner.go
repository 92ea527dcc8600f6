package pipeline

import "context"

// A runner is one attempt in a race: a branch of the call, through the
// policies inside the Racer.
type runner[T any] struct {
	returned[T]
	call   *Call
	number int
	// before is how many attempts the call had started before this branch.
	before int
}

func (r *runner[T]) run(fn func(context.Context) (T, error), cancel context.CancelFunc) *runner[T] {
	c := r.call
	defer func() {
		if w := c.watchdog(); w != nil {
			w.ownParent(cancel) // its context may have to outlive the race
		} else {
			cancel()
		}
	}()
	defer func() {
		if !c.position.out {
			defer c.exitHeld()
			c.unwind()
		}
	}()
	c.run(func(ctx context.Context) error {
		r.value, r.err = fn(ctx)
		r.ran = true
		return r.err
	})
	return r
}

// dispose cleans up after a runner that finished when its race was over.
func (r *runner[T]) dispose(discard func(T)) {
	defer r.call.exitHeld()
	defer r.call.latest.end()
	r.discard(discard)
}

// branch returns a call that goes on from stage, under ctx.
func (c *Call) branch(ctx context.Context, stage int) *Call {
	b, _ := calls.Get().(*Call)
	b.copyFrom(&c.progress)
	b.ctx, b.position = ctx, position{stage: stage, floor: stage}
	b.root = c
	b.latest = attempt{} // that of an earlier try is not the branch's to end
	return b
}

// adopt makes the call go on from where a finished branch ended.
func (c *Call) adopt(b *Call) {
	c.copyFrom(&b.progress)
	c.root = nil
	c.lifetime.held = append(c.lifetime.held, b.lifetime.held...)
	c.locals = c.locals.replaceFrom(b.position.floor, b.locals)
	b.recycle()
}
