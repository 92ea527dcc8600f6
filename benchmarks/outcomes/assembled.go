package outcomes

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/go-kratos/aegis/circuitbreaker/sre"
	"github.com/sony/gobreaker/v2"
	gozero "github.com/zeromicro/go-zero/core/breaker"
	"github.com/zeromicro/go-zero/core/stat"
	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
)

// go-zero logs its refusals, and the process's use of memory.
func init() {
	stat.SetReporter(nil)
	stat.DisableLog()
}

// Every peer is told what Seawall's adapters tell a pipeline.

func mayRepeat(write bool, err error) bool { return !write || incident.NeverRan(err) }
func isFailure(err error) bool             { return err != nil && !incident.Throttled(err) }

// A circuit runs a function through a breaker.
type circuit func(func() error) error

var errFull = errors.New("full")

// assembled gives a library that is only a breaker the rest of Standard, from
// x/sync/semaphore, cenkalti/backoff and context.WithTimeout.
func assembled(newCircuit func() circuit, tries int) incident.Contender {
	return func(pipeline.Observer) (incident.Client, error) {
		through, sem := newCircuit(), semaphore.NewWeighted(slots)
		return func(ctx context.Context, write bool, attempt func(context.Context) error) error {
			if !sem.TryAcquire(1) {
				return errFull
			}
			defer sem.Release(1)
			return through(func() error { return backingOff(ctx, tries, write, attempt) })
		}, nil
	}
}

func backingOff(ctx context.Context, tries int, write bool, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	delays := &obliging{BackOff: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(delay), backoff.WithMultiplier(2), backoff.WithMaxInterval(maxDelay))}
	return backoff.Retry(func() error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		err := attempt(ctx)
		if err != nil && !mayRepeat(write, err) {
			return backoff.Permanent(err)
		}
		delays.asked, _ = pipeline.RetryDelay(err)
		return err
	}, backoff.WithContext(backoff.WithMaxRetries(delays, uint64(tries-1)), ctx))
}

// obliging waits at least as long as the server asked.
type obliging struct {
	backoff.BackOff
	asked time.Duration
}

func (o *obliging) NextBackOff() time.Duration { return max(o.BackOff.NextBackOff(), o.asked) }

// gobreaking counts failures in a row, since gobreaker has no window of calls,
// and its window of time drops the result of any call that outlasts it.
func gobreaking() circuit {
	cb := gobreaker.NewCircuitBreaker[none](gobreaker.Settings{
		MaxRequests: 2, Timeout: openFor, IsExcluded: incident.Throttled,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= windowCalls/2 },
	})
	return func(fn func() error) error {
		_, err := cb.Execute(func() (none, error) { return none{}, fn() })
		return err
	}
}

// goZeroBreaking has no settings to take.
func goZeroBreaking() circuit {
	b := gozero.NewBreaker(gozero.WithName("dep"))
	return func(fn func() error) error {
		return b.DoWithAcceptable(fn, func(err error) bool { return !isFailure(err) })
	}
}

// kratosBreaking is used as kratos's own middleware uses it. By default it acts
// only from 100 calls in its window.
func kratosBreaking() circuit {
	b := sre.NewBreaker(sre.WithRequest(windowCalls))
	return func(fn func() error) error {
		err := b.Allow()
		if err == nil {
			err = fn()
		}
		if isFailure(err) {
			b.MarkFailed()
		} else {
			b.MarkSuccess()
		}
		return err
	}
}
