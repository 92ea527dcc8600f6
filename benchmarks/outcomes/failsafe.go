package outcomes

import (
	"context"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/failsafe-go/failsafe-go/budget"
	"github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/failsafe-go/failsafe-go/timeout"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
)

// A failsafeSetup is one way to compose failsafe-go. Each has its retry budget.
type failsafeSetup struct {
	// retryOutside is the order that failsafe-go's own docs show, in which the
	// breaker sees each attempt.
	retryOutside bool
	// adaptive puts its adaptive limiter in the bulkhead's place.
	adaptive bool
}

type none = struct{}

func (s failsafeSetup) contender(pipeline.Observer) (incident.Client, error) {
	limit := failsafe.Policy[none](bulkhead.New[none](slots))
	if s.adaptive {
		// Its default limits, of 20 at first and 200 at most, would refuse healthy traffic.
		limit = adaptivelimiter.NewBuilder[none]().WithLimits(1, slots, slots/10).Build()
	}
	circuit := circuitbreaker.NewBuilder[none]().
		HandleIf(func(_ none, err error) bool { return isFailure(err) }).
		WithFailureThresholdRatio(windowCalls/2, windowCalls).WithDelay(openFor).WithSuccessThreshold(2).Build()
	retries := budget.New()

	executor := func(write bool) failsafe.Executor[none] {
		outer, inner := failsafe.Policy[none](circuit), failsafeRetry(write, retries)
		if s.retryOutside {
			outer, inner = inner, outer
		}
		return failsafe.With(timeout.New[none](totalTimeout), limit, outer, inner, timeout.New[none](attemptTimeout))
	}
	executors := map[bool]failsafe.Executor[none]{false: executor(false), true: executor(true)}
	return func(ctx context.Context, write bool, attempt func(context.Context) error) error {
		return executors[write].WithContext(ctx).RunWithExecution(func(x failsafe.Execution[none]) error { return attempt(x.Context()) })
	}, nil
}

func failsafeRetry(write bool, retries budget.Budget) failsafe.Policy[none] {
	return retrypolicy.NewBuilder[none]().
		HandleIf(func(_ none, err error) bool { return err != nil && mayRepeat(write, err) }).
		AbortOnErrors(circuitbreaker.ErrOpen).ReturnLastFailure().
		WithMaxAttempts(attempts).WithBackoff(delay, maxDelay).WithJitterFactor(0.5).WithBudget(retries).
		WithDelayFunc(func(x failsafe.ExecutionAttempt[none]) time.Duration {
			if asked, ok := pipeline.RetryDelay(x.LastError()); ok {
				return asked
			}
			return -1 // the backoff's
		}).Build()
}
