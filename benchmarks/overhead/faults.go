package overhead

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/failsafe-go/failsafe-go"
	fsbulkhead "github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	fstimeout "github.com/failsafe-go/failsafe-go/timeout"
	"github.com/sony/gobreaker/v2"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func init() {
	failsWith := func(err error) work { return func(context.Context) (int, error) { return 0, err } }
	noRetry, permanent := failsWith(pipeline.NoRetry(errDown)), failsWith(backoff.Permanent(errDown))

	add(Row{"faults", "a failure that is not retried", []Contender{
		{Seawall, func(tb testing.TB) Op { return failing(tb, seawallOp(tirelessSeawall(tb), noRetry), errDown) }},
		{Assembled, func(tb testing.TB) Op { return failing(tb, tirelessAssembled().op(permanent), errDown) }},
		{Failsafe, func(tb testing.TB) Op { return failing(tb, failsafeOp(tirelessFailsafe(errDown), fails), errDown) }},
	}}, Row{"faults", "a failure, then a retry with no delay", []Contender{
		{Seawall, func(tb testing.TB) Op {
			p := tirelessSeawall(tb)
			return failOnce(func(ctx context.Context, fn work) (int, error) { return pipeline.Get(ctx, p, fn) })
		}},
		{Assembled, func(testing.TB) Op { return failOnce(tirelessAssembled()) }},
		{Failsafe, func(testing.TB) Op {
			e := tirelessFailsafe()
			return failOnce(func(ctx context.Context, fn work) (int, error) { return 0, failsafeOp(e, fn)(ctx) })
		}},
	}}, Row{"faults", "a refusal by the circuit", []Contender{
		{Seawall, func(tb testing.TB) Op {
			return refused(tb, seawallOp(testkit.Build(tb, fourPolicies()), noRetry), breaker.ErrOpen)
		}},
		{Assembled, func(tb testing.TB) Op { return refused(tb, assembledOp(permanent), gobreaker.ErrOpenState) }},
		{Failsafe, func(tb testing.TB) Op {
			return failing(tb, failsafeOp(openFailsafe[int](), fails), circuitbreaker.ErrOpen)
		}},
	}}, Row{"faults", "a refusal by a full bulkhead, alone", []Contender{
		{Seawall, func(tb testing.TB) Op {
			p := testkit.Build(tb, pipeline.New("bench").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: 1})))
			_, done, _ := pipeline.Open(context.Background(), p, ignoresContext)
			tb.Cleanup(func() { done(nil) })
			return failing(tb, seawallOp(p, ignoresContext), bulkhead.ErrFull)
		}},
		{Failsafe, func(tb testing.TB) Op {
			full := fsbulkhead.New[int](1)
			full.TryAcquirePermit()
			return failing(tb, failsafeUntimedOp(failsafe.With[int](full), ignoresContext), fsbulkhead.ErrFull)
		}},
	}})
}

func failOnce(s stack) Op {
	return func(ctx context.Context) error {
		first := true
		_, err := s(ctx, func(context.Context) (int, error) {
			if first {
				first = false
				return 0, errDown
			}
			return 1, nil
		})
		return err
	}
}

// The tireless stacks retry at once, and their circuits never open.

func noDelay() backoff.BackOff { return new(backoff.ZeroBackOff) }

func tirelessSeawall(tb testing.TB) *pipeline.Pipeline {
	return testkit.Build(tb, fourPolicies().Replace(
		breaker.New(breaker.Config{FailureRate: 1, MinCalls: math.MaxInt32, WindowTime: time.Hour}),
		retry.New(retry.Config{MaxAttempts: attempts, BackOff: noDelay, NoBudget: true}),
	))
}

func tirelessAssembled() stack {
	return assemble(gobreaker.NewCircuitBreaker[int](gobreaker.Settings{ReadyToTrip: func(gobreaker.Counts) bool { return false }}), noDelay)
}

func tirelessFailsafe(abortOn ...error) failsafe.Executor[int] {
	return tirelessFailsafeWith(retrypolicy.NewBuilder[int]().AbortOnErrors(abortOn...))
}

func tirelessFailsafeWith[T any](retries retrypolicy.Builder[T]) failsafe.Executor[T] {
	return failsafeAround(circuitbreaker.NewBuilder[T]().WithFailureRateThreshold(1, math.MaxInt32, time.Hour).Build(), retries)
}

func failsafeAround[T any](circuit circuitbreaker.CircuitBreaker[T], retries retrypolicy.Builder[T]) failsafe.Executor[T] {
	return failsafe.With[T](fsbulkhead.New[T](slots), circuit, retries.WithMaxAttempts(attempts).Build(), fstimeout.New[T](attemptTimeout))
}

// openSeawall has four policies, and a circuit that failures have opened.
func openSeawall(tb testing.TB) *pipeline.Pipeline {
	p := testkit.Build(tb, fourPolicies())
	testkit.Repeat(tb.Context(), p, 100, func(context.Context) error { return pipeline.NoRetry(errDown) })
	return p
}

func openFailsafe[T any]() failsafe.Executor[T] {
	circuit := failsafeBreaker[T]()
	circuit.Open()
	return failsafeAround(circuit, retrypolicy.NewBuilder[T]())
}
