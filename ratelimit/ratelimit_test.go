package ratelimit_test

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func comeBackIn(t *testing.T, err error, want time.Duration) {
	t.Helper()
	testkit.Is(t, err, ratelimit.ErrLimited, pipeline.ErrRejected)
	got, _ := pipeline.RetryDelay(err)
	testkit.Equal(t, "when to come back", got, want)
}

func reload(t *testing.T, p *pipeline.Pipeline, c ratelimit.Config) {
	t.Helper()
	testkit.Is(t, p.Update(pipeline.New("dep").Use(ratelimit.New(c))))
}

func TestBeyondTheBurstACallIsRefusedAtOnceWithWhenToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, ratelimit.New(ratelimit.Config{PerSecond: 10, Burst: 3}))
		began := time.Now()
		testkit.Repeat(t.Context(), p, 3, testkit.Succeed)
		err := p.Do(t.Context(), testkit.Fail)
		comeBackIn(t, err, 100*time.Millisecond)
		testkit.IsNot(t, err, testkit.ErrDown)
		testkit.Equal(t, "text", err.Error(), "dep: rate limit reached; next token in 100ms")
		testkit.Equal(t, "type", pipeline.ErrorType(err), "rate_limited")
		testkit.Equal(t, "time taken", time.Since(began), 0)
		testkit.Equal(t, "admitted", r.Count("ratelimit.admitted"), 3)
		testkit.Equal(t, "reason", r.Figure("ratelimit.rejected", "reason"), "rate")
	})
}

func TestACallThatComesBackWhenToldGetsIn(t *testing.T) {
	for _, perSecond := range []float64{0.001, 1.0 / 3, 3, 7, 999.9, 1e6} {
		synctest.Test(t, func(t *testing.T) {
			p, _ := testkit.Recorded(t, ratelimit.New(ratelimit.Config{PerSecond: perSecond, Burst: 1}))
			for range 100 {
				testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
				wait, told := pipeline.RetryDelay(p.Do(t.Context(), testkit.Succeed))
				testkit.Equal(t, "told", told, true)
				time.Sleep(wait)
			}
		})
	}
}

func TestEachRetryTakesAToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, retry.New(retry.Config{MaxAttempts: 5}), ratelimit.New(ratelimit.Config{PerSecond: 0.1, Burst: 2}))
		runs := 0
		err := p.Do(t.Context(), func(context.Context) error { runs++; return testkit.ErrDown })
		testkit.Equal(t, "attempts", runs, 2)
		testkit.Is(t, err, ratelimit.ErrLimited, testkit.ErrDown)
		testkit.IsNot(t, err, pipeline.ErrRejected)
	})
}

func TestRefusalsNeverCountAgainstTheCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{ConsecutiveFailures: 1})
		p, r := testkit.Recorded(t, b, retry.New(retry.Config{}), ratelimit.New(ratelimit.Config{PerSecond: 1}))
		testkit.Repeat(t.Context(), p, 1000, testkit.Succeed)
		testkit.Equal(t, "refused", r.Count("ratelimit.rejected"), 999)
		testkit.Equal(t, "state", b.State(), breaker.Closed)
	})
}

func TestItIsIdleOnlyWithAFullBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ratelimit.New(ratelimit.Config{PerSecond: 1, Burst: 5})
		p, _ := testkit.Recorded(t, l)
		testkit.Equal(t, "new", p.Idle(), true)
		testkit.Repeat(t.Context(), p, 2, testkit.Succeed)
		testkit.Equal(t, "tokens", testkit.Level(t, l, "tokens"), 3)
		time.Sleep(1999 * time.Millisecond)
		testkit.Equal(t, "nearly full", p.Idle(), false)
		time.Sleep(time.Millisecond)
		testkit.Equal(t, "full", p.Idle(), true)
	})
}

func TestAReloadHandsOutNoFreshBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, ratelimit.New(ratelimit.Config{PerSecond: 1, Burst: 5}))
		testkit.Repeat(t.Context(), p, 5, testkit.Succeed)
		reload(t, p, ratelimit.Config{PerSecond: 4, Burst: 50})
		comeBackIn(t, p.Do(t.Context(), testkit.Succeed), 250*time.Millisecond)

		time.Sleep(time.Hour)
		reload(t, p, ratelimit.Config{PerSecond: 1})
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		comeBackIn(t, p.Do(t.Context(), testkit.Succeed), time.Second)
	})
}

func TestCallersOnManyThreadsStayWithinTheRate(t *testing.T) {
	const perSecond, burst = 10_000, 10
	p := testkit.Build(t, pipeline.New("dep").Use(ratelimit.New(ratelimit.Config{PerSecond: perSecond, Burst: burst, MaxWait: 200 * time.Microsecond})))
	began := time.Now()
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { testkit.Repeat(t.Context(), p, 5000, testkit.Succeed) })
	}
	callers.Wait()
	if got, most := p.Count(pipeline.Success), perSecond*time.Since(began).Seconds()+burst; float64(got) > most {
		t.Errorf("%d calls got in, want at most %.0f", got, most)
	}
}

func TestTheDefaultBurstIsOneSecondsWorth(t *testing.T) {
	for perSecond, want := range map[float64]int{0.01: 1, 2.5: 3, 100: 100, math.MaxFloat64: math.MaxInt32} {
		testkit.Equal(t, "burst", ratelimit.New(ratelimit.Config{PerSecond: perSecond}).Config().Burst, want)
	}
}

func TestExtremeRatesDoNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, _ := testkit.Recorded(t, ratelimit.New(ratelimit.Config{PerSecond: 1e-300, MaxWait: time.Hour}))
		testkit.Is(t, slow.Do(t.Context(), testkit.Succeed))
		if wait, _ := pipeline.RetryDelay(slow.Do(t.Context(), testkit.Succeed)); wait < 10_000*time.Hour {
			t.Errorf("told to come back in %v", wait)
		}
		fast, _ := testkit.Recorded(t, ratelimit.New(ratelimit.Config{PerSecond: math.MaxFloat64, MaxWait: math.MaxInt64}))
		testkit.Repeat(t.Context(), fast, 100, testkit.Succeed)
		testkit.Equal(t, "admitted", fast.Count(pipeline.Success), 100)
	})
}

func TestBuildNamesEveryMistake(t *testing.T) {
	for want, c := range map[string]ratelimit.Config{
		"PerSecond":               {},
		"PerSecond Burst MaxWait": {PerSecond: math.NaN(), Burst: -1, MaxWait: -1},
		"PerSecond Burst":         {PerSecond: math.Inf(1), Burst: math.MinInt},
	} {
		testkit.Equal(t, "fields", testkit.MistakenFields(t, ratelimit.New(c)), want)
	}
}

func TestAnAdmittedCallAllocatesNothing(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep").Use(ratelimit.New(ratelimit.Config{PerSecond: 1e9})))
	testkit.Equal(t, "allocations", testkit.Allocs(func() { _ = p.Do(t.Context(), testkit.Succeed) }), 0)
}
