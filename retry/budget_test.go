package retry_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// instant retries once, at once, so that no time passes for the budget.
func instant(b retry.Budget) *retry.Retry {
	return retry.New(retry.Config{MaxAttempts: 2, Budget: b, BackOff: func() backoff.BackOff { return new(backoff.ZeroBackOff) }})
}

func TestTheReserveEmptiesAndRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := instant(retry.Budget{Burst: 5, PerSecond: 2})
		p, log := testkit.Recorded(t, r)
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() { _ = p.Do(t.Context(), testkit.Fail) })
		}
		wg.Wait()
		testkit.Equal(t, "retries", log.Count("retry.retried"), 5)
		gaveUp(t, p.Do(t.Context(), testkit.Fail), retry.ReasonBudget, 1)

		time.Sleep(time.Second)
		testkit.Equal(t, "after a second", testkit.Level(t, r, "budget"), 2)
		time.Sleep(time.Hour)
		testkit.Equal(t, "after an hour", testkit.Level(t, r, "budget"), 5)
	})
}

func TestSuccessesEarnRetriesThatFade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := instant(retry.Budget{Burst: 1, Ratio: 0.1})
		p := testkit.Build(t, pipeline.New("dep").Use(r))
		time.Sleep(time.Hour) // a quiet spell does not water down what follows
		testkit.Repeat(t.Context(), p, 10_000, testkit.Succeed)
		testkit.Equal(t, "earned", testkit.Level(t, r, "budget"), 1+1000)
		time.Sleep(10 * time.Second)
		testkit.Equal(t, "after 10 s", testkit.Level(t, r, "budget"), 1+367)

		testkit.Repeat(t.Context(), p, 10_000, testkit.Succeed)
		time.Sleep(time.Hour) // nor does one keep old earnings alive
		testkit.Equal(t, "after an hour", testkit.Level(t, r, "budget"), 1)
	})
}

func TestTheBudgetGrowsWithTrafficToCoverABlip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testkit.Build(t, pipeline.New("dep").Use(retry.New(retry.Config{})))
		began := time.Now()
		dependency := func(context.Context) error {
			if at := time.Since(began); at >= 20*time.Second && at < 20*time.Second+300*ms {
				return testkit.ErrDown
			}
			return nil
		}
		var wg sync.WaitGroup
		for range 21_000 {
			wg.Go(func() { _ = p.Do(t.Context(), dependency) })
			time.Sleep(ms)
		}
		wg.Wait()
		// Those lost are the first few, whose three attempts all fall in the blip.
		if lost := p.Count(pipeline.Failure); lost > 60 {
			t.Errorf("lost %d of the blip's 300 calls", lost)
		}
	})
}

func TestNoBudgetLimitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, log := testkit.Recorded(t, retry.New(retry.Config{NoBudget: true, Delay: 1}))
		testkit.Repeat(t.Context(), p, 500, testkit.Fail)
		testkit.Equal(t, "retries", log.Count("retry.retried"), 1000)
	})
}

func TestTheBudgetCarriesOverAnUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := instant(retry.Budget{Burst: 5})
		p, _ := testkit.Recorded(t, r)
		testkit.Repeat(t.Context(), p, 5, testkit.Fail)
		testkit.Is(t, p.Update(pipeline.New("dep").Use(instant(retry.Budget{Burst: 5, Ratio: 0.2}))))
		gaveUp(t, p.Do(t.Context(), testkit.Fail), retry.ReasonBudget, 1)
		testkit.Equal(t, "the new ratio", r.Config().Budget.Ratio, 0.2)
	})
}
