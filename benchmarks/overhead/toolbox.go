package overhead

import (
	"context"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	fsbudget "github.com/failsafe-go/failsafe-go/budget"
	"github.com/failsafe-go/failsafe-go/hedgepolicy"
	"github.com/failsafe-go/failsafe-go/ratelimiter"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/timeout"
)

const (
	hedgeDelay = time.Second
	ampleRate  = 1_000_000_000 // a second, so that nothing is refused
)

func init() {
	const group = "toolbox"
	add(Row{group, "hedge after a delay", []Contender{
		hedged(hedge.Config{Delay: hedgeDelay}),
		failsafeAlone(failsafeOp, func() failsafe.Policy[int] {
			return hedgepolicy.NewBuilderWithDelay[int](hedgeDelay).WithBudget(fsbudget.New()).Build()
		}),
		{"a goroutine, a context and a timer", func(testing.TB) Op { return bareRaceOp }},
	}}, Row{group, "hedge after a quantile", []Contender{
		hedged(hedge.Config{Quantile: 0.95}),
		failsafeAlone(failsafeOp, func() failsafe.Policy[int] {
			return hedgepolicy.NewBuilderWithDelayQuantile[int](0.95, 1000, 20).WithBudget(fsbudget.New()).Build()
		}),
	}}, Row{group, "rate limit", []Contender{
		alone(func() pipeline.Policy { return ratelimit.New(ratelimit.Config{PerSecond: ampleRate}) }),
		failsafeAlone(failsafeUntimedOp, func() failsafe.Policy[int] { return ratelimiter.NewBursty[int](ampleRate, time.Second) }),
	}}, Row{group, "adaptive bulkhead", []Contender{
		alone(func() pipeline.Policy {
			return bulkhead.New(bulkhead.Config{Adaptive: true, MinConcurrent: slots / 2, MaxConcurrent: slots})
		}),
		failsafeAlone(failsafeUntimedOp, func() failsafe.Policy[int] {
			return adaptivelimiter.NewBuilder[int]().WithLimits(slots/2, slots, slots/2).Build()
		}),
	}}, Row{group, "chaos, not allowed", []Contender{
		alone(func() pipeline.Policy { return chaos.New(chaos.Config{ErrorRate: 0.5}) }),
	}}, Row{group, "shadow breaker", []Contender{
		alone(func() pipeline.Policy { return breaker.NewShadow(breaker.Config{}) }),
	}}, Row{group, "abandon at a timeout", []Contender{{Seawall, abandonOp}}})
}

func alone(policy func() pipeline.Policy) Contender {
	return Contender{Seawall, onePolicy(policy, ignoresContext)}
}

func failsafeAlone(op func(failsafe.Executor[int], work) Op, policy func() failsafe.Policy[int]) Contender {
	return Contender{Failsafe, func(testing.TB) Op { return op(failsafe.With(policy()), ignoresContext) }}
}

func hedged(c hedge.Config) Contender {
	return Contender{Seawall, func(tb testing.TB) Op {
		p := testkit.Build(tb, pipeline.New("bench").Use(hedge.New(c)))
		return func(ctx context.Context) error {
			_, err := hedge.Get(ctx, p, ignoresContext)
			return err
		}
	}}
}

// bareRaceOp is the least that a hedge must do if its caller is not to wait for a
// loser: a context to cancel, a goroutine and a timer.
func bareRaceOp(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := make(chan error, 1)
	go func() {
		_, err := ignoresContext(ctx)
		first <- err
	}()
	timer := time.NewTimer(hedgeDelay)
	defer timer.Stop()
	select {
	case err := <-first:
		return err
	case <-timer.C:
		return <-first
	}
}

// abandonOp has no counterpart: failsafe-go's timeout waits for the function.
func abandonOp(tb testing.TB) Op {
	p := testkit.Build(tb, pipeline.New("bench").Use(timeout.Attempt(attemptTimeout)))
	return func(ctx context.Context) error {
		_, err := pipeline.Abandon(ctx, p, ignoresContext, nil)
		return err
	}
}
