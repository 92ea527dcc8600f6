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
			circuit := failsafeBreaker[int]()
			circuit.Open()
			return failing(tb, failsafeOp(failsafeAround(circuit), fails), circuitbreaker.ErrOpen)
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
	return failsafeAround(circuitbreaker.NewBuilder[int]().WithFailureRateThreshold(1, math.MaxInt32, time.Hour).Build(), abortOn...)
}

func failsafeAround(circuit circuitbreaker.CircuitBreaker[int], abortOn ...error) failsafe.Executor[int] {
	return failsafe.With[int](fsbulkhead.New[int](slots), circuit,
		retrypolicy.NewBuilder[int]().WithMaxAttempts(attempts).AbortOnErrors(abortOn...).Build(),
		fstimeout.New[int](attemptTimeout))
}
