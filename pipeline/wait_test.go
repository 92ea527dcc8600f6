package pipeline_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/timeout"
)

func wantWait(t *testing.T, p *pipeline.Pipeline, want time.Duration) {
	t.Helper()
	began := time.Now()
	testkit.Is(t, p.Wait(t.Context()))
	testkit.Equal(t, "wait", time.Since(began), want)
}

func TestWaitLastsUntilEveryPolicyWouldAdmitACallAndReservesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, slots(1), opensAfter(1), ratelimit.New(ratelimit.Config{PerSecond: 0.1, Burst: 1}))
		wantWait(t, p, 0)
		go func() { _ = p.Do(t.Context(), testkit.After(7*time.Second, errDown)) }()
		synctest.Wait()
		wantWait(t, p, 12*time.Second) // the slot, and then the probe
		wantWait(t, p, 0)
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		wantWait(t, p, 10*time.Second) // the token
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	})
}

func TestWaitEndsWithAnOverrideAnUpdateOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := forcedOpen()
		p := build(t, b)
		testkit.Is(t, p.Wait(within(t, time.Hour)), context.DeadlineExceeded)
		time.AfterFunc(time.Hour, b.Reset)
		wantWait(t, p, time.Hour)
		b.ForceOpen()
		time.AfterFunc(time.Hour, func() { _ = p.Update(pipeline.New("dep")) })
		wantWait(t, p, time.Hour)
		testkit.Is(t, p.Wait(within(t, 0)), context.DeadlineExceeded)
	})
}

func TestWaitersAllGoOnIfTheFirstMakesNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := build(t, opensAfter(1)), time.Now()
		_ = p.Do(t.Context(), testkit.Fail)
		var waiters sync.WaitGroup
		for range 8 {
			waiters.Go(func() { _ = p.Wait(t.Context()) })
		}
		waiters.Wait()
		testkit.Equal(t, "the last", time.Since(began), 5250*time.Millisecond)
	})
}

func TestConsumersThatWaitBurnFewMessagesInAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		config breaker.Config
		fault  func(context.Context) error
	}{
		"adaptive, down": {breaker.Config{Adaptive: true}, testkit.After(time.Millisecond, errDown)},
		"adaptive, hung": {breaker.Config{Adaptive: true}, testkit.Hang},
		"classic, down":  {breaker.Config{}, testkit.After(time.Millisecond, errDown)},
		"with a ramp":    {breaker.Config{ConsecutiveFailures: 5, RampUp: 3 * time.Second}, testkit.Fail},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			p := build(t, breaker.New(c.config), threeTries(), timeout.Attempt(10*time.Second))
			down, up := time.Now().Add(time.Second), time.Now().Add(61*time.Second)
			ctx := within(t, 80*time.Second)
			var burnt, refused, servedAfter atomic.Int64
			var workers sync.WaitGroup
			for range 8 {
				workers.Go(func() {
					for p.Wait(ctx) == nil {
						time.Sleep(5 * time.Millisecond) // taking a message
						err := p.Do(t.Context(), func(ctx context.Context) error {
							if now := time.Now(); now.After(down) && now.Before(up) {
								return c.fault(ctx)
							}
							return testkit.After(50*time.Millisecond, nil)(ctx)
						})
						switch {
						case errors.Is(err, pipeline.ErrRejected):
							refused.Add(1)
							fallthrough
						case err != nil:
							burnt.Add(1)
						case time.Now().After(up):
							servedAfter.Add(1)
						}
					}
				})
			}
			workers.Wait()
			t.Logf("%d turns failed, %d of them refused", burnt.Load(), refused.Load())
			if burnt.Load() >= 100 || servedAfter.Load() < 1000 {
				t.Errorf("%d turns failed, and %d were served afterwards", burnt.Load(), servedAfter.Load())
			}
		})
	}
}
