package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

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

// call makes one call, with a random context, entry point and dependency.
func (l *ledger) call(ctx context.Context, p *pipeline.Pipeline, random *rand.Rand) {
	c := &call{seed: random.Uint64()}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, callKey{}, c))
	defer cancel()
	switch soon := time.Duration(random.IntN(500)) * time.Microsecond; random.IntN(20) {
	case 0:
		defer time.AfterFunc(soon, cancel).Stop()
	case 1:
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, soon)
		defer stop()
	}

	var err error
	if testkit.Panics(func() { err = l.enter(ctx, p, random, c) }) != nil {
		l.panics.Add(1)
	}
	l.made.Add(1)
	if errors.Is(err, pipeline.ErrRejected) {
		l.rejected.Add(1)
		if c.runs.Load() > 0 {
			l.falsePromises.Add(1)
		}
		time.Sleep(time.Millisecond) // or nearly all of the calls would be refusals
	}
	if !c.counted {
		l.stillborn.Add(1)
	}
}

func (l *ledger) enter(ctx context.Context, p *pipeline.Pipeline, random *rand.Rand, c *call) (err error) {
	// Each success gives a resource, which must come back exactly once.
	fn := func(ctx context.Context) (int64, error) {
		l.runs.Add(1)
		if err := respond(ctx, rand.New(rand.NewPCG(c.seed, c.runs.Add(1)))); err != nil {
			return 0, err
		}
		l.resources.Add(1)
		return 1, nil
	}
	release := func(n int64) { l.resources.Add(-n) }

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
