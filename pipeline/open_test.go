package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// stream is a function whose result is its own context.
func stream(ctx context.Context) (context.Context, error) { return ctx, nil }

func mustOpen(ctx context.Context, t *testing.T, p *pipeline.Pipeline) (context.Context, func(error)) {
	t.Helper()
	inner, done, err := pipeline.Open(ctx, p, stream)
	testkit.Is(t, err)
	return inner, done
}

func TestOpenKeepsItsContextAndSlotUntilDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := slots(1)
		p := build(t, room, timeout.Attempt(time.Second), timeout.Total(2*time.Second))
		ctx, done := mustOpen(context.Background(), t, p)
		_, bounded := ctx.Deadline()
		testkit.Equal(t, "has a deadline", bounded, false)

		time.Sleep(time.Hour)
		testkit.Is(t, ctx.Err())
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), bulkhead.ErrFull)
		done(nil)
		wantSame(t, ctx.Err(), context.Canceled)
		wantActive(t, room, 0)
	})
}

func TestOnlyTheFirstDoneCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, circuit := slots(1), opensAfter(1)
		p := build(t, room, circuit)
		_, first := mustOpen(t.Context(), t, p)
		first(nil)
		ctx, second := mustOpen(t.Context(), t, p)
		first(errDown)
		testkit.Is(t, ctx.Err())
		wantActive(t, room, 1)
		testkit.Equal(t, "state", circuit.State(), breaker.Closed)
		for range 8 {
			go second(nil)
		}
		synctest.Wait()
		wantActive(t, room, 0)
	})
}

func TestTheEndOfTheCallersContextFreesWhatOpenHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, circuit, caller := slots(1), opensAfter(1), within(t, time.Minute)
		ctx, done := mustOpen(caller, t, build(t, room, circuit, timeout.Attempt(time.Second)))
		deadline, _ := ctx.Deadline()
		testkit.Equal(t, "the caller's deadline", time.Until(deadline), time.Minute)
		<-ctx.Done()
		synctest.Wait()
		wantActive(t, room, 0)
		done(ctx.Err())
		wantActive(t, room, 0)
		testkit.Equal(t, "state", circuit.State(), breaker.Closed)
	})
}

func TestAfterAnErrorOpenHoldsNothing(t *testing.T) {
	for _, failed := range []error{errDown, pipeline.Expected(errDown)} {
		synctest.Test(t, func(t *testing.T) {
			room := slots(1)
			ctx, done, err := pipeline.Open(t.Context(), build(t, room), func(ctx context.Context) (context.Context, error) {
				return ctx, failed
			})
			wantSame(t, err, failed)
			wantSame(t, ctx.Err(), context.Canceled)
			wantActive(t, room, 0)
			done(errDown)
			wantActive(t, room, 0)
		})
	}
}

func TestATimeoutUnderOpenCancelsTheAttemptWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, done, err := pipeline.Open(t.Context(), build(t, threeTries(), timeout.Attempt(time.Second)),
			func(ctx context.Context) (context.Context, error) {
				if pipeline.WatchdogOf(ctx).Attempt() == 2 {
					return ctx, nil
				}
				<-ctx.Done()
				wantSame(t, context.Cause(ctx), timeout.ErrExceeded)
				return nil, ctx.Err()
			})
		defer done(nil)
		testkit.Is(t, err)
		testkit.Is(t, ctx.Err())
		testkit.Equal(t, "time", time.Since(start), 1100*time.Millisecond)
	})
}

func TestALateSuccessIsReturnedAndItsTimeoutStaysFired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := slots(1)
		ctx, done, err := pipeline.Open(t.Context(), build(t, room, timeout.Attempt(time.Second)),
			func(ctx context.Context) (context.Context, error) { time.Sleep(2 * time.Second); return ctx, nil })
		testkit.Is(t, err)
		pipeline.WatchdogOf(ctx).Restart()
		wantSame(t, context.Cause(ctx), timeout.ErrExceeded)
		wantActive(t, room, 1)
		done(nil)
		testkit.Is(t, pipeline.WatchdogOf(ctx).Err(), timeout.ErrExceeded)
		wantActive(t, room, 0)
	})
}

func TestBodiesThatAreAllCutShortOpenTheCircuitUnderAnyRule(t *testing.T) {
	for name, config := range map[string]breaker.Config{
		"consecutive": {ConsecutiveFailures: 5},
		"calls":       {},
		"every call":  {FailureRate: 1},
		"time":        {WindowTime: time.Minute},
		"grace":       {Grace: time.Second},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			circuit := breaker.New(config)
			p := build(t, circuit)
			for i := 0; i < 100 && circuit.State() == breaker.Closed; i++ {
				_, done := mustOpen(t.Context(), t, p)
				time.Sleep(100 * time.Millisecond)
				done(errDown)
			}
			testkit.Equal(t, "state", circuit.State(), breaker.Open)
		})
	}
}

func TestDoneWithAnErrorThatIsNoFailureOverturnsNothing(t *testing.T) {
	circuit := opensAfter(1)
	for _, err := range []error{nil, pipeline.Expected(errDown), pipeline.Uncounted(errDown)} {
		_, done := mustOpen(t.Context(), t, build(t, circuit))
		done(err)
		testkit.Equal(t, "state", circuit.State(), breaker.Closed)
	}
}

func TestAPanicInDoneSkipsNoReviserAndFreesTheSlot(t *testing.T) {
	for name, b := range map[string]*pipeline.Builder{
		"classifier": pipeline.New("dep").Classify(func(error) pipeline.Class { panic("boom") }),
		"reviser":    pipeline.New("dep").Use(onRevise(pipeline.PlaceChaos, func(*pipeline.Call) { panic("boom") })),
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			room, circuit := slots(1), opensAfter(1)
			ctx, done := mustOpen(t.Context(), t, testkit.Build(t, b.Use(room, circuit)))
			testkit.Equal[any](t, "panic", testkit.Panics(func() { done(errDown) }), "boom")
			wantSame(t, ctx.Err(), context.Canceled)
			wantActive(t, room, 0)
			testkit.Equal(t, "state", circuit.State(), breaker.Open)
		})
	}
}

func TestAPanicWhenTheCallersContextEndsDoesNotKillTheProcess(t *testing.T) {
	log := captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		room := slots(1)
		mustOpen(cancelledIn(t, time.Second), t, build(t, room, onRevise(0, func(*pipeline.Call) { panic("boom") })))
		time.Sleep(2 * time.Second)
		wantActive(t, room, 0)
	})
	testkit.Equal(t, "log records", len(log.All()), 1)
}

func TestAPanicOnTheWayOutOfOpenLeavesNothingHeld(t *testing.T) {
	for name, exit := range map[string]func(*pipeline.Call){
		"Exit":  func(*pipeline.Call) { panic("boom") },
		"Later": func(c *pipeline.Call) { c.Later(func() { panic("boom") }) },
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			room := slots(1)
			var inner context.Context
			testkit.Equal[any](t, "panic", testkit.Panics(func() {
				_, _, _ = pipeline.Open(t.Context(), build(t, onExit(0, exit), room),
					valued(func(ctx context.Context) error { inner = ctx; return nil }))
			}), "boom")
			wantSame(t, inner.Err(), context.Canceled)
			wantActive(t, room, 0)
		})
	}
}

func TestWhatIsLeftForLaterAtDoneRunsWithTheSlotFree(t *testing.T) {
	var j journal
	later := func(word string) func(*pipeline.Call) {
		return func(c *pipeline.Call) { c.Later(func() { j.Add(word) }) }
	}
	p := build(t, holder{journalled(&j, "slot", 1)}, holder{onExit(2, later("exited"))}, onRevise(3, later("revised")))
	_, done := mustOpen(t.Context(), t, p)
	j.want(t, ">slot")
	done(nil)
	j.want(t, ">slot <slot exited revised")
}
