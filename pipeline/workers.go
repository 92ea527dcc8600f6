package pipeline

import (
	"context"
	"runtime"
)

// A job is work for a call that runs on another goroutine.
type job interface {
	run()
	// dispose cleans up if run returns after the caller has left.
	dispose()
}

// An invocation is the part of a job that holds the function and its result.
type invocation[T any] struct {
	fn      func(context.Context) (T, error)
	discard func(T) // or nil

	value T
	err   error
	ran   bool
}

func (i *invocation[T]) invoke(ctx context.Context) error {
	i.value, i.err = i.fn(ctx)
	i.ran = true
	return i.err
}

func (i *invocation[T]) dispose() {
	if i.ran && i.err == nil && i.discard != nil {
		i.discard(i.value)
	}
}

// workers run a call's jobs. Each job holds the call's slots until it ends, and
// is then either reported to the caller or disposed of.
type workers[J job] struct {
	call    *Call
	reports chan report[J]
	left    chan struct{}
}

type report[J job] struct {
	job      J
	returned bool
	panicked any // nil after runtime.Goexit
}

func newWorkers[J job](c *Call) workers[J] {
	return workers[J]{c, make(chan report[J]), make(chan struct{})}
}

func (w workers[J]) start(j J) {
	w.call.hold()
	p := w.call.plan.pipeline
	go func() {
		r := report[J]{job: j}
		defer func() {
			r.panicked = recover()
			if !w.deliver(r) {
				w.dispose(p, r)
			}
		}()
		j.run()
		r.returned = true
	}()
}

// deliver reports false if the caller has left.
func (w workers[J]) deliver(r report[J]) bool {
	select {
	case w.reports <- r: // it is nearly always waiting, and this is far cheaper
		return true
	default:
	}
	select {
	case w.reports <- r:
		return true
	case <-w.left:
		return false
	}
}

// take accepts a report, and repeats its panic on the caller's goroutine.
func (w workers[J]) take(r report[J]) J {
	w.call.release()
	switch {
	case r.panicked != nil:
		panic(r.panicked)
	case !r.returned:
		runtime.Goexit()
	}
	return r.job
}

// leave stops waiting for the jobs that are still running.
func (w workers[J]) leave() { close(w.left) }

// dispose has no caller to hand a panic to, and must not kill the process.
func (w workers[J]) dispose(p *Pipeline, r report[J]) {
	defer p.contain("clean-up after a call")
	defer w.call.release()
	if r.returned {
		r.job.dispose()
	} else if r.panicked != nil {
		p.logPanic("work that outlived its call", r.panicked)
	}
}
