package toolbox

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
)

// OverloadResult compares limits in front of a server with 40 workers, whose
// requests take 200 ms: a capacity of 200 a second. Callers wait for 5 s.
//
// Traffic runs at half the capacity for a minute, so that each limiter can learn
// the unloaded latency. It then runs at three times the capacity for a minute,
// and for one more with half of the workers gone. Each of those two minutes is
// measured whole, with the time that a limiter takes to adapt.
type OverloadResult struct {
	// UnloadedP99 is the server's, with no limiter and nothing queued.
	UnloadedP99 time.Duration
	// Adaptive has its default settings, and so acts only once a queue has shown.
	Adaptive OverloadRun
	// Tight starts at 20, as Failsafe does by default, with a Tolerance of 1.4.
	Tight, Failsafe OverloadRun
	// FixedTuned has 60 slots, right for the server as it was, and FixedLoose 200.
	FixedTuned, FixedLoose OverloadRun
}

// An OverloadRun is how one limiter fared.
type OverloadRun struct{ Tripled, Halved OverloadPhase }

// An OverloadPhase is one minute of overload.
type OverloadPhase struct {
	// Goodput is the calls answered in time during it, as a share of the mean
	// capacity then. Work varies at random, so it can be a little above 1.
	Goodput float64
	// P99 is of the calls that began in it and succeeded.
	P99 time.Duration
}

const (
	workers     = 40
	serviceTime = 200 * time.Millisecond
	capacity    = workers * float64(time.Second) / float64(serviceTime)
	patience    = 5 * time.Second
)

var service = simulate.LogNormal(serviceTime, 0.25)

// A limiter calls fn, or refuses to.
type limiter func(ctx context.Context, fn func(context.Context) error) error

// Overload simulates three times a server's capacity, which then halves.
func Overload(t *testing.T) OverloadResult {
	ours := func(c bulkhead.Config) OverloadRun {
		return overloadRun(t, func(t *testing.T) limiter { return build(t, bulkhead.New(c)).Do })
	}
	return OverloadResult{
		UnloadedP99: unloadedP99(t),
		Adaptive:    ours(bulkhead.Config{Adaptive: true}),
		Tight:       ours(bulkhead.Config{Adaptive: true, InitialConcurrent: 20, Tolerance: 1.4}),
		Failsafe:    overloadRun(t, failsafeLimiter),
		FixedTuned:  ours(bulkhead.Config{MaxConcurrent: 60}),
		FixedLoose:  ours(bulkhead.Config{MaxConcurrent: 200}),
	}
}

func failsafeLimiter(*testing.T) limiter {
	executor := failsafe.With(adaptivelimiter.NewWithDefaults[struct{}]())
	return func(ctx context.Context, fn func(context.Context) error) error {
		return executor.WithContext(ctx).Run(func() error { return fn(ctx) })
	}
}

func unloadedP99(t *testing.T) (p99 time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		server, traffic := simulate.NewServer(seed, workers, service), simulate.NewTraffic(seed)
		tally := traffic.Offer(capacity/10, 10*time.Minute, func() error { return server.Serve(t.Context()) })
		traffic.Wait()
		p99 = tally.Quantile(0.99)
	})
	return p99
}

func overloadRun(t *testing.T, newLimiter func(*testing.T) limiter) (run OverloadRun) {
	synctest.Test(t, func(t *testing.T) {
		limit, server, traffic := newLimiter(t), simulate.NewServer(seed, workers, service), simulate.NewTraffic(seed)
		began := time.Now()
		var answered [4]atomic.Int64 // by the minute
		call := func() error {
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			err := limit(ctx, server.Serve)
			if err == nil {
				answered[time.Since(began)/time.Minute].Add(1)
			}
			return err
		}
		traffic.Offer(capacity/2, time.Minute, call)
		tripled := traffic.Offer(3*capacity, time.Minute, call)
		server.Change(workers/2, service)
		halved := traffic.Offer(3*capacity, time.Minute, call)
		traffic.Wait()
		run.Tripled = OverloadPhase{float64(answered[1].Load()) / 60 / capacity, tripled.Quantile(0.99)}
		run.Halved = OverloadPhase{float64(answered[2].Load()) / 60 / (capacity / 2), halved.Quantile(0.99)}
	})
	return run
}
