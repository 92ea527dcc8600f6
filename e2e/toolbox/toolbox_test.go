// Each test takes one tool from a policy file, changes its settings by a reload
// that must keep its state, and looks for it in telemetry and on the dashboard.
package toolbox_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/coalesce"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/timeout"
)

const ms = time.Millisecond

func TestHedgingKeepsItsBudget(t *testing.T) {
	serve(t, "hedge: {delay: 10ms, budget: {burst: 2}}", func(t *testing.T, s *service) {
		firstAttemptSlow := func(want time.Duration) {
			t.Helper()
			var started atomic.Bool
			began := time.Now()
			_, err := hedge.Get(t.Context(), s.Pipeline, func(ctx context.Context) (int, error) {
				if started.Swap(true) {
					return 0, nil
				}
				return 0, testkit.After(time.Second, nil)(ctx)
			})
			testkit.Is(t, err)
			testkit.Equal(t, "time taken", time.Since(began), want)
		}
		firstAttemptSlow(10 * ms)
		s.reload("hedge: {delay: 20ms, budget: {burst: 2}}")
		s.level("hedge", "budget", "", 1)
		firstAttemptSlow(20 * ms)
		firstAttemptSlow(time.Second)

		s.setting("hedge", "delay", "20ms")
		s.decided("hedge", "launched", 2)
		s.decided("hedge", "won", 2)
		s.decided("hedge", "declined", 1)
	})
}

func TestARateLimitKeepsItsBucket(t *testing.T) {
	serve(t, "ratelimit: {per_second: 1, burst: 2}", func(t *testing.T, s *service) {
		testkit.Repeat(t.Context(), s.Pipeline, 2, testkit.Succeed)
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed), ratelimit.ErrLimited)
		s.reload("ratelimit: {per_second: 10, max_wait: 1s}")
		s.level("ratelimit", "tokens", "", 0)
		began := time.Now()
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed))
		testkit.Equal(t, "wait", time.Since(began), 100*ms)

		s.setting("ratelimit", "max_wait", "1s")
		s.decided("ratelimit", "rejected", 1)
		s.decided("ratelimit", "delayed", 1)
	})
}

func TestAnAdaptiveLimitKeepsWhatItLearnt(t *testing.T) {
	serve(t, "bulkhead: {adaptive: true, min_concurrent: 2, initial_concurrent: 4}, timeout: {attempt: 1s}", func(t *testing.T, s *service) {
		testkit.Repeat(t.Context(), s.Pipeline, 20, testkit.Hang)
		s.reload("bulkhead: {adaptive: true, min_concurrent: 1, initial_concurrent: 4, tolerance: 2}")
		s.level("bulkhead", "limit", "", 2)
		holder := testkit.Start(t.Context(), s.Pipeline)
		testkit.Is(t, s.Do(bulkhead.LowPriority(t.Context()), testkit.Succeed), bulkhead.ErrFull)
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed))
		testkit.Is(t, holder.End(nil))

		s.setting("bulkhead", "tolerance", "2")
		s.decided("bulkhead", "resized", 1)
		s.decided("bulkhead", "rejected", 1)
	})
}

func TestGentleRecoveryKeepsItsPlaceOnTheRamp(t *testing.T) {
	serve(t, "breaker: {consecutive_failures: 1, open_for: 10s, open_jitter: 0.2, ramp_up: 19s}", func(t *testing.T, s *service) {
		testkit.Repeat(t.Context(), s.Pipeline, 1, testkit.Fail)
		time.Sleep(12 * time.Second)
		testkit.Repeat(t.Context(), s.Pipeline, 2, testkit.Succeed)
		time.Sleep(9 * time.Second) // half of the calls get in
		s.reload("breaker: {consecutive_failures: 2, ramp_up: 19s}")
		testkit.Repeat(t.Context(), s.Pipeline, 100, testkit.Succeed)
		refused := s.Count(pipeline.Rejected)
		if refused < 49 || refused > 51 {
			t.Errorf("%d calls in 100 were refused", refused)
		}
		testkit.Equal(t, "ramping up", s.shown().Circuit.RampingUp, true)

		time.Sleep(10 * time.Second)
		testkit.Repeat(t.Context(), s.Pipeline, 100, testkit.Succeed)
		testkit.Equal(t, "ramping up", s.shown().Circuit.RampingUp, false)
		s.setting("breaker", "ramp_up", "19s")
		s.decided("breaker", "rejected", refused)
	})
}

func TestAShadowBreakerStaysOpenAndRefusesNothing(t *testing.T) {
	serve(t, "breaker: {}, shadow_breaker: {consecutive_failures: 2}", func(t *testing.T, s *service) {
		testkit.Repeat(t.Context(), s.Pipeline, 2, testkit.Fail)
		s.reload("breaker: {}, shadow_breaker: {consecutive_failures: 3}")
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed))

		s.level("shadow_breaker", "state", "open", 1)
		s.level("breaker", "state", "closed", 1)
		testkit.Equal(t, "status", s.shown().Status, "healthy")
		s.setting("shadow_breaker", "consecutive_failures", "3")
		s.decided("shadow_breaker", "opened", 1)
		s.decided("shadow_breaker", "would_reject", 1)
	})
}

func TestAbandonedWorkKeepsItsSlot(t *testing.T) {
	serve(t, "bulkhead: {max_concurrent: 2}, timeout: {attempt: 1s}", func(t *testing.T, s *service) {
		release := make(chan int)
		_, err := pipeline.Abandon(t.Context(), s.Pipeline, func(context.Context) (int, error) { return <-release, nil }, nil)
		testkit.Is(t, err, timeout.ErrExceeded)
		s.reload("bulkhead: {max_concurrent: 1}, timeout: {attempt: 2s}")
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed), bulkhead.ErrFull)
		s.level("bulkhead", "active", "", 1)

		close(release)
		synctest.Wait()
		s.level("bulkhead", "active", "", 0)
		s.decided("timeout", "exceeded", 1)
	})
}

func TestCoalescedCallersAreOneCall(t *testing.T) {
	serve(t, "bulkhead: {max_concurrent: 1}", func(t *testing.T, s *service) {
		group := coalesce.Group[int]{Pipeline: s.Pipeline}
		var callers sync.WaitGroup
		arrive := func() {
			for range 5 {
				callers.Go(func() {
					_, err := group.Get(t.Context(), "teapot", func(ctx context.Context) (int, error) {
						return 0, s.Do(ctx, testkit.After(time.Second, nil))
					})
					testkit.Is(t, err)
				})
			}
			synctest.Wait()
		}
		arrive()
		s.reload("bulkhead: {max_concurrent: 2}")
		arrive()
		callers.Wait()

		testkit.Equal(t, "calls", s.Count(pipeline.Success), 1)
		s.counted("coalesce", "joined", 9)
	})
}

func TestChaosFromAFileWaitsToBeAllowedAndStopsOnAReload(t *testing.T) {
	serve(t, "chaos: {error_rate: 1}", func(t *testing.T, s *service) {
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed))
		s.level("chaos", "allowed", "", 0)
		defer chaos.Allow()()
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed), chaos.ErrInjected)

		began := time.Now()
		s.reload("chaos: {latency_rate: 1, latency: 3s}")
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed))
		s.reload("chaos: {latency_rate: off, latency: 3s}")
		testkit.Is(t, s.Do(t.Context(), testkit.Succeed))
		testkit.Equal(t, "latency added", time.Since(began), 3*time.Second)

		s.level("chaos", "allowed", "", 1)
		s.setting("chaos", "latency", "3s")
		s.decided("chaos", "injected", 2)
	})
}
