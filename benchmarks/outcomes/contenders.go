package outcomes

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/budget"
	"github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/failsafe-go/failsafe-go/timeout"
	"github.com/hashicorp/go-retryablehttp"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// A Contender is a library, set up as nearly like policies.Standard as it allows.
type Contender struct {
	Name       string
	whole      func(*testing.T) protection
	retryAlone func(*testing.T) protection // or nil
}

type protection func(context.Context, func(context.Context) error) error

// The settings of policies.Standard.
const (
	totalTimeout   = 35 * time.Second
	slots          = 1000
	windowCalls    = 50
	attempts       = 3
	delay          = 100 * time.Millisecond
	maxDelay       = 10 * time.Second
	attemptTimeout = 10 * time.Second
	openFor        = 5 * time.Second
)

// The contenders.
var (
	Seawall = Contender{
		"seawall",
		func(t *testing.T) protection { return testkit.Build(t, policies.Standard("dep")).Do },
		func(t *testing.T) protection {
			return testkit.Build(t, pipeline.New("dep").Use(retry.New(retry.Config{}))).Do
		},
	}
	Unprotected      = Contender{"no protection", unprotected, unprotected}
	Failsafe         = failsafeContender("failsafe-go", false, false)
	FailsafeBudgeted = failsafeContender("failsafe-go, with its budget", true, false)
	// FailsafeRetryOutside has the order that failsafe-go's own docs show, in
	// which the breaker sees each attempt.
	FailsafeRetryOutside = failsafeContender("failsafe-go, budget, retry outside", true, true)
	Gobreaker            = Contender{"gobreaker and a timeout", func(*testing.T) protection {
		return nest(breaking(windowCalls/2), within(attemptTimeout))
	}, nil}
	Assembled = Contender{"assembled", func(*testing.T) protection {
		return nest(within(totalTimeout), limiting(), breaking(windowCalls/2), backingOff, within(attemptTimeout))
	}, func(*testing.T) protection { return backingOff }}
	Retryable = Contender{"go-retryablehttp", retryable, retryable}
)

func direct(ctx context.Context, fn func(context.Context) error) error { return fn(ctx) }
func unprotected(*testing.T) protection                                { return direct }

func failsafeContender(name string, budgeted, retryOutside bool) Contender {
	retries := func() failsafe.Policy[struct{}] {
		b := retrypolicy.NewBuilder[struct{}]().WithMaxAttempts(attempts).WithBackoff(delay, maxDelay).WithJitterFactor(0.5).
			AbortOnErrors(circuitbreaker.ErrOpen)
		if budgeted {
			b = b.WithBudget(budget.New())
		}
		return b.Build()
	}
	with := func(p ...failsafe.Policy[struct{}]) protection {
		executor := failsafe.With(p...)
		return func(ctx context.Context, fn func(context.Context) error) error {
			return executor.WithContext(ctx).RunWithExecution(func(x failsafe.Execution[struct{}]) error { return fn(x.Context()) })
		}
	}
	c := Contender{name, func(*testing.T) protection {
		circuit := circuitbreaker.NewBuilder[struct{}]().
			WithFailureThresholdRatio(windowCalls/2, windowCalls).WithDelay(openFor).WithSuccessThreshold(2).Build()
		outer, inner := failsafe.Policy[struct{}](circuit), retries()
		if retryOutside {
			outer, inner = inner, outer
		}
		return with(timeout.New[struct{}](totalTimeout), bulkhead.New[struct{}](slots), outer, inner, timeout.New[struct{}](attemptTimeout))
	}, nil}
	if !retryOutside { // with no breaker there is no order to change
		c.retryAlone = func(*testing.T) protection { return with(retries()) }
	}
	return c
}

// nest runs each layer inside the one before.
func nest(layers ...protection) protection {
	if len(layers) == 0 {
		return direct
	}
	inner := nest(layers[1:]...)
	return func(ctx context.Context, fn func(context.Context) error) error {
		return layers[0](ctx, func(ctx context.Context) error { return inner(ctx, fn) })
	}
}

func within(d time.Duration) protection {
	return func(ctx context.Context, fn func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		return fn(ctx)
	}
}

func limiting() protection {
	sem := semaphore.NewWeighted(slots)
	return func(ctx context.Context, fn func(context.Context) error) error {
		if !sem.TryAcquire(1) {
			return errors.New("full")
		}
		defer sem.Release(1)
		return fn(ctx)
	}
}

// breaking counts failures in a row, since gobreaker has no window of calls, and
// its window of time drops the result of any call that outlasts it.
func breaking(failures uint32) protection {
	cb := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		MaxRequests: 2, Timeout: openFor,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= failures },
	})
	return func(ctx context.Context, fn func(context.Context) error) error {
		_, err := cb.Execute(func() (struct{}, error) { return struct{}{}, fn(ctx) })
		return err
	}
}

func backingOff(ctx context.Context, fn func(context.Context) error) error {
	delays := backoff.NewExponentialBackOff(backoff.WithInitialInterval(delay), backoff.WithMultiplier(2), backoff.WithMaxInterval(maxDelay))
	return backoff.Retry(func() error { return fn(ctx) }, backoff.WithContext(backoff.WithMaxRetries(delays, attempts-1), ctx))
}

// A callingTransport stands in for the network: it runs the function.
type callingTransport func(context.Context) error

func (fn callingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := within(attemptTimeout)(r.Context(), fn); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func retryable(*testing.T) protection {
	return func(ctx context.Context, fn func(context.Context) error) error {
		client := retryablehttp.Client{
			HTTPClient: &http.Client{Transport: callingTransport(fn)},
			RetryMax:   attempts - 1, RetryWaitMin: delay, RetryWaitMax: maxDelay,
			CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: retryablehttp.DefaultBackoff,
		}
		request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, "http://dependency.invalid", nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
}
