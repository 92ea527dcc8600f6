package pipeline

import (
	"context"
	"slices"
)

// DoOnly is [Pipeline.Do] through just the policies of these kinds, as a server
// needs: it can use a bulkhead, but must never run a handler twice. It is as
// cheap as Do, for up to eight choices of kinds on one pipeline.
func (p *Pipeline) DoOnly(ctx context.Context, kinds []Kind, fn func(context.Context) error) error {
	return p.narrow(kinds, true).do(ctx, fn)
}

// DoWithout is [Pipeline.DoOnly] through all the policies but those of these
// kinds, as for a step of work that already holds a bulkhead's slot.
func (p *Pipeline) DoWithout(ctx context.Context, kinds []Kind, fn func(context.Context) error) error {
	return p.narrow(kinds, false).do(ctx, fn)
}

// OpenWithout is to [Open] what [Pipeline.DoWithout] is to [Pipeline.Do].
func OpenWithout(ctx context.Context, p *Pipeline, kinds []Kind, fn func(context.Context) error) (done func(error), err error) {
	return p.narrow(kinds, false).open(ctx, func(c *Call) { c.run(fn) })
}

// A narrowedPlan is the part of a plan that has certain kinds, or that lacks them.
// It heads a list of those that were made from the same plan.
type narrowedPlan struct {
	whole, part *plan
	kinds       []Kind
	keep        bool
	older       *narrowedPlan
}

const maxNarrowedPlans = 8

func (p *Pipeline) narrow(kinds []Kind, keep bool) *plan {
	whole := p.plan.Load()
	if len(kinds) == 0 && !keep {
		return whole
	}
	newest, count := p.narrowed.Load(), 0
	for n := newest; n != nil && n.whole == whole; n = n.older {
		if n.keep == keep && slices.Equal(n.kinds, kinds) {
			return n.part
		}
		count++
	}
	if count == 0 || count == maxNarrowedPlans {
		newest = nil
	}
	part := whole.withPolicies(slices.DeleteFunc(whole.policies(), func(p Policy) bool {
		return slices.Contains(kinds, p.Kind()) != keep
	}))
	p.narrowed.Store(&narrowedPlan{whole, part, slices.Clone(kinds), keep, newest})
	return part
}
