package pipeline_test

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestUpdateChangesSettingsAndKeepsStateNameAndObservers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		circuit := opensAfter(1)
		p, record := testkit.Recorded(t, circuit, threeTries())
		_ = p.Do(t.Context(), testkit.Fail)
		time.Sleep(2 * time.Second)
		testkit.Is(t, p.Update(pipeline.New("other").Use(opensAfter(9), slots(1))))

		testkit.Equal(t, "name", p.Name(), "dep")
		testkit.Equal(t, "policies", names(p), "bulkhead breaker")
		testkit.Equal(t, "threshold", circuit.Config().ConsecutiveFailures, 9)
		left, _ := pipeline.RetryDelay(p.Do(t.Context(), testkit.Succeed))
		testkit.Equal(t, "time left open", left, 3*time.Second)
		testkit.Equal(t, "updates", len(record.Events(pipeline.Updated)), 1)
		wantOutcomes(t, p, pipeline.Failure, pipeline.Rejected)
	})
}

func TestAnInvalidUpdateChangesNothing(t *testing.T) {
	p, record := testkit.Recorded(t, slots(1))
	before := p.String()
	if err := p.Update(pipeline.New("dep").Use(slots(2), retry.New(retry.Config{MaxAttempts: -1}))); err == nil {
		t.Fatal("the update was accepted")
	}
	testkit.Equal(t, "description", p.String(), before)
	testkit.Equal(t, "updates", len(record.Events(pipeline.Updated)), 0)
}

func TestACallInFlightFinishesWithTheChainThatItBeganWith(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := slots(1)
		p, start := build(t, room, timeout.Attempt(time.Minute)), time.Now()
		call := testkit.Start(t.Context(), p)
		testkit.Is(t, p.Update(classifying(pipeline.ClassExpected).Use(timeout.Attempt(time.Second))))
		testkit.Is(t, p.Do(t.Context(), testkit.Hang), timeout.ErrExceeded)
		testkit.Equal(t, "new call's time", time.Since(start), time.Second)
		testkit.Is(t, call.Wait(), timeout.ErrExceeded)
		testkit.Equal(t, "old call's time", time.Since(start), time.Minute)
		wantActive(t, room, 0)
		wantOutcomes(t, p, pipeline.Success, pipeline.Failure)
	})
}

func TestABreakerAddedByUpdateIsHeard(t *testing.T) {
	p, record := testkit.Recorded(t)
	circuit := opensAfter(1)
	testkit.Is(t, p.Update(pipeline.New("dep").Use(circuit)))
	circuit.ForceOpen()
	testkit.Equal(t, "decisions", record.Count("breaker.forced_open"), 1)
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
}

func TestDoOnlySharesSomePoliciesAndFollowsUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, record := testkit.Recorded(t, slots(1), threeTries())
		some, attempts := []pipeline.Kind{bulkhead.Kind, timeout.TotalKind}, 0
		wantSame(t, p.DoOnly(t.Context(), some, counted(&attempts, testkit.Fail)), errDown)
		testkit.Equal(t, "attempts", attempts, 1)

		occupant := testkit.Start(t.Context(), p)
		testkit.Is(t, p.DoOnly(t.Context(), some, testkit.Succeed), bulkhead.ErrFull)
		testkit.Is(t, p.DoOnly(t.Context(), nil, testkit.Succeed))
		testkit.Is(t, p.Update(pipeline.New("dep").Use(slots(2), timeout.Total(time.Second), forcedOpen())))
		testkit.Is(t, p.DoOnly(t.Context(), some, testkit.Hang), timeout.ErrExceeded)
		testkit.Is(t, occupant.End(nil))
		testkit.Equal(t, "calls observed", len(record.Events(pipeline.CallEnded)), 5)
	})
}

func TestWithoutPassesByJustThoseKinds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, slots(1), threeTries())
		some, attempts := []pipeline.Kind{bulkhead.Kind}, 0
		occupant := testkit.Start(t.Context(), p)
		testkit.Is(t, p.DoOnly(t.Context(), some, testkit.Succeed), bulkhead.ErrFull)
		testkit.Is(t, p.DoWithout(t.Context(), nil, testkit.Succeed), bulkhead.ErrFull)
		testkit.Is(t, p.DoWithout(t.Context(), some, counted(&attempts, testkit.Fail)), errDown)
		testkit.Equal(t, "attempts", attempts, 3)
		done, err := pipeline.OpenWithout(t.Context(), p, some, testkit.Succeed)
		testkit.Is(t, err)
		done(nil)
		testkit.Is(t, occupant.End(nil))
	})
}

func TestUpdateAndAttachAreSafeUnderTraffic(t *testing.T) {
	room := slots(100)
	p := build(t, room)
	some := []pipeline.Kind{bulkhead.Kind}
	var users sync.WaitGroup
	repeat := func(f func(i int) error) {
		users.Go(func() {
			for i := range 300 {
				if err := f(i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for _, d := range doors {
		repeat(func(int) error { return d.call(t.Context(), p, testkit.Succeed) })
	}
	repeat(func(int) error { return p.DoOnly(t.Context(), some, testkit.Succeed) })
	repeat(func(int) error { p.Attach(new(pipelinetest.Recorder))(); return nil })
	repeat(func(i int) error {
		b := pipeline.New("dep").Use(slots(100 + i))
		if i%2 == 0 {
			b.Use(opensAfter(1), threeTries(), lonePacer(), timeout.Total(time.Hour))
		}
		return p.Update(b)
	})
	users.Wait()
	wantActive(t, room, 0)
	testkit.Equal(t, "successes", p.Count(pipeline.Success), int64(300*(len(doors)+1)))
}

func TestAnErrorDoesNotKeepItsPipelineAlive(t *testing.T) {
	p := build(t, retry.New(retry.Config{MaxAttempts: 1}))
	err, dropped := p.Do(t.Context(), testkit.Fail), weak.Make(p)
	runtime.GC()
	testkit.Equal(t, "collected", dropped.Value() == nil, true)
	testkit.Is(t, err, retry.ErrExhausted)
}
