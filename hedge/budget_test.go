package hedge_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func TestWithAnEmptyBudgetASlowFirstAttemptWinsEvenAfterAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hedge.New(hedge.Config{Delay: delay, Budget: hedge.Budget{Burst: 1}})
		p, r := testkit.Recorded(t, h)
		_, _ = attempts(takes(time.Second)).get(t, p, 2, time.Second)
		testkit.Equal(t, "budget", testkit.Level(t, h, "budget"), 0)
		testkit.Is(t, p.Update(pipeline.New("dep").Use(hedge.New(hedge.Config{Delay: delay / 2, Budget: hedge.Budget{Burst: 1}}))))

		v, err := attempts(takes(time.Second)).get(t, p, 1, time.Second)
		testkit.Is(t, err)
		testkit.Equal(t, "winner", v, 1)
		testkit.Equal(t, "reason", r.Figure("hedge.declined", "reason"), "budget")
		testkit.Equal(t, "delay", h.Config().Delay, delay/2)
	})
}

func TestHedgesAreAboutATenthOfCallsAtAnyTraffic(t *testing.T) {
	for _, perSecond := range []float64{0.005, 0.05, 0.5, 5, 50, 2000} {
		synctest.Test(t, func(t *testing.T) {
			p, r := testkit.Recorded(t, fixed())
			traffic := simulate.NewTraffic(1)
			tally := traffic.Offer(perSecond, time.Duration(2000/perSecond*float64(time.Second)), func() error {
				_, err := hedge.Get(t.Context(), p, attempts(takes(time.Second)).run)
				return err
			})
			traffic.Wait()
			if share := float64(r.Count("hedge.launched")) / float64(tally.Calls()); share < 0.09 || share > 0.105 {
				t.Errorf("at %v a second, %.1f%% of calls were hedged", perSecond, 100*share)
			}
		})
	}
}

func TestCallsThatCannotBeHedgedEarnNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := fixed()
		p, _ := testkit.Recorded(t, h)
		testkit.Repeat(t.Context(), p, 1000, testkit.Succeed)
		testkit.Equal(t, "budget", testkit.Level(t, h, "budget"), 5)
	})
}

func TestATurnToSlownessFindsLittleSavedUp(t *testing.T) {
	for _, perSecond := range []float64{1, 100, 1000} {
		synctest.Test(t, func(t *testing.T) {
			p, r := testkit.Recorded(t, hedge.New(hedge.Config{Delay: 20 * time.Millisecond}))
			traffic := simulate.NewTraffic(1)
			offer := func(latency time.Duration) *simulate.Tally {
				return traffic.Offer(perSecond, time.Duration(1000/perSecond*float64(time.Second)), func() error {
					_, err := hedge.Get(t.Context(), p, attempts(takes(latency)).run)
					return err
				})
			}
			offer(10 * time.Millisecond)
			slow := offer(time.Second)
			traffic.Wait()
			if share := float64(r.Count("hedge.launched")) / float64(slow.Calls()); share >= 0.15 {
				t.Errorf("at %v a second, load rose by %.1f%%", perSecond, 100*share)
			}
		})
	}
}

func TestACrowdPaysForItsOwnHedgesHoweverLongTheDelay(t *testing.T) {
	for _, wait := range []time.Duration{time.Millisecond, time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			p, r := testkit.Recorded(t, hedge.New(hedge.Config{Delay: wait}))
			var crowd sync.WaitGroup
			for range 1000 {
				crowd.Go(func() { _, _ = hedge.Get(t.Context(), p, attempts(takes(2*wait)).run) })
			}
			crowd.Wait()
			if n := r.Count("hedge.launched"); n < 85 || n > 105 {
				t.Errorf("with a delay of %v, %d calls in 1,000 were hedged", wait, n)
			}
		})
	}
}
