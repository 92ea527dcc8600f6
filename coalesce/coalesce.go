// Package coalesce makes concurrent calls for one key share one execution, so
// that a popular key costs the dependency one request rather than thousands.
//
// Put the pipeline inside: the callers then share one slot, one set of retries
// and one verdict for the breaker.
package coalesce

import (
	"context"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/seawall-go/seawall/internal/panics"
	"github.com/seawall-go/seawall/pipeline"
)

// A Group shares executions that give a V. The zero value is ready to use. It
// is safe for concurrent use, and must not be copied.
type Group[V any] struct {
	// Pipeline, if set, reports the decision "coalesce.joined" for each caller
	// that shares another's execution. Set it before the first Get.
	Pipeline *pipeline.Pipeline

	// mu makes flights and executions change as one, so that a caller always
	// joins the execution that belongs to its flight.
	mu         sync.Mutex
	flights    map[string]*flight
	executions singleflight.Group

	panics panics.Logger
}

// A flight is what singleflight does not keep about an execution.
type flight struct {
	key             string
	ctx             sharedContext
	writes          *pipeline.WriteTracker
	waiting, gaveUp int
	// panicked is closed, once panicErr is set, if the function does not return.
	// singleflight delivers nothing after a Goexit.
	panicked chan struct{}
	panicErr *PanicError
}

// maxGaveUp is how many callers may give up on an execution before it takes
// no more. Otherwise overlapping callers would keep a hung one, and a channel
// for each of them, for ever.
const maxGaveUp = 1000

// Get returns the result of fn, or of the execution for key that is already
// under way. Callers share the value, so they must not change what it points to.
//
// fn runs on a goroutine of its own. Its context has the values of the caller
// that started it, and no deadline. A caller whose context ends gets that error
// at once, and the others go on waiting. When the last has gone, fn's context
// ends as that caller's did, and a new caller starts afresh.
//
// If fn panics or calls runtime.Goexit, each caller gets a [*PanicError].
func (g *Group[V]) Get(ctx context.Context, key string, fn func(context.Context) (V, error)) (V, error) {
	var none V
	if err := ctx.Err(); err != nil {
		return none, err
	}
	f, results, joined := g.join(ctx, key, fn)
	if joined {
		defer f.writes.PassOn(ctx) // or this caller's pipeline would repeat the write
		if g.Pipeline != nil {
			g.Pipeline.Report(ctx, "coalesce", "joined")
		}
	}
	select {
	case r := <-results:
		value, _ := r.Val.(V) // not a V if V is an interface and the value nil
		return value, r.Err
	case <-f.panicked:
		return none, f.panicErr
	case <-ctx.Done():
		g.leave(f, ctx.Err())
		return none, ctx.Err()
	}
}

// Forget makes later callers for key start a new execution, as they should
// after a write. Those already waiting still get the result of theirs.
func (g *Group[V]) Forget(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f := g.flights[key]; f != nil {
		g.forget(f)
	}
}

// join also reports whether the execution was already under way.
func (g *Group[V]) join(ctx context.Context, key string, fn func(context.Context) (V, error)) (*flight, <-chan singleflight.Result, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f, joined := g.flights[key]
	if !joined {
		writes := pipeline.TrackWrites(ctx)
		f = &flight{key: key, ctx: share(writes), writes: writes, panicked: make(chan struct{})}
		if g.flights == nil {
			g.flights = map[string]*flight{}
		}
		g.flights[key] = f
	}
	f.waiting++
	return f, g.executions.DoChan(key, func() (any, error) { return g.execute(f, fn) }), joined
}

// execute keeps a panic from singleflight, which would end the process.
func (g *Group[V]) execute(f *flight, fn func(context.Context) (V, error)) (value V, err error) {
	defer f.ctx.cancel(nil)
	returned := false
	defer func() {
		noWaiters := g.finish(f)
		if returned {
			return
		}
		f.panicErr = &PanicError{Value: recover(), Stack: debug.Stack()}
		err = f.panicErr
		close(f.panicked)
		if noWaiters {
			g.panics.Log("a shared call that every caller had left", f.panicErr.Value)
		}
	}()
	value, err = fn(&f.ctx)
	returned = true
	return value, err
}

// finish ends a flight whose function is over, and reports whether every caller had left.
func (g *Group[V]) finish(f *flight) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forget(f)
	return f.waiting == 0
}

func (g *Group[V]) leave(f *flight, cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f.waiting--
	f.gaveUp++
	if f.waiting == 0 || f.gaveUp >= maxGaveUp {
		g.forget(f)
	}
	if f.waiting == 0 {
		f.ctx.cancel(cause)
	}
}

// forget closes f to new callers.
func (g *Group[V]) forget(f *flight) {
	if g.flights[f.key] == f {
		delete(g.flights, f.key)
		g.executions.Forget(f.key)
	}
}
