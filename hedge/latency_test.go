package hedge_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func repeat(t *testing.T, p *pipeline.Pipeline, n int, each step) {
	for range n {
		_, _ = hedge.Get(t.Context(), p, attempts(each).run)
	}
}

func delayIsNear(t *testing.T, h *hedge.Hedge, want time.Duration, within float64) {
	t.Helper()
	got, ok := h.Delay()
	if ratio := float64(got) / float64(want); !ok || ratio < 1-within || ratio > 1+within {
		t.Fatalf("the delay is %v, want about %v", got, want)
	}
}

func TestAQuantileAloneHedgesNothingUntilItIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hedge.New(hedge.Config{})
		p, r := testkit.Recorded(t, h)
		repeat(t, p, 19, takes(10*ms))
		_, known := h.Delay()
		testkit.Equal(t, "known after 19 calls", known, false)
		repeat(t, p, 100, takes(10*ms))
		delayIsNear(t, h, 10*ms, 0.07)
		testkit.Equal(t, "hedges at a steady latency", r.Count("hedge.launched"), 0)
	})
}

func TestBesideAQuantileDelayIsTheLeastWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hedge.New(hedge.Config{Delay: delay, Quantile: 0.9})
		p, _ := testkit.Recorded(t, h)
		delayIsNear(t, h, delay, 0)
		repeat(t, p, 100, takes(ms))
		delayIsNear(t, h, delay, 0)
		repeat(t, p, 100, takes(time.Second))
		delayIsNear(t, h, time.Second, 0.07)
	})
}

func TestHedgingDoesNotDragTheQuantileDown(t *testing.T) {
	for q, want := range map[float64]time.Duration{0.5: 69 * ms, 0.9: 230 * ms, 0.99: 460 * ms} {
		synctest.Test(t, func(t *testing.T) {
			h := hedge.New(hedge.Config{Quantile: q, Budget: hedge.Budget{Ratio: 1, PerSecond: 100}})
			p, r := testkit.Recorded(t, h)
			random := rand.New(rand.NewPCG(1, 1))
			for range 5000 { // the worst case: every hedge wins at once
				_, _ = hedge.Get(t.Context(), p, attempts(takes(time.Duration(random.ExpFloat64()*float64(100*ms))), testkit.Succeed).run)
			}
			delayIsNear(t, h, want, 0.15)
			if share := float64(r.Count("hedge.won")) / 5000; share < 0.6*(1-q) || share > 1.3*(1-q) {
				t.Errorf("at quantile %v, %.1f%% of calls were hedged", q, 100*share)
			}
		})
	}
}

func TestTheQuantileFollowsAChangeEitherWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hedge.New(hedge.Config{})
		p, _ := testkit.Recorded(t, h)
		repeat(t, p, 2000, takes(10*ms))
		repeat(t, p, 150, takes(time.Second))
		delayIsNear(t, h, time.Second, 0.07)
		repeat(t, p, 3000, takes(50*time.Microsecond)) // six halvings of the old weight
		delayIsNear(t, h, 50*time.Microsecond, 0.07)
	})
}

func TestQuickFailuresDoNotShortenTheDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hedge.New(hedge.Config{})
		p, _ := testkit.Recorded(t, h)
		repeat(t, p, 50, takes(10*ms))
		repeat(t, p, 2000, testkit.Fail)
		delayIsNear(t, h, 10*ms, 0.07)
	})
}

func TestLatencyOutsideTheHistogramFallsInItsEnds(t *testing.T) {
	for latency, want := range map[time.Duration]time.Duration{0: time.Microsecond, 100 * time.Hour: 73 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			h := hedge.New(hedge.Config{})
			p, _ := testkit.Recorded(t, h)
			repeat(t, p, 20, func(context.Context) error { time.Sleep(latency); return nil })
			delayIsNear(t, h, want, 0.1)
		})
	}
}

func TestAReloadKeepsTheRecordOfLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hedge.New(hedge.Config{Quantile: 0.9})
		p, _ := testkit.Recorded(t, h)
		repeat(t, p, 30, takes(time.Second))
		repeat(t, p, 70, takes(10*ms))
		delayIsNear(t, h, time.Second, 0.07)
		testkit.Is(t, p.Update(pipeline.New("dep").Use(hedge.New(hedge.Config{Quantile: 0.5}))))
		delayIsNear(t, h, 10*ms, 0.07)
	})
}
