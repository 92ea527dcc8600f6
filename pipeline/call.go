package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/seawall-go/seawall/internal/standin"
)

// A Call is one passage through a pipeline, as its policies see it. It is
// valid only during the method that it was passed to.
type Call struct {
	ctx context.Context
	progress
	position position
	lifetime lifetime
	locals   locals
	shared   sharedLocals
	figures  []slog.Attr // lets figures reach observers without escaping to the heap
}

// Context returns the caller's context. It knows nothing of the pipeline's
// timeouts: see [Call.TimeLeft] and [Call.Sleep].
func (c *Call) Context() context.Context { return c.ctx }

// Attempts returns how many attempts have started.
func (c *Call) Attempts() int { return c.attempts }

// HasFallback reports whether the caller has a second choice, as under [GetOr],
// and so may prefer a refusal to a wait.
func (c *Call) HasFallback() bool {
	if ready, said := standin.Ready(c.ctx); said {
		return ready
	}
	return c.hasFallback
}

// Result returns where the call stands. It has meaning once a try has ended.
func (c *Call) Result() Result { return c.result }

// Succeeded reports whether the result's Outcome is [Success], without the cost
// of copying it.
func (c *Call) Succeeded() bool { return c.result.End == Returned && c.result.Health == Healthy }

// Again asks, from Exit, for another try after delay: this policy and those
// further in are entered anew. It does nothing unless the result is Retryable.
func (c *Call) Again(delay time.Duration) {
	if c.result.Retryable {
		c.position.again, c.position.delay = true, delay
	}
}

// AgainIfRefused is [Call.Again] for a try that a policy further in refused. It
// does nothing after any other end, or if the error is marked with [NoRetry].
// The policy must bound how often it asks: a refusal can last for ever.
func (c *Call) AgainIfRefused(delay time.Duration) {
	if c.result.End == Refused && !errors.Is(c.result.Err, errNoRetry) {
		c.position.again, c.position.delay = true, delay
	}
}

// Explain adds, from Exit, a policy's reason to the call's error, so that
// [errors.Is] and [errors.As] find both. It does nothing if either is nil. A
// reason marked with [NoRetry] forbids another try.
func (c *Call) Explain(reason error) {
	r := &c.result
	if r.Err == nil || reason == nil {
		return
	}
	if r.Health != Untried {
		reason = Ran(reason)
	}
	r.Err = &explained{c.plan.pipeline.identity, reason, r.Err}
	r.Retryable = r.Retryable && !errors.Is(reason, errNoRetry)
}

// Refusal asks each [Refuser] further in whether it would refuse the call now.
// It is for Enter, which must return any error that it gets.
func (c *Call) Refusal() (err error) {
	Ask(c, func(r Refuser) {
		if err == nil {
			err = r.Refuse(c)
		}
	})
	return err
}

// MayRepeat reports whether every [Gatekeeper] further out allows another
// attempt. A policy that repeats calls asks before each one.
func (c *Call) MayRepeat() bool {
	may := true
	for i := 0; i < c.position.stage && may; i++ {
		if g, ok := c.plan.stages[i].policy.(Gatekeeper); ok {
			c.position.visit(i, func() { may = g.MayRepeat(c, c.tickets[i]) })
		}
	}
	return may
}

// Ask calls ask with each policy further in that is a T. With it, two policies can
// cooperate through an interface of their own. During ask, c acts for the inner
// policy: [Local], [Shared] and [Call.Report] are that policy's.
func Ask[T any](c *Call, ask func(T)) {
	for i := c.position.stage + 1; i < len(c.plan.stages); i++ {
		if t, ok := c.plan.stages[i].policy.(T); ok {
			c.position.visit(i, func() { ask(t) })
		}
	}
}
