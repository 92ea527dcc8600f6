package retry_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func adaptivePipeline(t *testing.T, burst int) *pipeline.Pipeline {
	t.Helper()
	config := retry.Config{Adaptive: true, Budget: retry.Budget{Burst: burst, Ratio: 0.01, PerSecond: 0.01}}
	return testkit.Build(t, pipeline.New("dep").Use(retry.New(config), timeout.Attempt(10*time.Second)))
}

// crowd starts calls every so often, and counts their attempts and their errors.
// Each call's first attempt is first, and the others are later.
func crowd(t *testing.T, p *pipeline.Pipeline, calls int, every time.Duration, first, later func(context.Context) error) (attempts, failed int64) {
	var made, lost atomic.Int64
	var all sync.WaitGroup
	for range calls {
		all.Go(func() {
			next := first
			if p.Do(t.Context(), func(ctx context.Context) error {
				made.Add(1)
				defer func() { next = later }()
				return next(ctx)
			}) != nil {
				lost.Add(1)
			}
		})
		time.Sleep(every)
	}
	all.Wait()
	return made.Load(), lost.Load()
}

var comeBack = testkit.After(0, pipeline.RetryAfter(testkit.ErrDown, time.Second))

func TestRetriesThatSucceedAreNotLostToTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, failed := crowd(t, adaptivePipeline(t, 20), 500, 20*time.Millisecond, testkit.Fail, testkit.Succeed)
		testkit.Equal(t, "failed", failed, 0)
		_, failed = crowd(t, adaptivePipeline(t, 1), 500, 0, comeBack, testkit.Succeed)
		testkit.Equal(t, "failed, of those invited at once", failed, 0)
	})
}

func TestRetriesThatNeverSucceedAreMostlySkippedUntilTheyDo(t *testing.T) {
	for name, fault := range map[string]func(context.Context) error{"failures": testkit.Fail, "invitations": comeBack, "timeouts": testkit.Hang} {
		testkit.Virtually(t, name, func(t *testing.T) {
			p := adaptivePipeline(t, 10_000)
			if attempts, _ := crowd(t, p, 1000, 20*time.Millisecond, fault, fault); attempts > 1150 {
				t.Errorf("1000 calls made %d attempts", attempts)
			}
			reasons := map[retry.Reason]bool{}
			for range 2 {
				if gaveUp, ok := errors.AsType[*retry.ExhaustedError](p.Do(t.Context(), fault)); ok {
					reasons[gaveUp.Reason] = true
				}
			}
			testkit.Equal(t, "says why", reasons[retry.ReasonFutile], true)

			if _, failed := crowd(t, p, 1000, 20*time.Millisecond, fault, testkit.Succeed); failed > 100 {
				t.Errorf("once retries work, %d of 1000 calls fail", failed)
			}
		})
	}
}

func TestARetryAfterATimeoutIsChargedHoweverWellSuchRetriesFare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := adaptivePipeline(t, 1000)
		r, _ := pipeline.Find[*retry.Retry](p)
		crowd(t, p, 100, 300*time.Millisecond, testkit.Hang, testkit.Succeed)
		crowd(t, p, 200, 0, testkit.Hang, testkit.Succeed) // all are begun before any succeeds

		before := testkit.Level(t, r, "budget")
		crowd(t, p, 5, 0, testkit.After(0, context.DeadlineExceeded), testkit.Succeed)
		if spent := before - testkit.Level(t, r, "budget"); spent < 4 { // a part of one is earned meanwhile
			t.Errorf("five retries cost %d", spent)
		}
	})
}
