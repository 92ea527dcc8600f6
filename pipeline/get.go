package pipeline

import (
	"context"
	"errors"
	"log/slog"
)

// Do calls fn through the pipeline's policies, on the caller's goroutine, one
// attempt at a time.
//
// An error that no policy acted on comes back as it was. Otherwise [errors.Is]
// and [errors.As] find both the policy's reason and fn's last error. If ctx
// has already ended, Do returns its error, and nothing runs or is counted. A
// panic frees every slot, counts as a failure, and goes on to the caller.
func (p *Pipeline) Do(ctx context.Context, fn func(context.Context) error) error {
	return p.plan.Load().do(ctx, fn)
}

func (p *plan) do(ctx context.Context, fn func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := p.begin(ctx)
	defer c.finish()
	c.run(fn)
	return c.result.Err
}

// Get is [Pipeline.Do] for a function with a result. It returns what the last
// attempt returned, or the zero value if none ran.
func Get[T any](ctx context.Context, p *Pipeline, fn func(context.Context) (T, error)) (T, error) {
	var v T
	err := p.plan.Load().do(ctx, func(ctx context.Context) (err error) {
		v, err = fn(ctx)
		return err
	})
	return v, err
}

// GetOr is [Get] with a second choice. On any error but an expected one or the
// caller's cancellation, it calls fallback once, with the caller's context,
// after every policy has finished and the slot is free. If that fails too,
// both errors are found in the one returned.
func GetOr[T any](ctx context.Context, p *Pipeline, fn func(context.Context) (T, error),
	fallback func(context.Context, error) (T, error),
) (T, error) {
	var v T
	if err := ctx.Err(); err != nil {
		return v, err
	}
	c := p.plan.Load().begin(ctx)
	defer c.finish()
	c.hasFallback = fallback != nil
	c.run(func(ctx context.Context) (err error) {
		v, err = fn(ctx)
		return err
	})
	if r := c.result; r.Outcome() == Success || r.End == CallerCancelled || fallback == nil {
		return v, r.Err
	}
	err := c.fallBack(func(cause error) (err error) {
		v, err = fallback(ctx, cause)
		return err
	})
	return v, err
}

func (c *Call) fallBack(fallback func(error) error) error {
	decision := "failed" // unless it returns, and without an error
	cause := c.result.Err
	defer func() {
		if c.wants&Decided != 0 {
			c.notifyDecision(Decided, "fallback", decision, slog.String("reason", ErrorType(cause)))
		}
	}()
	err, _ := spendRepeatable(fallback(cause)) // it does not speak for the function
	switch {
	case err == nil:
		decision = "used"
		return nil
	case !errors.Is(err, cause):
		return &bothFailed{cause, Ran(err)}
	case c.result.Health != Untried:
		return Ran(err)
	}
	return err
}

type bothFailed struct{ cause, fallback error }

func (e *bothFailed) Error() string   { return e.cause.Error() + "; fallback: " + e.fallback.Error() }
func (e *bothFailed) Unwrap() []error { return []error{e.cause, e.fallback} }
func (e *bothFailed) Timeout() bool   { return isTimeout(e.cause) }
func (e *bothFailed) inner() error    { return e.cause }
