package hedge_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	ms    = time.Millisecond
	delay = 100 * ms
)

func fixed() *hedge.Hedge { return hedge.New(hedge.Config{Delay: delay}) }

type step = func(context.Context) error

// A script gives each attempt a step, and its number from 1 as its value.
type script struct {
	steps   []step
	started atomic.Int64
}

func attempts(steps ...step) *script { return &script{steps: steps} }

func (s *script) run(ctx context.Context) (int, error) {
	n := int(s.started.Add(1))
	return n, s.steps[min(n, len(s.steps))-1](ctx)
}

// get runs the script, and checks how many attempts and how long that takes.
func (s *script) get(t *testing.T, p *pipeline.Pipeline, started int64, took time.Duration, options ...hedge.Option[int]) (int, error) {
	t.Helper()
	began := time.Now()
	v, err := hedge.Get(t.Context(), p, s.run, options...)
	synctest.Wait()
	testkit.Equal(t, "attempts", s.started.Load(), started)
	testkit.Equal(t, "time taken", time.Since(began), took)
	return v, err
}

func takes(d time.Duration) step { return testkit.After(d, nil) }

func ignoresContextFor(d time.Duration) step {
	return func(context.Context) error { time.Sleep(d); return nil }
}

func TestAQuickCallIsNotHedged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, fixed())
		_, err := attempts(takes(delay-1)).get(t, p, 1, delay-1)
		testkit.Is(t, err)
		testkit.Equal(t, "decisions", len(r.Decisions()), 0)
	})
}

func TestTheFirstSuccessWinsAndTheLoserIsCancelled(t *testing.T) {
	for winner, s := range map[int]struct {
		*script
		took      time.Duration
		decisions []string
	}{
		1: {attempts(takes(150*ms), testkit.Hang), 150 * ms, []string{"hedge.launched"}},
		2: {attempts(testkit.Hang, takes(10*ms)), 110 * ms, []string{"hedge.launched", "hedge.won"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, r := testkit.Recorded(t, fixed(), bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
			v, err := s.get(t, p, 2, s.took)
			testkit.Is(t, err)
			testkit.Equal(t, "winner", v, winner)
			testkit.Equal(t, "the loser has ended", p.Idle(), true)
			if got := r.Decisions()[1:]; !slices.Equal(got, s.decisions) {
				t.Errorf("got %v, want %v", got, s.decisions)
			}
		})
	}
}

func TestAFailureDoesNotWin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed())
		v, err := attempts(takes(time.Second), testkit.Fail).get(t, p, 2, time.Second)
		testkit.Is(t, err)
		testkit.Equal(t, "winner", v, 1)
	})
}

func TestAnExpectedErrorWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed())
		_, err := attempts(testkit.Hang, testkit.After(ms, pipeline.Expected(testkit.ErrDown))).get(t, p, 2, delay+ms)
		testkit.Is(t, err, testkit.ErrDown)
	})
}

func TestAnEarlyFailureIsLeftToRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed())
		_, err := attempts(testkit.Fail).get(t, p, 1, 0)
		testkit.Is(t, err, testkit.ErrDown)

		p, _ = testkit.Recorded(t, fixed(), retry.New(retry.Config{Delay: time.Second, NoJitter: true}))
		v, err := attempts(testkit.Fail, testkit.Hang, testkit.Succeed).get(t, p, 3, time.Second+delay)
		testkit.Is(t, err)
		testkit.Equal(t, "winner", v, 3)
	})
}

func TestFurtherHedgesFollowOneDelayApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, hedge.New(hedge.Config{Delay: delay, MaxAttempts: 3}))
		v, _ := attempts(testkit.Hang, testkit.Hang, takes(time.Second)).get(t, p, 3, 2*delay+time.Second)
		testkit.Equal(t, "winner", v, 3)
	})
}

func TestDoAndGetNeverHedge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed())
		s := attempts(takes(time.Minute))
		_, _ = pipeline.Get(t.Context(), p, s.run)
		_ = p.Do(t.Context(), func(ctx context.Context) error { _, err := s.run(ctx); return err })
		testkit.Equal(t, "attempts for two calls", s.started.Load(), 2)
	})
}

func TestWithoutThePolicyGetMakesOneAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t)
		_, err := attempts(takes(time.Minute)).get(t, p, 1, time.Minute)
		testkit.Is(t, err)
	})
}

func TestAProbeIsNeverHedged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, fixed(), breaker.New(breaker.Config{ConsecutiveFailures: 1}))
		testkit.Repeat(t.Context(), p, 1, testkit.Fail)
		time.Sleep(time.Minute)
		_, err := attempts(takes(time.Second)).get(t, p, 1, time.Second)
		testkit.Is(t, err)
		testkit.Equal(t, "reason", r.Figure("hedge.declined", "reason"), "circuit")
	})
}

func TestNoHedgeStartsOnceTheCircuitIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{})
		p, _ := testkit.Recorded(t, fixed(), b)
		time.AfterFunc(delay/2, b.ForceOpen)
		_, err := attempts(takes(time.Second)).get(t, p, 1, time.Second)
		testkit.Is(t, err)
	})
}

func TestNoHedgeStartsAfterTheTotalTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, fixed(), timeout.Total(delay/2))
		_, _ = attempts(ignoresContextFor(time.Second)).get(t, p, 1, time.Second)
		testkit.Equal(t, "reason", r.Figure("hedge.declined", "reason"), "deadline")
	})
}

func TestAHedgeWithNoTokenLeavesTheFirstAttemptToWin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, fixed(), ratelimit.New(ratelimit.Config{PerSecond: 1}))
		_, err := attempts(takes(time.Second)).get(t, p, 1, time.Second)
		testkit.Is(t, err)
		testkit.Equal(t, "refused", r.Count("ratelimit.rejected"), 1)
	})
}

func TestAPanicInEitherAttemptReachesTheCaller(t *testing.T) {
	boom := func(context.Context) error { panic("boom") }
	for _, s := range []*script{attempts(boom), attempts(testkit.Hang, boom)} {
		synctest.Test(t, func(t *testing.T) {
			p, _ := testkit.Recorded(t, fixed(), bulkhead.New(bulkhead.Config{}))
			testkit.Equal(t, "panic", testkit.Panics(func() { _, _ = hedge.Get(t.Context(), p, s.run) }), "boom")
			synctest.Wait()
			testkit.Equal(t, "the slot is free", p.Idle(), true)
			testkit.Equal(t, "failures", p.Count(pipeline.Failure), 1)
		})
	}
}

func TestGoexitInAnAttemptEndsTheCallersGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed())
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = hedge.Get(t.Context(), p, attempts(testkit.Hang, func(context.Context) error { runtime.Goexit(); return nil }).run)
			t.Error("Get returned")
		}()
		<-ended
	})
}

func TestTheCallersCancellationEndsEveryAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed())
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := hedge.Get(ctx, p, attempts(testkit.Hang).run)
		testkit.Is(t, err, context.Canceled)
		testkit.Equal(t, "cancelled", p.Count(pipeline.Cancelled), 1)
	})
}

func TestBuildNamesEveryMistake(t *testing.T) {
	for want, c := range map[string]hedge.Config{
		"Delay Quantile MaxAttempts": {Delay: -1, Quantile: 95, MaxAttempts: 1},
		"Quantile MaxAttempts":       {Quantile: 1, MaxAttempts: 101},
		"Quantile Budget.Burst Budget.Ratio Budget.PerSecond": {
			Quantile: math.NaN(), Budget: hedge.Budget{Burst: -1, Ratio: 10, PerSecond: math.Inf(1)},
		},
	} {
		testkit.Equal(t, "fields", testkit.MistakenFields(t, hedge.New(c)), want)
	}
}
