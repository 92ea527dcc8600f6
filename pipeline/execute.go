package pipeline

import (
	"context"
	"errors"
	"sync"
)

// Calls are pooled because they escape to the heap through the Policy
// interface. Their contexts, timers and channels never are: those can outlive
// the call.
var calls = sync.Pool{New: func() any { return new(Call) }}

// begin starts a call. The caller defers finish.
func (p *plan) begin(ctx context.Context) *Call {
	c, _ := calls.Get().(*Call)
	c.ctx, c.plan = ctx, p
	c.newContext, c.needsContext, c.idempotent = (*Call).newDeadlineContext, p.repeats, p.idempotent
	if len(c.tickets) < len(p.stages) {
		c.tickets = make([]Ticket, len(p.stages))
	}
	if len(p.observers) > 0 {
		c.gatherWatchers()
	}
	return c
}

// run is the executor: in through the policies, the function, and out again,
// for as long as an exit asks for another try.
func (c *Call) run(fn func(context.Context) error) {
	for again := true; again; again = c.exit() {
		if c.enter(len(c.plan.stages)) {
			c.runAttempt(fn)
		}
	}
}

// enter goes in through the policies before stage top, and reports whether all
// of them admitted the call.
func (c *Call) enter(top int) bool {
	stages, tickets := c.plan.stages[:top], c.tickets[:top]
	for i := c.position.stage; i < top; i++ {
		ticket, err := stages[i].policy.Enter(c)
		if err != nil {
			c.refuse(err)
			return false
		}
		tickets[i], c.position.stage = ticket, i+1
	}
	return true
}

// exit goes out through the entered policies. It stops, and reports true, at
// one that asked for another try, once that try is due.
func (c *Call) exit() bool {
	stages := c.plan.stages
	for i := c.position.stage - 1; i >= c.position.floor; i-- {
		c.position.stage = i // first, so that an Exit that panics is not run twice
		if stages[i].holds && c.workGoesOn() {
			c.putOffExit()
			continue
		}
		stages[i].policy.Exit(c, c.tickets[i])
		if c.position.again && c.awaitNextTry() {
			return true
		}
	}
	if c.lifetime.later != nil && c.root == nil { // a branch is still inside its call's slots
		c.lifetime.runLater()
	}
	c.position.out = true
	return false
}

// awaitNextTry waits out the delay, asks each follower, and reports whether the
// try may start.
func (c *Call) awaitNextTry() bool {
	c.position.again = false
	c.dropTermsFrom(c.position.stage)
	err := c.Sleep(c.position.delay)
	c.eachFollower(func(f *following, c *Call) {
		if err == nil {
			err = f.BeforeNextTry(c, c.tickets[f.stage])
		}
	})
	if err != nil {
		c.refuse(err)
		return false
	}
	return !c.forbidIfWritten() // work that outlived the last attempt may have sent a write
}

// refuse records that a try ended at the present stage, short of the function.
func (c *Call) refuse(reason error) {
	r, s := &c.result, &c.plan.stages[c.position.stage]
	r.End, r.Retryable = Refused, false
	if known := s.lastRefusal.Load(); known != nil && r.Err == nil && known.reason == reason { //nolint:errorlint // identity
		r.Err = known
		return
	}
	if err := c.ctx.Err(); err != nil && errors.Is(reason, err) {
		r.End = c.callerEnd()
	}
	switch {
	case r.Health != Untried:
		c.Explain(reason)
	case r.End == Refused:
		r.Err = s.refusal(c.plan.pipeline, reason)
	default:
		r.Err = reason
	}
}

// finish ends a call, however it went.
func (c *Call) finish() {
	if !c.position.out {
		defer c.conclude()
		c.unwind()
		return
	}
	c.conclude()
}

// unwind gives every entered policy its exit while a panic passes through.
func (c *Call) unwind() {
	defer func() {
		if !c.position.out { // an Exit panicked too
			c.unwind()
		}
	}()
	r, attempting := &c.result, c.result.End == running
	r.Err, r.End, r.Retryable, r.Provisional = errPanicked, Panicked, false, false
	c.position.again = false
	if attempting {
		if c.measured || r.Limited {
			c.measure()
		}
		c.endAttempt()
	}
	c.latest.end()
	c.eachFollower((*following).ended) // those left over, if it was one of them that panicked
	c.exit()
}

// conclude counts and reports the call, and gives up the caller's hold on it.
func (c *Call) conclude() {
	outcome := Success
	if !c.Succeeded() {
		outcome = c.result.Outcome()
	}
	c.plan.pipeline.counts[outcome].Add(1)
	if c.wants&CallEnded != 0 {
		c.notifyCallEnded()
	}
	c.release()
}

// recycle empties the call, but keeps its arrays. Its lifetime is already empty.
func (c *Call) recycle() {
	c.ctx = nil
	c.position = position{}
	c.facts = facts{}
	c.dropAllTerms()
	empty(&c.watchers)
	empty(&c.locals)
	c.shared.reset()
	calls.Put(c)
}
