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
		workers := newWorkers[*abandonable[T]](c)
		defer workers.leave()
		workers.start(&abandonable[T]{invocation[T]{fn: fn, discard: discard}, ctx})
		select {
		case report := <-workers.reports:
			v = workers.take(report).value
			return report.job.err
		case <-ctx.Done():
			v = *new(T) // not an earlier attempt's
			return NoRetry(ctx.Err())
		}
	})
	return v, c.result.Err
}

// An abandonable is the job of one attempt under Abandon.
type abandonable[T any] struct {
	invocation[T]
	ctx context.Context
}

func (a *abandonable[T]) run() { _ = a.invoke(a.ctx) }
