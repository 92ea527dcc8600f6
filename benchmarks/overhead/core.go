package overhead

import (
	"context"
	"testing"

	"github.com/failsafe-go/failsafe-go"
	fsbulkhead "github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	fstimeout "github.com/failsafe-go/failsafe-go/timeout"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func init() {
	for _, w := range kindsOfWork {
		add(Row{"four policies", w.name, []Contender{
			{Seawall, func(tb testing.TB) Op { return seawallOp(testkit.Build(tb, fourPolicies()), w.fn) }},
			{WithTimeout, func(testing.TB) Op { return withTimeoutOp(w.fn) }},
			{Assembled, func(testing.TB) Op { return assembledOp(w.fn) }},
			{Failsafe, func(testing.TB) Op { return failsafeOp(failsafeFour[int](), w.fn) }},
		}})
	}
	add(Row{"one policy", "breaker", []Contender{
		{Seawall, func(tb testing.TB) Op { return seawallOp(breakerAlone(tb), ignoresContext) }},
		{Gobreaker, func(testing.TB) Op { return gobreakerOp(newGobreaker(), ignoresContext) }},
		{Failsafe, func(testing.TB) Op {
			return failsafeUntimedOp(failsafe.With[int](failsafeBreaker[int]()), ignoresContext)
		}},
	}}, Row{"one policy", "breaker, refusing", []Contender{
		{Seawall, func(tb testing.TB) Op { return refused(tb, seawallOp(breakerAlone(tb), fails), breaker.ErrOpen) }},
		{Gobreaker, func(tb testing.TB) Op { return refused(tb, gobreakerOp(newGobreaker(), fails), gobreaker.ErrOpenState) }},
		{Failsafe, func(tb testing.TB) Op {
			return refused(tb, failsafeUntimedOp(failsafe.With[int](failsafeBreaker[int]()), fails), circuitbreaker.ErrOpen)
		}},
	}}, Row{"one policy", "bulkhead", []Contender{
		{Seawall, onePolicy(func() pipeline.Policy { return bulkhead.New(bulkhead.Config{MaxConcurrent: slots}) }, ignoresContext)},
		{"semaphore", semaphoreOp},
		{Failsafe, func(testing.TB) Op {
			return failsafeUntimedOp(failsafe.With[int](fsbulkhead.New[int](slots)), ignoresContext)
		}},
	}}, Row{"one policy", "retry", []Contender{
		{Seawall, onePolicy(func() pipeline.Policy { return retry.New(retry.Config{}) }, ignoresContext)},
		{"backoff", backoffOp},
		{Failsafe, func(testing.TB) Op {
			return failsafeUntimedOp(failsafe.With[int](retrypolicy.NewWithDefaults[int]()), ignoresContext)
		}},
	}})
	for _, w := range kindsOfWork {
		add(Row{"one policy", "timeout, " + w.name, []Contender{
			{Seawall, onePolicy(func() pipeline.Policy { return timeout.Attempt(attemptTimeout) }, w.fn)},
			{WithTimeout, func(testing.TB) Op { return withTimeoutOp(w.fn) }},
			{Failsafe, func(testing.TB) Op { return failsafeOp(failsafe.With[int](fstimeout.New[int](attemptTimeout)), w.fn) }},
		}})
	}
}

func onePolicy(policy func() pipeline.Policy, fn work) func(testing.TB) Op {
	return func(tb testing.TB) Op { return seawallOp(testkit.Build(tb, pipeline.New("bench").Use(policy())), fn) }
}

func semaphoreOp(testing.TB) Op {
	sem := semaphore.NewWeighted(slots)
	return stack(func(ctx context.Context, fn work) (int, error) {
		if err := sem.Acquire(ctx, 1); err != nil {
			return 0, err
		}
		defer sem.Release(1)
		return fn(ctx)
	}).op(ignoresContext)
}

func backoffOp(testing.TB) Op {
	return stack(func(ctx context.Context, fn work) (int, error) {
		return backingOff(ctx, exponential, func() (int, error) { return fn(ctx) })
	}).op(ignoresContext)
}

func breakerAlone(tb testing.TB) *pipeline.Pipeline {
	tb.Helper()
	return testkit.Build(tb, pipeline.New("bench").Use(breaker.New(breaker.Config{OpenFor: openFor})))
}

// refused opens the circuit under op, whose function fails.
func refused(tb testing.TB, op Op, want error) Op {
	tb.Helper()
	for range 100 {
		_ = op(tb.Context())
	}
	return failing(tb, op, want)
}
