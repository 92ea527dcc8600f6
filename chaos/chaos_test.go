package chaos_test

import (
	"context"
	"io"
	"math"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func mustNotRun(t *testing.T) func(context.Context) error {
	return func(context.Context) error { t.Error("the function ran"); return nil }
}

// failures returns which of n allowed calls failed.
func failures(t *testing.T, p *pipeline.Pipeline, n int) (failed []int) {
	for i := range n {
		if p.Do(chaos.AllowContext(t.Context()), testkit.Succeed) != nil {
			failed = append(failed, i)
		}
	}
	return failed
}

func TestNoSettingOrReloadInjectsAnythingUntilTheProgramAllowsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		p, r := testkit.Recorded(t, chaos.New(chaos.Config{ErrorRate: 1, LatencyRate: 1}))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		testkit.Is(t, p.Update(pipeline.New("dep").Use(chaos.New(chaos.Config{HangRate: 1}))))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		testkit.Equal(t, "time taken", time.Since(began), 0)
		testkit.Equal(t, "decisions", len(r.Decisions()), 0)
	})
}

func TestAllowHoldsUntilEveryPermitIsRevoked(t *testing.T) {
	x := chaos.New(chaos.Config{ErrorRate: 1})
	p, _ := testkit.Recorded(t, x)
	first, second := chaos.Allow(), chaos.Allow()
	testkit.Equal(t, "level", testkit.Level(t, x, "allowed"), 1)
	first()
	first()
	testkit.Is(t, p.Do(t.Context(), mustNotRun(t)), chaos.ErrInjected)
	second()
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	testkit.Equal(t, "level", testkit.Level(t, x, "allowed"), 0)
}

func TestAllowContextSparesOtherCalls(t *testing.T) {
	p, _ := testkit.Recorded(t, chaos.New(chaos.Config{ErrorRate: 1}))
	err := p.Do(chaos.AllowContext(t.Context()), mustNotRun(t))
	testkit.Is(t, err, chaos.ErrInjected)
	testkit.Equal(t, "type", pipeline.ErrorType(err), "chaos")
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
}

func TestAnInjectedErrorIsRetriedAndOpensTheCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{ConsecutiveFailures: 1})
		p, r := testkit.Recorded(t, b, retry.New(retry.Config{}), chaos.New(chaos.Config{ErrorRate: 1}))
		err := p.Do(chaos.AllowContext(t.Context()), mustNotRun(t))
		testkit.Is(t, err, chaos.ErrInjected, retry.ErrExhausted)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "faults", r.Count("chaos.injected"), 3)
		testkit.Equal(t, "state", b.State(), breaker.Open)
	})
}

func TestAChosenErrorKeepsItsMarks(t *testing.T) {
	p, r := testkit.Recorded(t, retry.New(retry.Config{}), chaos.New(chaos.Config{ErrorRate: 1, Err: pipeline.NoRetry(io.EOF)}))
	err := p.Do(chaos.AllowContext(t.Context()), mustNotRun(t))
	testkit.Is(t, err, chaos.ErrInjected, io.EOF)
	testkit.Equal(t, "text", err.Error(), "fault injected by chaos: EOF")
	testkit.Equal(t, "retries", r.Count("retry.retried"), 0)
}

func TestLatencyAndHangsArePartOfTheAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		config  chaos.Config
		timeout time.Duration
		took    time.Duration
		want    error
	}{
		"latency, then the function":    {chaos.Config{LatencyRate: 1}, time.Hour, time.Second, testkit.ErrDown},
		"latency, then an error":        {chaos.Config{LatencyRate: 1, ErrorRate: 1}, time.Hour, time.Second, chaos.ErrInjected},
		"latency beyond the timeout":    {chaos.Config{LatencyRate: 1, Latency: time.Hour}, time.Minute, time.Minute, timeout.ErrExceeded},
		"a hang until the timeout":      {chaos.Config{HangRate: 1}, time.Minute, time.Minute, timeout.ErrExceeded},
		"a hang that nothing else ends": {chaos.Config{HangRate: 1}, time.Hour, 5 * time.Minute, chaos.ErrInjected},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, _ := testkit.Recorded(t, timeout.Attempt(c.timeout), chaos.New(c.config))
				began := time.Now()
				testkit.Is(t, p.Do(chaos.AllowContext(t.Context()), testkit.Fail), c.want)
				testkit.Equal(t, "time taken", time.Since(began), c.took)
			})
		})
	}
}

func TestFaultsComeAtTheirRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls = 10_000
		p, r := testkit.Recorded(t, chaos.New(chaos.Config{ErrorRate: 0.1, HangRate: 0.2, LatencyRate: 0.4, Seed: 7}))
		failed := failures(t, p, calls)
		got := map[string]float64{"failed": float64(len(failed))}
		for _, e := range r.Events(pipeline.Decided) {
			got[e.Figures[0].Value.String()]++
		}
		for fault, want := range map[string]float64{"error": 0.1, "hang": 0.2, "latency": 0.4, "failed": 0.3} {
			if share := got[fault] / calls; math.Abs(share-want) > 0.015 {
				t.Errorf("%s: got %v, want %v", fault, share, want)
			}
		}
	})
}

func TestTheReportedSeedReplaysARun(t *testing.T) {
	first, r := testkit.Recorded(t, chaos.New(chaos.Config{ErrorRate: 0.5}))
	want := failures(t, first, 200)
	seed, err := strconv.Atoi(r.Figure("chaos.injected", "seed"))
	testkit.Is(t, err)
	for seed, same := range map[int]bool{seed: true, seed + 1: false} {
		again, _ := testkit.Recorded(t, chaos.New(chaos.Config{ErrorRate: 0.5, Seed: seed}))
		testkit.Equal(t, "the same faults", slices.Equal(failures(t, again, 200), want), same)
	}
}

func TestAReloadRestartsTheSequenceOnlyForANewSeed(t *testing.T) {
	seeded := func(seed int) *pipeline.Builder {
		return pipeline.New("dep").Use(chaos.New(chaos.Config{ErrorRate: 0.5, Seed: seed}))
	}
	steady, reloaded := testkit.Build(t, seeded(1)), testkit.Build(t, seeded(2))
	for range 2 {
		testkit.Is(t, reloaded.Update(seeded(1)))
		testkit.Equal(t, "the same faults", slices.Equal(failures(t, steady, 100), failures(t, reloaded, 100)), true)
	}
}

func TestUnsettingARateAloneStopsItsFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := chaos.Config{LatencyRate: 1, Latency: time.Minute, HangRate: 1, MaxHang: time.Minute}
		p, r := testkit.Recorded(t, chaos.New(c))
		c.LatencyRate, c.HangRate = 0, 0
		testkit.Is(t, p.Update(pipeline.New("dep").Use(chaos.New(c)).Observe(r)))
		testkit.Is(t, p.Do(chaos.AllowContext(t.Context()), testkit.Succeed))
		testkit.Equal(t, "faults", r.Count("chaos.injected"), 0)
	})
}

func TestBuildNamesEveryMistake(t *testing.T) {
	for want, c := range map[string]chaos.Config{
		"ErrorRate HangRate LatencyRate": {ErrorRate: 10, HangRate: math.NaN(), LatencyRate: -1},
		"HangRate":                       {ErrorRate: 0.6, HangRate: 0.5},
		"Latency MaxHang Seed":           {Latency: -1, MaxHang: -1, Seed: -1},
		"Err":                            {Err: io.EOF},
	} {
		testkit.Equal(t, "fields", testkit.MistakenFields(t, chaos.New(c)), want)
	}
}

func TestACallWithNoFaultAllocatesNothing(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep").Use(chaos.New(chaos.Config{})))
	for _, ctx := range []context.Context{t.Context(), chaos.AllowContext(t.Context())} {
		testkit.Equal(t, "allocations", testkit.Allocs(func() { _ = p.Do(ctx, testkit.Succeed) }), 0)
	}
}
