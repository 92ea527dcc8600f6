package pipeline

import "runtime"

// workers run jobs for a call on other goroutines. Each job holds the call's
// slots until it ends, and its result goes to exactly one place: the caller,
// or cleanUp once the caller has left.
type workers[R any] struct {
	call    *Call
	reports chan report[R]
	left    chan struct{}
	cleanUp func(R)
}

type report[R any] struct {
	result   R
	returned bool
	panicked any // nil after runtime.Goexit
}

func newWorkers[R any](c *Call, cleanUp func(R)) workers[R] {
	return workers[R]{c, make(chan report[R]), make(chan struct{}), cleanUp}
}

func (w workers[R]) start(job func() R) {
	w.call.hold()
	p := w.call.plan.pipeline
	go func() {
		var r report[R]
		defer func() {
			r.panicked = recover()
			select {
			case w.reports <- r:
			case <-w.left:
				w.dispose(p, r)
			}
		}()
		r.result = job()
		r.returned = true
	}()
}

// take accepts a report, and repeats its panic on the caller's goroutine.
func (w workers[R]) take(r report[R]) R {
	w.call.release()
	switch {
	case r.panicked != nil:
		panic(r.panicked)
	case !r.returned:
		runtime.Goexit()
	}
	return r.result
}

// leave stops waiting for the jobs that are still running.
func (w workers[R]) leave() { close(w.left) }

// dispose has no caller to hand a panic to, and must not kill the process.
func (w workers[R]) dispose(p *Pipeline, r report[R]) {
	defer p.contain("clean-up after a call")
	defer w.call.release()
	if r.returned {
		w.cleanUp(r.result)
	} else if r.panicked != nil {
		p.logPanic("work that outlived its call", r.panicked)
	}
}
