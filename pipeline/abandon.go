package pipeline

import "context"

// Abandon is [Get] for a function that ignores its context. The function runs
// on a goroutine of its own, and Abandon returns when a timeout passes or ctx
// ends, whether or not the function has.
//
// Abandoned work keeps its bulkhead slot until it really ends, so a bulkhead
// bounds the goroutines. It is not retried, since it may still be running.
// If it later succeeds, its value goes to discard, which may be nil.
func Abandon[T any](ctx context.Context, p *Pipeline, fn func(context.Context) (T, error), discard func(T)) (T, error) {
	var v T
	if err := ctx.Err(); err != nil {
		return v, err
	}
	c := p.plan.Load().begin(ctx)
	defer c.finish()
	c.run(func(ctx context.Context) error {
		workers := newWorkers(c, func(r returned[T]) { r.discard(discard) })
		defer workers.leave()
		workers.start(func() (r returned[T]) {
			r.value, r.err = fn(ctx)
			r.ran = true
			return r
		})
		var r returned[T]
		select {
		case report := <-workers.reports:
			r = workers.take(report)
		case <-ctx.Done():
			r.err = NoRetry(ctx.Err())
		}
		v = r.value
		return r.err
	})
	return v, c.result.Err
}

// returned is what a function gave back, if it ran.
type returned[T any] struct {
	value T
	err   error
	ran   bool
}

func (r returned[T]) discard(discard func(T)) {
	if r.ran && r.err == nil && discard != nil {
		discard(r.value)
	}
}
