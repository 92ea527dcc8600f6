package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// A call is what became of one.
type call struct {
	seed    uint64
	counted bool // false if its context had ended before it began
	runs    atomic.Uint64
}

type callKey struct{}

// functions calls plain functions through pipelines, and counts from the
// callers' side what the ledger does from an observer's.
type functions struct {
	*ledger
	pipelines                       []*pipeline.Pipeline
	made, stillborn, rejected, runs atomic.Int64
	falsePromises, resources        atomic.Int64
}

func newFunctions() (*functions, error) {
	books, err := newLedger(map[string]choices{
		"a": anyPolicies, "b": anyPolicies, "c": anyPolicies, "d": anyPolicies,
		"standard": standard(""),
		"replicas": standard("failover: {targets: [x, y, z]}", "failover: {targets: [x, z], spread: true}"),
	})
	if err != nil {
		return nil, err
	}
	return &functions{ledger: books, pipelines: books.Pipelines()}, nil
}

func (f *functions) audit() problems {
	found := f.ledger.audit()
	found.unless("calls started", f.callsStarted.Load(), f.made.Load()-f.stillborn.Load())
	found.unless("refusals", f.callsEnded[pipeline.Rejected].Load(), f.rejected.Load())
	found.unless("attempts started", f.attemptsStarted.Load(), f.runs.Load())
	found.unless("refusals of calls that ran", f.falsePromises.Load(), 0)
	found.unless("results neither returned nor released", f.resources.Load(), 0)
	return found
}

// call makes one call, with a random pipeline, entry point and dependency.
func (f *functions) call(ctx context.Context, random *rand.Rand) {
	c, p := &call{seed: random.Uint64()}, f.pipelines[random.IntN(len(f.pipelines))]
	ctx = context.WithValue(ctx, callKey{}, c)
	if random.IntN(50) == 0 {
		patience, stop := context.WithTimeout(ctx, 5*time.Millisecond)
		_ = p.Wait(patience) // the call is made either way
		stop()
	}

	var err error
	testkit.Panics(func() { err = f.enter(ctx, p, random, c) })
	f.made.Add(1)
	if errors.Is(err, pipeline.ErrRejected) {
		f.rejected.Add(1)
		if c.runs.Load() > 0 {
			f.falsePromises.Add(1)
		}
		time.Sleep(time.Millisecond) // or nearly all of the calls would be refusals
	}
	if !c.counted {
		f.stillborn.Add(1)
	}
}

func (f *functions) enter(ctx context.Context, p *pipeline.Pipeline, random *rand.Rand, c *call) (err error) {
	// Each success gives a resource, which must come back exactly once.
	fn := func(ctx context.Context) (int64, error) {
		f.runs.Add(1)
		if err := respond(ctx, rand.New(rand.NewPCG(c.seed, c.runs.Add(1)))); err != nil {
			return 0, err
		}
		f.resources.Add(1)
		return 1, nil
	}
	release := func(n int64) { f.resources.Add(-n) }

	var got int64
	done := func(error) {}
	switch random.IntN(7) {
	case 0:
		got, err = pipeline.Get(ctx, p, fn)
	case 1:
		got, err = pipeline.GetOr(ctx, p, fn, func(_ context.Context, err error) (int64, error) { return 0, err })
	case 2:
		got, done, err = pipeline.Open(ctx, p, fn)
	case 3:
		got, err = hedge.Get(ctx, p, fn, hedge.Release(release))
	case 4:
		got, done, err = hedge.Open(ctx, p, fn, hedge.Release(release))
	case 5:
		got, err = pipeline.Abandon(ctx, p, fn, release)
	case 6:
		err = p.Do(ctx, func(ctx context.Context) (err error) {
			got, err = fn(ctx)
			return err
		})
	}
	release(got)
	switch random.IntN(10) {
	case 0: // left to the end of the caller's context
	case 1:
		done(testkit.ErrDown)
	default:
		done(nil)
	}
	return err
}

func respond(ctx context.Context, random *rand.Rand) error {
	switch roll := random.IntN(100); {
	case down(failover.Target(ctx)):
		return testkit.ErrDown
	case roll < 1:
		panic("boom")
	case roll < 2:
		time.Sleep(2 * time.Millisecond) // whatever its context says
	case roll < 5:
		return testkit.After(2*time.Millisecond, nil)(ctx)
	case roll < 15:
		return testkit.ErrDown
	case roll < 21:
		return []func(error) error{pipeline.Expected, pipeline.NoRetry, pipeline.Uncounted}[roll%3](testkit.ErrDown)
	}
	return nil
}

// down is true of every target for 50 ms in each two seconds, and of x for 300 ms more.
func down(target string) bool {
	at := time.Now().UnixMilli() % 2000
	return at < 50 || target == "x" && at >= 1000 && at < 1300
}
