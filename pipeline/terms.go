package pipeline

import (
	"context"
	"slices"
	"time"
)

// terms is what the entered policies have asked of the attempts further in,
// outermost first. A policy's terms end when it is entered anew.
type terms []term

// A term is a limit, a follower or a step.
type term struct {
	stage int

	limit    *Limit
	deadline time.Duration
	exceeded bool

	follower Follower
	ticket   Ticket // the follower's, for the running attempt

	key, value any
	precede    func(context.Context) error
}

func (c *Call) add(t term) {
	t.stage = c.position.stage
	c.terms = append(c.terms, t)
}

// Measure asks, from Enter, for [Result.Waited] to be filled in.
func (c *Call) Measure() { c.measured = true }

// Follow is for Enter. It has f told of each attempt further in, and implies
// [Call.Measure].
func (c *Call) Follow(f Follower) {
	c.Measure()
	c.add(term{follower: f})
}

// WithValue is for Enter. It hands a value to the function, in the context of
// each attempt further in, as [context.WithValue] does.
func (c *Call) WithValue(key, value any) { c.add(term{key: key, value: value}) }

// Precede is for Enter. It makes step the first part of the next attempt. step
// gets the function's context, and if it returns an error the attempt ends with
// that, without the function.
func (c *Call) Precede(step func(context.Context) error) { c.add(term{precede: step}) }

// forNextTry returns the terms that are left when stage is entered anew.
func (ts terms) forNextTry(stage int) terms {
	return slices.DeleteFunc(ts, func(t term) bool { return t.stage >= stage || t.precede != nil })
}

// call runs the steps that precede the function, and then the function.
func (ts terms) call(ctx context.Context, fn func(context.Context) error) error {
	for i := range ts {
		if t := &ts[i]; t.key != nil {
			ctx = context.WithValue(ctx, t.key, t.value)
		} else if t.precede != nil {
			if err := t.precede(ctx); err != nil {
				return err
			}
		}
	}
	return fn(ctx)
}

// eachFollower visits the policies that follow the call's attempts.
func (c *Call) eachFollower(f func(*term)) {
	for i := range c.terms {
		if t := &c.terms[i]; t.follower != nil {
			c.position.visit(t.stage, func() { f(t) })
		}
	}
}
