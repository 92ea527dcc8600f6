package pipeline_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// inTurn gives each attempt the next function, and its number as its value.
func inTurn(fns ...func(context.Context) error) func(context.Context) (string, error) {
	var started atomic.Int32
	return func(ctx context.Context) (string, error) {
		n := started.Add(1)
		return fmt.Sprint(n), fns[n-1](ctx)
	}
}

func succeedDeafly(d time.Duration) func(context.Context) error {
	return func(context.Context) error { time.Sleep(d); return nil }
}

func TestTheFirstSuccessWinsAndTheLosersAreCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		room, circuit, racer := slots(1), opensAfter(1), newPacer(time.Second, 3)
		racer.won = func(winner int, elapsed time.Duration) { j.Add(fmt.Sprint(winner, "@", elapsed)) }
		p, record := testkit.Recorded(t, room, circuit, racer)
		testkit.Equal(t, "races", p.Races(), true)
		v, err := pipeline.Race(t.Context(), p, inTurn(testkit.Hang, testkit.After(1500*time.Millisecond, nil), testkit.Hang), j.Add)
		testkit.Is(t, err)
		testkit.Equal(t, "value", v, "2")
		synctest.Wait()
		j.want(t, "2@2.5s")
		wantActive(t, room, 0)
		testkit.Equal(t, "launched", record.Count("pacer.launched"), 2)
		testkit.Equal(t, "attempts", record.Events(pipeline.CallEnded)[0].Attempt, 3)
		for _, e := range record.Events(pipeline.AttemptEnded) {
			testkit.Equal(t, "was cancelled", e.Outcome == pipeline.Cancelled, e.Attempt != 2)
		}
		testkit.Equal(t, "state", circuit.State(), breaker.Closed)
		wantOutcomes(t, p, pipeline.Success)
	})
}

func TestALoserKeepsTheSlotUntilItEndsAndIsDiscardedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded journal
		room := slots(1)
		v, _ := pipeline.Race(t.Context(), build(t, room, newPacer(time.Second, 2)),
			inTurn(succeedDeafly(time.Minute), testkit.Succeed), discarded.Add)
		testkit.Equal(t, "value", v, "2")
		wantActive(t, room, 1)
		time.Sleep(time.Minute)
		wantActive(t, room, 0)
		discarded.want(t, "1")
	})
}

func TestWithoutARacerRaceIsGet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, caller := build(t, threeTries()), goroutine()
		testkit.Equal(t, "races", p.Races(), false)
		v, err := pipeline.Race(t.Context(), p, inTurn(testkit.Fail, func(context.Context) error {
			testkit.Equal(t, "goroutine", goroutine(), caller)
			return nil
		}), nil)
		testkit.Is(t, err)
		testkit.Equal(t, "value", v, "2")
	})
}

func TestEachRunnerHasItsOwnAttemptTimeoutAndARetryIsAWholeRace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, record := testkit.Recorded(t, threeTries(), newPacer(time.Second, 2), timeout.Attempt(2*time.Second))
		start := time.Now()
		_, err := pipeline.Race(t.Context(), p, valued(testkit.Hang), nil)
		testkit.Is(t, err, retry.ErrExhausted, timeout.ErrExceeded)
		testkit.Equal(t, "time", time.Since(start), 9300*time.Millisecond)
		testkit.Equal(t, "timeouts", record.Count("timeout.exceeded"), 6)
		for i, e := range record.Events(pipeline.AttemptStarted) {
			testkit.Equal(t, "attempt", e.Attempt, i+1)
		}
	})
}

func TestTheTotalTimeoutEndsEveryRunnerAndIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, record := testkit.Recorded(t, timeout.Total(5*time.Second), threeTries(), newPacer(time.Second, 3))
		start := time.Now()
		_, err := pipeline.Race(t.Context(), p, valued(testkit.Hang), nil)
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "time", time.Since(start), 5*time.Second)
		testkit.Equal(t, "timeouts", record.Count("timeout.exceeded"), 1)
	})
}

func TestAnErrorThatForbidsARetryStopsLaunchesAndOutranksOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		final := pipeline.NoRetry(errOther)
		v, err := pipeline.Race(t.Context(), build(t, threeTries(), newPacer(time.Second, 5)),
			inTurn(testkit.After(time.Minute, errDown), returning(final)), nil)
		wantSame(t, err, final)
		testkit.Equal(t, "value", v, "2")
	})
}

func TestARaceIsRejectedOnlyIfEveryRunnerWas(t *testing.T) {
	// The gate makes its first visitor wait, so that the second overtakes it.
	race := func(t *testing.T, second error) (int, error) {
		var visitors atomic.Int32
		p, record := testkit.Recorded(t, retry.New(retry.Config{MaxAttempts: 1}), newPacer(time.Second, 2),
			onEnter(pipeline.PlaceRateLimit, func(c *pipeline.Call) error {
				if visitors.Add(1) > 1 {
					return second
				}
				_ = c.Sleep(time.Minute)
				return errNo
			}))
		_, err := pipeline.Race(t.Context(), p, valued(testkit.Fail), nil)
		return record.Events(pipeline.CallEnded)[0].Attempt, err
	}
	synctest.Test(t, func(t *testing.T) {
		attempts, err := race(t, errNo)
		testkit.Is(t, err, pipeline.ErrRejected, errNo)
		testkit.IsNot(t, err, retry.ErrExhausted)
		testkit.Equal(t, "attempts", attempts, 0)

		attempts, err = race(t, nil)
		testkit.Is(t, err, errDown)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "attempts", attempts, 1)
	})
}

func TestAProbeIsNeverRaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, opensAfter(1), newPacer(time.Second, 3))
		_ = p.Do(t.Context(), testkit.Fail)
		time.Sleep(5 * time.Second)
		v, err := pipeline.Race(t.Context(), p, inTurn(testkit.After(3*time.Second, nil), testkit.Succeed), nil)
		testkit.Is(t, err)
		testkit.Equal(t, "value", v, "1")
	})
}

func TestAPanicInOneRunnerReachesTheCallerAndCancelsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := slots(1)
		testkit.Equal[any](t, "panic", testkit.Panics(func() {
			_, _ = pipeline.Race(context.Background(), build(t, room, newPacer(time.Second, 2)),
				inTurn(testkit.Hang, func(context.Context) error { panic("boom") }), nil)
		}), "boom")
		synctest.Wait()
		wantActive(t, room, 0)
	})
}

func TestRaceOpenKeepsOnlyTheWinnersContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, circuit, losers := slots(1), opensAfter(1), make(chan context.Context, 2)
		p := build(t, room, circuit, newPacer(time.Second, 2), timeout.Attempt(time.Minute))
		winner, done, err := pipeline.RaceOpen(t.Context(), p, func(ctx context.Context) (context.Context, error) {
			if pipeline.WatchdogOf(ctx).Attempt() == 1 {
				time.Sleep(10 * time.Second)
			}
			return ctx, nil
		}, func(ctx context.Context) { losers <- ctx })
		testkit.Is(t, err)
		time.Sleep(time.Hour)
		testkit.Equal(t, "losers", len(losers), 1)
		wantSame(t, (<-losers).Err(), context.Canceled)
		testkit.Is(t, winner.Err())
		wantActive(t, room, 1)

		done(errDown)
		wantSame(t, winner.Err(), context.Canceled)
		wantActive(t, room, 0)
		testkit.Equal(t, "state", circuit.State(), breaker.Open)
	})
}

func TestAHolderInsideTheRacerHoldsUntilDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		var visitors atomic.Int32
		connection := holder{&custom{
			name: "connection", place: pipeline.PlaceRateLimit,
			enter: func(c *pipeline.Call) error { *pipeline.Local[int32](c) = visitors.Add(1); return nil },
			exit:  func(c *pipeline.Call) { j.Add(fmt.Sprint(*pipeline.Local[int32](c))) },
		}}
		_, done, err := pipeline.RaceOpen(t.Context(), build(t, newPacer(time.Second, 2), connection),
			inTurn(succeedDeafly(time.Minute), testkit.Succeed), nil)
		testkit.Is(t, err)
		time.Sleep(time.Hour)
		j.want(t, "1")
		done(nil)
		j.want(t, "1 2")
	})
}

func TestARacerThatPanicsLeavesTheWinnerHoldingNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, racer := slots(1), lonePacer()
		racer.won = func(int, time.Duration) { panic("boom") }
		var winner context.Context
		testkit.Equal[any](t, "panic", testkit.Panics(func() {
			_, _, _ = pipeline.RaceOpen(t.Context(), build(t, room, racer),
				valued(func(ctx context.Context) error { winner = ctx; return nil }), nil)
		}), "boom")
		wantSame(t, winner.Err(), context.Canceled)
		wantActive(t, room, 0)
	})
}

func TestAFailedHedgeStillCountsWhenTheCallerThenCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen pipeline.Result
		began := time.Now()
		p := build(t, seenByBreaker(&seen), newPacer(time.Second, 2))
		_, err := pipeline.Race(cancelledIn(t, time.Minute), p, valued(func(ctx context.Context) error {
			if time.Since(began) == 0 {
				return testkit.Hang(ctx)
			}
			return errDown
		}), nil)
		testkit.Is(t, err, context.Canceled)
		testkit.Equal(t, "health", seen.Health, pipeline.Unhealthy)
	})
}
