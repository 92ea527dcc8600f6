package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// goroutine returns the words that start this goroutine's stack trace.
func goroutine() string {
	trace := make([]byte, 64)
	id, _, _ := strings.Cut(string(trace[:runtime.Stack(trace, false)]), "[")
	return id
}

func TestTheFunctionRunsOnTheCallersGoroutineAndNoOtherStarts(t *testing.T) {
	for _, d := range doors[:4] {
		testkit.Virtually(t, d.name, func(t *testing.T) {
			p := build(t, timeout.Total(time.Minute), slots(1), opensAfter(5), threeTries(),
				newPacer(time.Millisecond, 3), timeout.Attempt(time.Second))
			caller, before, attempts := goroutine(), runtime.NumGoroutine(), 0
			testkit.Is(t, d.call(t.Context(), p, func(ctx context.Context) error {
				_ = ctx.Done()
				time.Sleep(10 * time.Millisecond)
				testkit.Equal(t, "goroutine", goroutine(), caller)
				if now := runtime.NumGoroutine(); now > before {
					t.Errorf("goroutines grew from %d to %d", before, now)
				}
				if attempts++; attempts < 3 {
					return errDown
				}
				return nil
			}))
			testkit.Equal(t, "attempts", attempts, 3)
		})
	}
}

func TestAPanicReachesTheCallerFreesTheSlotAndCountsAsAFailure(t *testing.T) {
	value := &struct{ why string }{"boom"}
	for name, ends := range map[string]struct {
		raise   func()
		reached func(func()) bool
	}{
		"panic":  {func() { panic(value) }, func(f func()) bool { return testkit.Panics(f) == value }},
		"Goexit": {runtime.Goexit, exits},
	} {
		t.Run(name, func(t *testing.T) {
			throughEachDoor(t, func(t *testing.T, d door) {
				room, circuit := slots(1), opensAfter(1)
				p, record := testkit.Recorded(t, room, circuit, threeTries(), lonePacer(), timeout.Attempt(time.Second))
				var contexts []context.Context
				testkit.Equal(t, "reached the caller", ends.reached(func() {
					_ = d.call(t.Context(), p, func(ctx context.Context) error {
						contexts = append(contexts, ctx)
						ends.raise()
						return nil
					})
				}), true)
				testkit.Equal(t, "attempts", len(contexts), 1)
				wantSame(t, contexts[0].Err(), context.Canceled)
				wantActive(t, room, 0)
				testkit.Equal(t, "state", circuit.State(), breaker.Open)
				wantOutcomes(t, p, pipeline.Failure)
				ended := record.Events(pipeline.AttemptEnded | pipeline.CallEnded)
				testkit.Equal(t, "endings", len(ended), 2)
				for _, e := range ended {
					testkit.Equal(t, "error type", pipeline.ErrorType(e.Err), "panic")
				}
			})
		})
	}
}

func TestAsManyPanicsAsSlotsLeaveFullCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, slots(5))
		for range 5 {
			testkit.Panics(func() { _ = p.Do(t.Context(), func(context.Context) error { panic("boom") }) })
		}
		for range 5 {
			call := testkit.Start(t.Context(), p)
			defer call.End(nil) //nolint:errcheck // only admission matters
			testkit.Equal(t, "ran", call.Ran(), true)
		}
	})
}

func TestAClassifierThatPanicsOnAProbeFreesTheSlotAndTheProbesPlace(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		room, circuit := slots(1), opensAfter(1)
		p := testkit.Build(t, pipeline.New("dep").Use(room, circuit, lonePacer()).Classify(func(err error) pipeline.Class {
			if errors.Is(err, errOther) {
				panic("classifier")
			}
			return pipeline.ClassDefault
		}))
		_ = p.Do(t.Context(), testkit.Fail)
		time.Sleep(5 * time.Second)
		testkit.Equal[any](t, "panic", testkit.Panics(func() { _ = d.call(t.Context(), p, returning(errOther)) }), "classifier")
		wantActive(t, room, 0)
		testkit.Equal(t, "state after the panic", circuit.State(), breaker.Open)
		time.Sleep(5 * time.Second)
		testkit.Repeat(t.Context(), p, 2, testkit.Succeed)
		testkit.Equal(t, "state", circuit.State(), breaker.Closed)
	})
}

func TestAContextThatHasEndedRunsAndCountsNothing(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		p, record := testkit.Recorded(t, slots(1), opensAfter(1), lonePacer())
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		attempts := 0
		for _, ctx := range []context.Context{cancelled, within(t, 0)} {
			wantSame(t, d.call(ctx, p, counted(&attempts, testkit.Succeed)), ctx.Err())
		}
		testkit.Equal(t, "attempts", attempts, 0)
		testkit.Equal(t, "events", len(record.Events(pipeline.AnyEvent)), 0)
		wantOutcomes(t, p)
	})
}

func TestGetReturnsWhatTheLastAttemptReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, attempts := build(t, opensAfter(1), threeTries()), 0
		text, err := pipeline.Get(t.Context(), p, func(context.Context) (string, error) { return "one pipeline, any type", nil })
		testkit.Is(t, err)
		testkit.Equal(t, "text", text, "one pipeline, any type")

		failing := func(context.Context) (int, error) { attempts++; return attempts, errDown }
		n, err := pipeline.Get(t.Context(), p, failing)
		testkit.Is(t, err, errDown)
		testkit.Equal(t, "value", n, 3)
		n, err = pipeline.Get(t.Context(), p, failing)
		testkit.Is(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "value when none ran", n, 0)
	})
}

func TestAnErrorThatNoPolicyActedOnComesBackAsItWas(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		p := build(t, timeout.Total(time.Minute), slots(1), opensAfter(9), lonePacer(), timeout.Attempt(time.Second))
		wantSame(t, d.call(t.Context(), p, testkit.Fail), errDown)
		for _, err := range []error{pipeline.NoRetry(errDown), pipeline.Expected(errDown)} {
			wantSame(t, d.call(t.Context(), build(t, threeTries()), returning(err)), err)
		}
	})
}

func TestBothThePolicysReasonAndTheLastErrorAreFound(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		attempts := 0
		err := d.call(t.Context(), build(t, threeTries(), lonePacer()), func(context.Context) error {
			attempts++
			return &fs.PathError{Op: "read", Path: fmt.Sprint(attempts), Err: errDown}
		})
		testkit.Is(t, err, retry.ErrExhausted, errDown)
		last, _ := errors.AsType[*fs.PathError](err)
		testkit.Equal(t, "last error's path", last.Path, "3")
		reason, _ := errors.AsType[*retry.ExhaustedError](err)
		testkit.Equal(t, "attempts", reason.Attempts, 3)
		testkit.Equal(t, "text", err.Error(), "dep: gave up after 3 attempts (no attempts left): read 3: down")
	})
}

func TestCancellingAWaitReturnsAtOnceWithBothErrors(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var seen pipeline.Result
		p, start := build(t, seenByBreaker(&seen), threeTries(), lonePacer()), time.Now()
		err := d.call(cancelledIn(t, 30*time.Millisecond), p, testkit.Fail)
		testkit.Is(t, err, context.Canceled, errDown)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "time", time.Since(start), 30*time.Millisecond)
		testkit.Equal(t, "health", seen.Health, pipeline.Unhealthy)
		wantOutcomes(t, p, pipeline.Cancelled)
	})
}

func TestAWaitThatWouldOutlastTheDeadlineIsNotStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := build(t, retry.New(retry.Config{Delay: 10 * time.Second})), time.Now()
		testkit.Is(t, p.Do(within(t, time.Second), testkit.Fail), errDown, retry.ErrExhausted)
		testkit.Equal(t, "time", time.Since(start), 0)
	})
}

func TestARefusalMatchesErrRejectedAndNamesThePipeline(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		full := slots(1)
		occupant := testkit.Start(t.Context(), build(t, full))
		for reason, policy := range map[error]pipeline.Policy{
			breaker.ErrOpen:  forcedOpen(),
			bulkhead.ErrFull: full,
			errNo:            onEnter(pipeline.PlaceRateLimit, func(*pipeline.Call) error { return errNo }),
		} {
			p, attempts := testkit.Build(t, pipeline.New("dep").Key("a\nb").Use(policy, threeTries(), lonePacer())), 0
			for range 2 { // the second is the remembered error
				err := d.call(t.Context(), p, counted(&attempts, testkit.Succeed))
				testkit.Is(t, err, pipeline.ErrRejected, reason)
				testkit.IsNot(t, err, retry.ErrExhausted)
				testkit.Equal(t, "named", strings.HasPrefix(err.Error(), `dep["a\nb"]: `), true)
			}
			testkit.Equal(t, "attempts", attempts, 0)
			wantOutcomes(t, p, pipeline.Rejected, pipeline.Rejected)
		}
		testkit.Is(t, occupant.End(nil))
	})
}

type listError []string

func (listError) Error() string { return "list" }

func TestAPolicyMayRefuseWithAnErrorThatCannotBeCompared(t *testing.T) {
	p := build(t, onEnter(0, func(*pipeline.Call) error { return listError{"a"} }))
	for range 2 {
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), pipeline.ErrRejected)
	}
}

func TestARememberedRefusalDoesNotHideTheCallersCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hangUp := func() {}
	p := build(t, onEnter(0, func(*pipeline.Call) error { hangUp(); return context.Canceled }))
	testkit.Is(t, p.Do(ctx, testkit.Succeed), pipeline.ErrRejected)
	hangUp = cancel
	wantSame(t, p.Do(ctx, testkit.Succeed), context.Canceled)
	wantOutcomes(t, p, pipeline.Rejected, pipeline.Cancelled)
}

func TestARefusedRetryIsNotErrRejected(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		attempts := 0
		p := build(t, threeTries(), lonePacer(), onEnter(pipeline.PlaceRateLimit, func(*pipeline.Call) error {
			if attempts > 0 {
				return fmt.Errorf("%w: %w", errNo, pipeline.ErrRejected)
			}
			return nil
		}))
		err := d.call(t.Context(), p, counted(&attempts, testkit.Fail))
		testkit.Is(t, err, errNo, errDown, retry.ErrExhausted)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		wantOutcomes(t, p, pipeline.Failure)
	})
}

func TestANestedRefusalAfterAChargeIsNeitherRetriedNorErrRejected(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		ledger, charges := build(t, forcedOpen()), 0
		err := d.call(t.Context(), build(t, threeTries(), lonePacer()), func(ctx context.Context) error {
			charges++
			return fmt.Errorf("recording: %w", ledger.Do(ctx, testkit.Succeed))
		})
		testkit.Equal(t, "charges", charges, 1)
		testkit.Is(t, err, breaker.ErrOpen)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		_, found := errors.AsType[*breaker.OpenError](err)
		testkit.Equal(t, "found the details", found, true)
	})
}

func TestNestedPipelinesDoNotMultiplyAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		fn := counted(&attempts, testkit.Fail)
		for range 3 {
			p, inner := build(t, threeTries()), fn
			fn = func(ctx context.Context) error { return p.Do(ctx, inner) }
		}
		testkit.Is(t, fn(t.Context()), retry.ErrExhausted, errDown)
		testkit.Equal(t, "attempts", attempts, 3)
	})
}
