package hedge_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

func TestALateLoserKeepsTheSlotAndIsReleasedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed(), bulkhead.New(bulkhead.Config{}))
		released := make(chan int, 2)
		v, _ := attempts(ignoresContextFor(time.Second), testkit.Succeed).get(t, p, 2, delay, hedge.Release(func(v int) { released <- v }))
		testkit.Equal(t, "winner", v, 2)
		testkit.Equal(t, "the slot is free while the loser runs", p.Idle(), false)
		time.Sleep(time.Minute)
		testkit.Equal(t, "releases", len(released), 1)
		testkit.Equal(t, "released", <-released, 1)
		testkit.Equal(t, "the slot is free", p.Idle(), true)
	})
}

func TestInADeadHeatEachValueIsReturnedOrReleasedExactlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, hedge.New(hedge.Config{Delay: delay, MaxAttempts: 3, Budget: hedge.Budget{Burst: 1000}}))
		var callers sync.WaitGroup
		var owners [200][3]atomic.Int64
		for i := range owners {
			callers.Go(func() {
				own := func(v int) { owners[i][v-1].Add(1) }
				s := attempts(ignoresContextFor(3*delay), ignoresContextFor(2*delay), ignoresContextFor(delay))
				v, _ := hedge.Get(t.Context(), p, s.run, hedge.Release(own))
				own(v)
			})
		}
		callers.Wait()
		synctest.Wait()
		for i := range owners {
			for v := range owners[i] {
				testkit.Equal(t, "owners of a value", owners[i][v].Load(), 1)
			}
		}
	})
}

func TestUnderOpenOnlyTheLosersAreCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, fixed(), bulkhead.New(bulkhead.Config{}), timeout.Attempt(time.Second))
		s, released := attempts(ignoresContextFor(2*delay), testkit.Succeed), make(chan context.Context, 2)
		// The value stands for a body, which can be read while its context lasts.
		body, done, err := hedge.Open(t.Context(), p, func(ctx context.Context) (context.Context, error) {
			_, err := s.run(ctx)
			return ctx, err
		}, hedge.Release(func(body context.Context) { released <- body }))
		testkit.Is(t, err)

		time.Sleep(time.Hour)
		testkit.Is(t, body.Err())
		testkit.Equal(t, "releases", len(released), 1)
		testkit.Is(t, (<-released).Err(), context.Canceled)
		testkit.Equal(t, "the slot is free before done", p.Idle(), false)

		done(nil)
		testkit.Is(t, body.Err(), context.Canceled)
		testkit.Equal(t, "the slot is free", p.Idle(), true)
	})
}
