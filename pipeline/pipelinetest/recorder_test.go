package pipelinetest_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestRecorderKeepsDecisionsInOrderWithTheirOwnFigures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, bulkhead.New(bulkhead.Config{}), retry.New(retry.Config{Delay: time.Second, NoJitter: true}))
		testkit.Repeat(t.Context(), p, 1, testkit.Fail)

		if got, want := r.Decisions(), []string{"bulkhead.admitted", "retry.retried", "retry.retried", "retry.gave_up"}; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		testkit.Equal(t, "count", r.Count("retry.retried"), 2)
		testkit.Equal(t, "latest delay", r.Figure("retry.retried", "delay"), "2s")
		testkit.Equal(t, "first delay", r.Events(pipeline.Decided)[0].Figures[1].String(), "delay=1s")
		testkit.Equal(t, "unknown figure", r.Figure("retry.retried", "colour"), "")
		testkit.Equal(t, "unknown decision", r.Figure("breaker.opened", "rate"), "")
		testkit.Equal(t, "ends", len(r.Events(pipeline.AttemptEnded|pipeline.CallEnded)), 4)

		r.Reset()
		testkit.Equal(t, "after Reset", len(r.Events(pipeline.AnyEvent)), 0)
	})
}

func TestRecorderMissesNothingFromConcurrentCalls(t *testing.T) {
	p, r := testkit.Recorded(t, bulkhead.New(bulkhead.Config{}))
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			testkit.Repeat(t.Context(), p, 100, testkit.Succeed)
			r.Decisions()
		})
	}
	callers.Wait()
	testkit.Equal(t, "admitted", r.Count("bulkhead.admitted"), 800)
}
