package pipeline

import (
	"context"
	"slices"
)

// terms is what the entered policies have asked of the attempts further in,
// outermost first. A policy's terms end when it is entered anew.
type terms struct {
	limits    limits
	followers []following
	steps     []step
}

type following struct {
	Follower
	stage int
	// owed is whether it has heard of an attempt's start, and not yet of its end.
	owed   bool
	ticket Ticket
}

// A step comes before the function: it adds a value to its context, or runs.
type step struct {
	stage      int
	key, value any
	run        func(context.Context) error
}

// Measure asks, from Enter, for [Result.Waited] to be filled in.
func (c *Call) Measure() { c.measured = true }

// Follow is for Enter. It has f told of each attempt further in, and implies
// [Call.Measure].
func (c *Call) Follow(f Follower) {
	c.Measure()
	c.followers = append(c.followers, following{Follower: f, stage: c.position.stage})
}

// WithValue is for Enter. It hands a value to the function, in the context of
// each attempt further in, as [context.WithValue] does.
func (c *Call) WithValue(key, value any) {
	c.steps = append(c.steps, step{stage: c.position.stage, key: key, value: value})
}

// Precede is for Enter. It runs first at the start of the next attempt, with the
// function's context. If first returns an error, the attempt ends with that
// error, and the function does not run.
func (c *Call) Precede(first func(context.Context) error) {
	c.steps = append(c.steps, step{stage: c.position.stage, run: first})
}

// takeSteps returns the function's context, or the error of a step.
func (t *terms) takeSteps(ctx context.Context) (context.Context, error) {
	for _, s := range t.steps {
		if s.run == nil {
			ctx = context.WithValue(ctx, s.key, s.value)
		} else if err := s.run(ctx); err != nil {
			return ctx, err
		}
	}
	return ctx, nil
}

// eachFollower visits the policies that follow the call's attempts.
func (c *Call) eachFollower(f func(*following, *Call)) {
	defer c.position.moveTo(c.position.stage)
	for i := range c.followers {
		c.position.moveTo(c.followers[i].stage)
		f(&c.followers[i], c)
	}
}

func (f *following) started(c *Call) {
	f.ticket = f.AttemptStarted(c, c.latest.started)
	f.owed = true
}

func (f *following) ended(c *Call) {
	if f.owed {
		f.owed = false // first, so that one that panics is not told twice
		f.AttemptEnded(c, f.ticket)
	}
}

// dropTermsFrom prepares for stage to be entered anew. A step from Precede is for
// one try, so it goes whichever policy added it.
func (t *terms) dropTermsFrom(stage int) {
	t.limits = slices.DeleteFunc(t.limits, func(l activeLimit) bool { return l.stage >= stage })
	t.followers = slices.DeleteFunc(t.followers, func(f following) bool { return f.stage >= stage })
	t.steps = slices.DeleteFunc(t.steps, func(s step) bool { return s.stage >= stage || s.run != nil })
}

// cloneInto returns a copy of t in the arrays of spare.
func (t *terms) cloneInto(spare terms) terms {
	return terms{refill(spare.limits, t.limits), refill(spare.followers, t.followers), refill(spare.steps, t.steps)}
}

func (t *terms) dropAllTerms() {
	t.limits = t.limits[:0]
	empty(&t.followers)
	empty(&t.steps)
}
