package pipeline_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// deaf ignores its context, and answers after d.
func deaf(d time.Duration, v string, err error) func(context.Context) (string, error) {
	return func(context.Context) (string, error) {
		time.Sleep(d)
		return v, err
	}
}

func TestAbandonedWorkKeepsItsSlotAndItsResultGoesToDiscard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded journal
		room, circuit, start := slots(1), opensAfter(1), time.Now()
		p, record := testkit.Recorded(t, room, circuit, threeTries(), timeout.Attempt(time.Second))
		v, err := pipeline.Abandon(t.Context(), p, deaf(time.Minute, "late", nil), discarded.Add)
		testkit.Equal(t, "value", v, "")
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "time", time.Since(start), time.Second)
		testkit.Equal(t, "attempts", len(record.Events(pipeline.AttemptStarted)), 1)
		testkit.Equal(t, "state", circuit.State(), breaker.Open)
		wantActive(t, room, 1)

		time.Sleep(time.Minute)
		wantActive(t, room, 0)
		discarded.want(t, "late")
	})
}

func TestABulkheadBoundsAbandonedGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, slots(3), timeout.Attempt(time.Second))
		for i := range 100 {
			_, err := pipeline.Abandon(t.Context(), p, deaf(time.Minute, "", nil), nil)
			if i >= 3 {
				testkit.Is(t, err, bulkhead.ErrFull)
			}
		}
		time.Sleep(2 * time.Minute)
		testkit.Equal(t, "idle", p.Idle(), true)
	})
}

func TestAbandonReturnsWhenTheCallerCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded journal
		p, start := build(t), time.Now()
		_, err := pipeline.Abandon(cancelledIn(t, time.Second), p, deaf(time.Minute, "failed", errDown), discarded.Add)
		testkit.Is(t, err, context.Canceled)
		testkit.Equal(t, "time", time.Since(start), time.Second)
		time.Sleep(time.Minute)
		discarded.want(t, "")
		wantOutcomes(t, p, pipeline.Cancelled)
	})
}

func TestWorkThatEndsAsItIsAbandonedGoesToExactlyOnePlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, slots(1), timeout.Attempt(time.Second))
		for range 200 {
			var received journal
			if v, err := pipeline.Abandon(t.Context(), p, deaf(time.Second, "value", nil), received.Add); err == nil {
				received.Add(v)
			}
			synctest.Wait()
			received.want(t, "value")
		}
	})
}

func TestAbandonedWorkThatEndsBadlyOnlyFreesItsSlot(t *testing.T) {
	for name, c := range map[string]struct {
		work, discard func()
		logged        int
	}{
		"work panics":    {func() { panic("boom") }, nil, 1},
		"work exits":     {runtime.Goexit, nil, 0},
		"discard panics": {func() {}, func() { panic("boom") }, 1},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			log, room := captureLog(t), slots(1)
			_, _ = pipeline.Abandon(t.Context(), build(t, room, timeout.Total(time.Second)),
				valued(func(context.Context) error { time.Sleep(time.Minute); c.work(); return nil }), func(int) { c.discard() })
			time.Sleep(time.Minute)
			wantActive(t, room, 0)
			testkit.Equal(t, "log records", len(log.All()), c.logged)
		})
	}
}

func TestAnAbandonedRetryReturnsNoEarlierValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		v, err := pipeline.Abandon(within(t, time.Second), build(t, threeTries()), func(context.Context) (int, error) {
			if time.Since(began) > 0 {
				time.Sleep(time.Minute)
			}
			return 7, errDown
		}, nil)
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.Equal(t, "value", v, 0)
		time.Sleep(time.Minute)
	})
}
