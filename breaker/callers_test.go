package breaker_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestCancellingHealthyCallsOpensNothing(t *testing.T) {
	with(t, touchy, func(r rig) {
		for range 100 {
			r.hangUpAfter(500 * time.Millisecond)
		}
		r.is(breaker.Closed)
	}, timeout.Attempt(10*time.Second))
}

func TestImpatientCallersOpenNothing(t *testing.T) {
	with(t, touchy, func(r rig) {
		var wg sync.WaitGroup
		for i := range 1000 {
			patience := time.Minute
			if i%5 == 0 {
				patience = time.Millisecond
			}
			wg.Go(func() { _ = r.within(patience, testkit.After(20*time.Millisecond, nil)) })
			time.Sleep(10 * time.Millisecond)
		}
		wg.Wait()
		testkit.Equal(r, "openings", r.log.Count("breaker.opened"), 0)
	})
}

func TestFailuresBetweenCancellationsOpenIt(t *testing.T) {
	for n, config := range map[int]breaker.Config{5: {ConsecutiveFailures: 5}, 20: {FailureRate: 1}} {
		with(t, config, func(r rig) {
			for range n {
				r.is(breaker.Closed)
				r.hangUpAfter(time.Millisecond)
				r.fail(1)
			}
			r.is(breaker.Open)
		})
	}
}

func TestAHungDependencyOpensItAfterASecondOfDeadlines(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.succeed(200)
		for range 10 { // the clock starts when the first one ends
			testkit.Is(r, r.within(100*time.Millisecond, testkit.Hang), context.DeadlineExceeded)
			r.is(breaker.Closed)
		}
		_ = r.within(100*time.Millisecond, testkit.Hang)
		r.is(breaker.Open)

		time.Sleep(5 * time.Second)
		_ = r.within(100*time.Millisecond, testkit.Hang)
		r.is(breaker.Open) // a probe that hangs has failed
	}, timeout.Attempt(10*time.Second))
}

func TestAnySuccessStopsThatClock(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.succeed(200)
		for range 10 {
			_ = r.within(2*time.Second, testkit.Hang)
			r.succeed(1)
		}
		r.is(breaker.Closed)
	})
}

func TestCallersWhoHangUpLateOpenItOnlyIfATimeoutShowsIt(t *testing.T) {
	hangUp := func(want breaker.State) func(rig) {
		return func(r rig) {
			r.hangUpAfter(2 * time.Second)
			r.is(breaker.Closed)
			r.hangUpAfter(2 * time.Second)
			r.is(want)
		}
	}
	with(t, touchy, hangUp(breaker.Open), timeout.Attempt(10*time.Second))
	with(t, touchy, hangUp(breaker.Open), timeout.Total(10*time.Second))
	with(t, touchy, hangUp(breaker.Closed))
}

func TestACallCutShortCountsAsItsLastFinishedAttempt(t *testing.T) {
	with(t, touchy, func(r rig) {
		first := failOnce()
		_ = r.within(500*time.Millisecond, func(ctx context.Context) error {
			if err := first(ctx); err != nil {
				return err
			}
			return testkit.Hang(ctx)
		})
		r.is(breaker.Open)
	}, retry.New(retry.Config{}))
}

func TestADeadlineFromAnEarlierPeriodDoesNotStartTheHungClock(t *testing.T) {
	with(t, touchy, func(r rig) {
		go func() { _ = r.within(time.Second, testkit.Hang) }()
		synctest.Wait()
		r.b.Reset()
		time.Sleep(3 * time.Second)
		_ = r.within(time.Millisecond, testkit.Hang)
		r.is(breaker.Closed)
	})
}
