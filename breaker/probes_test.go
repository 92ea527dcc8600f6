package breaker_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestAnOutageAndARecovery(t *testing.T) {
	with(t, touchy, func(r rig) {
		testkit.Equal(r, "an error that no policy acted on", r.do(testkit.Fail), testkit.ErrDown)
		time.Sleep(2 * time.Second)

		err := r.do(func(context.Context) error { panic("must not run") })
		testkit.Is(r, err, breaker.ErrOpen, pipeline.ErrRejected)
		testkit.Equal(r, "text", err.Error(), "dep: circuit is open; next probe in 3s")
		wait, _ := pipeline.RetryDelay(err)
		testkit.Equal(r, "time to the next probe", wait, 3*time.Second)

		time.Sleep(wait - 1)
		r.is(breaker.Open)
		time.Sleep(time.Nanosecond)
		r.is(breaker.HalfOpen) // with no traffic
		r.succeed(1)
		r.is(breaker.HalfOpen)
		r.succeed(2)
		testkit.Equal(r, "decisions", strings.ReplaceAll(strings.Join(r.log.Decisions(), " "), "breaker.", ""),
			"admitted opened rejected half_opened probed probed closed admitted")
		testkit.Equal(r, "refusals in the outage", r.log.Figure("breaker.closed", "refused"), "1")
	})
}

func TestClosingStartsAnEmptyWindow(t *testing.T) {
	with(t, breaker.Config{}, func(r rig) {
		r.fail(20)
		time.Sleep(5 * time.Second)
		r.succeed(2)
		r.fail(19)
		r.is(breaker.Closed)
	})
}

// waits returns the open times that follow a failure and n-1 failed probes.
func (r rig) waits(n int) (waits []time.Duration) {
	for range n {
		r.fail(1)
		wait := time.Until(r.b.Snapshot().NextProbe)
		waits = append(waits, wait)
		time.Sleep(wait)
	}
	return waits
}

func TestFailedProbesDoubleTheWait(t *testing.T) {
	const s = time.Second
	with(t, breaker.Config{ConsecutiveFailures: 1, OpenFor: s, MaxOpenFor: 5 * s}, func(r rig) {
		testkit.Equal(r, "waits", [5]time.Duration(r.waits(5)), [...]time.Duration{s, 2 * s, 4 * s, 5 * s, 5 * s})
		r.succeed(2)
		testkit.Equal(r, "wait in the next outage", r.waits(1)[0], s)
	})
}

func TestAnEndlessWaitDoesNotOverflow(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 1, OpenFor: math.MaxInt64, OpenJitter: 0.5}, func(r rig) {
		r.fail(1)
		time.Sleep(24 * time.Hour)
		r.is(breaker.Open)
	})
}

func TestJitterSpreadsTheWait(t *testing.T) {
	for maxOpenFor, within := range map[time.Duration][2]time.Duration{
		0:                {8 * time.Second, 12 * time.Second},
		11 * time.Second: {8 * time.Second, 11 * time.Second},
	} {
		with(t, breaker.Config{ConsecutiveFailures: 1, OpenFor: 10 * time.Second, MaxOpenFor: maxOpenFor, OpenJitter: 0.2}, func(r rig) {
			distinct := map[time.Duration]bool{}
			for _, wait := range r.waits(100) {
				distinct[wait] = true
				if wait < within[0] || wait > within[1] {
					r.Fatalf("waited %v, want within %v", wait, within)
				}
			}
			testkit.Equal(r, "waits vary", len(distinct) > 90, true)
		})
	}
}

func TestHalfOpenNeverSticks(t *testing.T) {
	for name, c := range map[string]struct {
		probe func(rig)
		then  breaker.State
	}{
		"a panic": {func(r rig) {
			testkit.Panics(func() { _ = r.do(func(context.Context) error { panic("boom") }) })
		}, breaker.Open},
		"Goexit": {func(r rig) {
			var wg sync.WaitGroup
			wg.Go(func() { _ = r.do(func(context.Context) error { runtime.Goexit(); return nil }) })
			wg.Wait()
		}, breaker.Open},
		"a hang":         {func(r rig) { r.start() }, breaker.HalfOpen},
		"a cancellation": {func(r rig) { r.hangUpAfter(time.Millisecond) }, breaker.HalfOpen},
	} {
		t.Run(name, func(t *testing.T) {
			with(t, breaker.Config{ConsecutiveFailures: 1, SuccessesToClose: 1}, func(r rig) {
				r.halfOpen()
				c.probe(r)
				r.is(c.then)
				time.Sleep(5 * time.Second)
				testkit.Is(r, r.do(testkit.Succeed))
				r.is(breaker.Closed)
			})
		})
	}
}

func TestAnUncountedProbeFreesItsPlaceAtOnce(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.halfOpen()
		testkit.Is(r, r.start().End(pipeline.Uncounted(testkit.ErrDown)), testkit.ErrDown)
		r.is(breaker.HalfOpen)
		testkit.Is(r, r.do(testkit.Succeed))
	})
}

func TestASilentProbeGivesUpItsPlaceAndStillCounts(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.halfOpen()
		silent := r.start()
		time.Sleep(5*time.Second - 1)
		testkit.Is(r, r.do(testkit.Succeed), breaker.ErrOpen)
		time.Sleep(time.Nanosecond)
		second := r.start()
		testkit.Is(r, silent.End(nil))
		testkit.Is(r, r.do(testkit.Succeed), breaker.ErrOpen) // the place is still second's
		testkit.Is(r, second.End(nil))
		r.is(breaker.Closed)
	})
}

func TestAHerdSendsOnlyTheProbes(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 1, Probes: 3}, func(r rig) {
		r.fail(1)
		var requests, refused atomic.Int64
		var wg sync.WaitGroup
		for range 10_000 {
			wg.Go(func() {
				time.Sleep(5 * time.Second)
				err := r.do(func(ctx context.Context) error {
					requests.Add(1)
					return testkit.After(time.Second, testkit.ErrDown)(ctx)
				})
				if errors.Is(err, pipeline.ErrRejected) {
					refused.Add(1)
				}
			})
		}
		wg.Wait()
		testkit.Equal(r, "requests", requests.Load(), 3)
		testkit.Equal(r, "refusals", refused.Load(), 9997)
		testkit.Equal(r, "half-openings", r.log.Count("breaker.half_opened"), 1)
	}, retry.New(retry.Config{}))
}

func TestALateResultChangesNothing(t *testing.T) {
	for _, result := range []error{nil, testkit.ErrDown} {
		with(t, breaker.Config{ConsecutiveFailures: 1, SuccessesToClose: 1}, func(r rig) {
			late, later := r.start(), r.start()
			r.halfOpen()
			probe := r.start()
			_ = late.End(result)
			r.is(breaker.HalfOpen)
			testkit.Is(r, r.do(testkit.Succeed), breaker.ErrOpen)
			testkit.Is(r, probe.End(nil))
			_ = later.End(result)
			r.is(breaker.Closed)
		})
	}
}

func TestCallsInsideMakeNoFurtherAttemptOnceItOpens(t *testing.T) {
	for name, meanwhile := range map[string]func(rig){
		"still open":   func(rig) {},
		"closed again": func(r rig) { r.b.Reset() },
	} {
		t.Run(name, func(t *testing.T) {
			with(t, touchy, func(r rig) {
				attempts := 0
				waiting := make(chan error, 1)
				go func() { waiting <- r.do(func(context.Context) error { attempts++; return testkit.ErrDown }) }()
				running := r.start()
				synctest.Wait()
				_ = r.start().End(pipeline.NoRetry(testkit.ErrDown))
				meanwhile(r)

				for _, err := range []error{running.End(testkit.ErrDown), <-waiting} {
					testkit.Is(r, err, retry.ErrExhausted, testkit.ErrDown)
					testkit.IsNot(r, err, pipeline.ErrRejected)
					why, _ := errors.AsType[*retry.ExhaustedError](err)
					testkit.Equal(r, "why", *why, retry.ExhaustedError{Reason: retry.ReasonCircuit, Attempts: 1})
				}
				testkit.Equal(r, "attempts", attempts, 1)
			}, retry.New(retry.Config{}))
		})
	}
}

func TestRampUpLetsTrafficBackEvenly(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 1, RampUp: 4 * time.Second}, func(r rig) {
		r.halfOpen()
		r.succeed(2)
		r.is(breaker.Closed)
		testkit.Equal(r, "ramping up", r.b.Snapshot().RampingUp, true)
		for second, want := range []float64{169, 406, 644, 881, 1000} {
			admitted := 0.0
			for range 1000 {
				if err := r.do(testkit.Succeed); err == nil {
					admitted++
				} else {
					testkit.Is(r, err, breaker.ErrOpen, pipeline.ErrRejected)
				}
				time.Sleep(time.Millisecond)
			}
			if math.Abs(admitted-want) > 2 {
				r.Errorf("second %d: admitted %v of 1000, want about %v", second, admitted, want)
			}
		}
		testkit.Equal(r, "ramping up", r.b.Snapshot().RampingUp, false)
	})
}

func TestFailuresDuringRampUpReopenAndResetSkipsIt(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 1, RampUp: time.Minute}, func(r rig) {
		r.halfOpen()
		r.succeed(2)
		r.fail(1)
		r.is(breaker.Open)
		r.b.Reset()
		r.succeed(100)
		testkit.Equal(r, "refusals", r.p.Count(pipeline.Rejected), 0)
	})
}

func TestEveryRefusalSuggestsARealWait(t *testing.T) {
	for name, c := range map[string]struct {
		reach func(rig)
		want  time.Duration
	}{
		"half-open":   {func(r rig) { r.halfOpen(); r.start() }, 250 * time.Millisecond},
		"ramping up":  {func(r rig) { r.halfOpen(); r.succeed(3) }, 250 * time.Millisecond},
		"forced open": {func(r rig) { r.b.ForceOpen() }, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			with(t, breaker.Config{ConsecutiveFailures: 1, RampUp: time.Minute}, func(r rig) {
				c.reach(r)
				wait, _ := pipeline.RetryDelay(r.do(testkit.Succeed))
				testkit.Equal(r, "wait", wait, c.want)
			})
		})
	}
}

func TestTheFirstCallAfterTheWaitIsAProbe(t *testing.T) {
	for _, wait := range []time.Duration{time.Millisecond, time.Second, time.Hour} {
		with(t, breaker.Config{ConsecutiveFailures: 1, OpenFor: wait}, func(r rig) {
			r.fail(1)
			time.Sleep(wait - 1)
			testkit.Is(r, r.do(testkit.Succeed), breaker.ErrOpen)
			time.Sleep(time.Nanosecond)
			testkit.Is(r, r.do(testkit.Succeed))
		})
	}
}
