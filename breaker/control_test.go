package breaker_test

import (
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func TestAnOverrideHoldsUntilReset(t *testing.T) {
	with(t, touchy, func(r rig) {
		inFlight := r.start()
		r.b.ForceOpen()
		testkit.Is(r, inFlight.End(nil))
		time.Sleep(time.Hour)
		r.is(breaker.Open)
		testkit.Is(r, r.do(testkit.Succeed), breaker.ErrOpen, pipeline.ErrRejected)

		r.b.ForceClosed()
		r.fail(100)
		r.is(breaker.Closed)
		testkit.Equal(r, "forced", r.b.Snapshot().Forced, true)

		r.b.Reset()
		testkit.Equal(r, "calls in the window", r.b.Snapshot().Calls, 0)
		r.fail(1)
		r.is(breaker.Open)

		var changes []string
		for _, e := range r.log.Events(pipeline.Changed) {
			changes = append(changes, e.Decision)
		}
		testkit.Equal(r, "changes", strings.Join(changes, " "), "forced_open forced_closed reset opened")
	})
}

func TestOnChangeHearsChangesOfStateAndWatchHearsOverridesToo(t *testing.T) {
	var changed, watched []string
	note := func(list *[]string) func(breaker.Change) {
		return func(c breaker.Change) { *list = append(*list, fmt.Sprint(c.From, ">", c.To)) }
	}
	with(t, breaker.Config{ConsecutiveFailures: 1, OnChange: note(&changed)}, func(r rig) {
		stop := r.b.Watch(note(&watched))
		r.b.Reset()
		r.halfOpen()
		stop()
		r.succeed(2)
	})
	testkit.Equal(t, "OnChange", strings.Join(changed, " "), "closed>open open>half_open half_open>closed")
	testkit.Equal(t, "Watch", strings.Join(watched, " "), "closed>closed closed>open open>half_open")
}

func TestOnChangeMayDoAnything(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))

	for name, onChange := range map[string]func(rig){
		"read the state":            func(r rig) { r.b.State(); r.b.Snapshot() },
		"call through the pipeline": func(r rig) { _ = r.do(testkit.Succeed) },
		"panic":                     func(rig) { panic("boom") },
		"Goexit":                    func(rig) { runtime.Goexit() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var r rig
				changes := 0
				r = newRig(t, breaker.Config{ConsecutiveFailures: 1, OnChange: func(breaker.Change) {
					changes++
					onChange(r)
				}}, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}))

				for _, step := range []func(int){r.fail, r.succeed, r.succeed, r.succeed} {
					var wg sync.WaitGroup
					wg.Go(func() { step(1) })
					wg.Wait()
					time.Sleep(5 * time.Second)
				}
				r.is(breaker.Closed)
				testkit.Equal(t, "changes", changes, 3)
				testkit.Equal(t, "idle", r.p.Idle(), true)
			})
		})
	}
}

func TestOnChangeNeverWaitsForItsOwnCallsSlot(t *testing.T) {
	for name, probe := range map[string]func(rig){
		"half-open, with a second probe's place free": func(r rig) { r.succeed(1) },
		"closed, by a stream that is still open":      func(r rig) { r.open()(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var r rig
				r = newRig(t, breaker.Config{
					ConsecutiveFailures: 1, Probes: 2, SuccessesToClose: 1,
					OnChange: func(breaker.Change) { r.succeed(1) },
				}, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}))
				r.fail(1)
				time.Sleep(5 * time.Second)
				probe(r)
				synctest.Wait()
				r.is(breaker.Closed)

				holder, queued := r.start(), r.start()
				testkit.Is(t, holder.End(nil))
				testkit.Is(t, queued.End(nil))
			})
		})
	}
}

func TestASlowOnChangeMakesAClosedCircuitRefuseNothing(t *testing.T) {
	var heard []string
	slow := func(c breaker.Change) { time.Sleep(time.Minute); heard = append(heard, c.To.String()) }
	with(t, breaker.Config{ConsecutiveFailures: 1, SuccessesToClose: 1, OnChange: slow}, func(r rig) {
		r.fail(1)
		done := r.open()
		r.is(breaker.Closed)
		queued := r.start()
		done(nil)
		testkit.Is(r, queued.End(nil))
		time.Sleep(time.Hour)
	}, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}))
	testkit.Equal(t, "changes", strings.Join(heard, " "), "open half_open closed")
}

func TestAProbeDeliversItsChangeBeforeItReturns(t *testing.T) {
	var last breaker.State
	with(t, breaker.Config{ConsecutiveFailures: 1, OnChange: func(c breaker.Change) { last = c.To }}, func(r rig) {
		r.fail(1)
		time.Sleep(5 * time.Second)
		r.succeed(1)
		testkit.Equal(r, "the last change", last, breaker.HalfOpen)
	})
}

func TestOnChangeIsCalledInOrder(t *testing.T) {
	var b *breaker.Breaker
	last, changes := breaker.Closed, 0
	b = breaker.New(breaker.Config{OnChange: func(c breaker.Change) {
		if c.From != last {
			t.Errorf("got a change from %v after one to %v", c.From, last)
		}
		if last = c.To; changes%7 == 0 {
			b.Reset()
		}
		changes++
	}})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 200 {
				b.ForceOpen()
				b.Reset()
			}
		})
	}
	wg.Wait()
	testkit.Equal(t, "the last change", last, breaker.Closed)
	testkit.Equal(t, "changes were made", changes >= 2, true)
}

func TestASharedBreakerTellsEachPipeline(t *testing.T) {
	with(t, touchy, func(r rig) {
		var heard []string
		other := testkit.Build(r, pipeline.New("other").Use(r.b).Observe(changesTo(&heard)))
		r.fail(1)
		err := other.Do(r.Context(), testkit.Succeed)
		testkit.Is(r, err, breaker.ErrOpen)
		testkit.Equal(r, "the refusal names its own pipeline", strings.HasPrefix(err.Error(), "other: "), true)
		testkit.Equal(r, "heard", strings.Join(heard, " "), "opened")
		testkit.Equal(r, "heard by the cause", r.log.Count("breaker.opened"), 1)
	})
}

func TestASnapshotTellsTheWholeOutage(t *testing.T) {
	with(t, touchy, func(r rig) {
		began := time.Now()
		r.fail(4) // three are refused
		for range 20 {
			time.Sleep(5 * time.Second)
			r.fail(2)
		}
		s := r.b.Snapshot()
		testkit.Equal(r, "outage", *s.Outage, breaker.Outage{
			Since: began, Cause: breaker.CauseConsecutiveFailures, Threshold: 1,
			Calls: 1, Failures: 1, ConsecutiveFailures: 1, Refused: 23, Err: testkit.ErrDown,
		})
		testkit.Equal(r, "cause", s.Cause, breaker.CauseProbeFailed)
		testkit.Equal(r, "next probe", time.Until(s.NextProbe), 5*time.Second)
		testkit.Equal(r, "history", r.history(), "consecutive_failures wait_over probe_failed+19")
		testkit.Equal(r, "the latest failed probe", s.History[2].At, time.Now())

		time.Sleep(6 * time.Second)
		testkit.Equal(r, "levels", slices.Equal(r.b.Levels()[:3], []pipeline.Level{
			{Name: "state", State: "closed"}, {Name: "state", State: "open"}, {Name: "state", State: "half_open", Value: 1},
		}), true)
		testkit.Equal(r, "time half-open", time.Since(r.b.Snapshot().Since), time.Second)
	})
}

func TestNewSettingsKeepAnOpenCircuitAndItsTimeLeft(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.fail(1)
		time.Sleep(2 * time.Second)
		r.update(breaker.Config{ConsecutiveFailures: 100, OpenFor: time.Minute})
		testkit.Equal(r, "time left", time.Until(r.b.Snapshot().NextProbe), 3*time.Second)
		time.Sleep(3 * time.Second)
		testkit.Equal(r, "the next wait", r.waits(1)[0], time.Minute)
	})
}

func TestNewSettingsKeepTheWindow(t *testing.T) {
	byCount, byTime := breaker.Config{}, breaker.Config{WindowTime: time.Minute}
	for name, c := range map[string]struct {
		from, to breaker.Config
		want     [2]int
	}{
		"same":             {byCount, breaker.Config{FailureRate: 0.9}, [2]int{40, 10}},
		"larger":           {byCount, breaker.Config{WindowCalls: 500}, [2]int{40, 10}},
		"smaller":          {byCount, breaker.Config{WindowCalls: 25}, [2]int{25, 10}},
		"to time":          {byCount, byTime, [2]int{40, 10}},
		"from time":        {byTime, byCount, [2]int{40, 10}},
		"from time, small": {byTime, breaker.Config{WindowCalls: 20}, [2]int{20, 5}},
		"longer":           {byTime, breaker.Config{WindowTime: time.Hour}, [2]int{40, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			with(t, c.from, func(r rig) {
				r.succeed(30)
				r.fail(10)
				r.update(c.to)
				s := r.b.Snapshot()
				testkit.Equal(r, "calls and failures", [2]int{s.Calls, s.Failures}, c.want)
			})
		})
	}
}
