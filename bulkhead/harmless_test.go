package bulkhead_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// shedsNothing offers traffic, of which any may fail but none be refused.
func (r *rig) shedsNothing(perSecond float64, span time.Duration, call func() error) {
	r.t.Helper()
	var refused atomic.Int64
	r.Offer(perSecond, span, func() error {
		if errors.Is(call(), bulkhead.ErrFull) {
			refused.Add(1)
		}
		return nil
	})
	r.Wait()
	testkit.Equal(r.t, "refused", refused.Load(), 0)
}

func TestDeadlinesThatCutOffATailAreNoQueue(t *testing.T) {
	for name, deadlines := range map[string][]time.Duration{
		"all are tight":  {1200 * time.Millisecond},
		"most are hasty": {800 * time.Millisecond, 800 * time.Millisecond, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, untuned, 500, simulate.LogNormal(time.Second, 0.5))
				var calls atomic.Int64
				r.shedsNothing(30, time.Minute, func() error {
					ctx, cancel := context.WithTimeout(t.Context(), deadlines[int(calls.Add(1))%len(deadlines)])
					defer cancel()
					return r.pipeline.Do(ctx, r.server.Serve)
				})
			})
		})
	}
}

func TestABatchThatQueuesIsLeftToDrain(t *testing.T) {
	for _, size := range []int{60, 120, 180} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, untuned, 4, simulate.LogNormal(10*work, 0.1), timeout.Attempt(10*time.Second))
			r.Offer(5, 10*time.Second, r.call)
			var batch sync.WaitGroup
			for range size {
				batch.Go(func() { testkit.Is(t, r.call()) })
			}
			r.shedsNothing(5, 10*time.Second, r.call)
			batch.Wait()
		})
	}
}

func TestASlowDriftIsNoQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := recorded(t, 500, timeout.Attempt(10*time.Second))
		began := time.Now()
		r.server.Change(500, func(dice *rand.Rand) time.Duration { return steadyWork(dice) + time.Since(began)/10 })
		r.shedsNothing(50, 20*time.Second, r.call)
	})
}

func TestAMildOverloadIsShedBeforeCallsTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := recorded(t, 2, timeout.Attempt(10*time.Second))
		tally := r.Offer(1.2*capacityOf(2), time.Minute, r.call)
		r.Wait()
		if tally.Goodput() < 0.95*capacityOf(2) || tally.Quantile(0.999) > 6*time.Second {
			t.Errorf("goodput %.0f, and the slowest took %v", tally.Goodput(), tally.Quantile(0.999))
		}
	})
}

func TestARestartAndThenSlowAnswersAreNoFullQueue(t *testing.T) {
	for _, down := range []time.Duration{500 * time.Millisecond, time.Second, 1500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := recorded(t, 500, breaker.New(breaker.Config{Adaptive: true}), retry.New(retry.Config{}))
			r.server.Change(500, simulate.LogNormal(4*work, 0.1))
			back := time.Now().Add(down)
			r.shedsNothing(100, 5*time.Second, func() error {
				return r.pipeline.Do(t.Context(), func(ctx context.Context) error {
					if time.Now().Before(back) {
						return testkit.ErrDown
					}
					return r.server.Serve(ctx)
				})
			})
		})
	}
}

// On a busy machine a caller wakes well after so short a deadline.
func TestDeadlinesOfAMillisecondAreNoQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, untuned, 500, simulate.LogNormal(time.Millisecond, 0))
		r.Offer(500, time.Second, r.call)
		var calls atomic.Int64
		r.shedsNothing(500, time.Second, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			return r.pipeline.Do(ctx, func(ctx context.Context) error {
				time.Sleep(6 * time.Millisecond)
				if calls.Add(1)%4 == 0 {
					return nil
				}
				return ctx.Err()
			})
		})
	})
}

func TestAFirstBurstWithTightDeadlinesIsNoQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, untuned, 500, simulate.LogNormal(time.Second, 0.5))
		call := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
			defer cancel()
			return r.pipeline.Do(ctx, r.server.Serve)
		}
		r.Offer(50_000, 4*time.Millisecond, call)
		r.shedsNothing(50, 10*time.Second, call)
	})
}
