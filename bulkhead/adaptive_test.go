package bulkhead_test

import (
	"context"
	"fmt"
	"math"
	"sync"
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

func (r *rig) reload(c bulkhead.Config) {
	r.t.Helper()
	testkit.Is(r.t, r.pipeline.Update(pipeline.New("dep").Use(bulkhead.New(c))))
}

func TestAdaptiveLimitStaysBetweenItsFloorAndCeiling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := bulkhead.New(bulkhead.Config{Adaptive: true, MinConcurrent: 10, InitialConcurrent: 20, MaxConcurrent: 30})
		p, r := testkit.Recorded(t, b, timeout.Attempt(time.Second))
		for _, phase := range []struct {
			fn    func(context.Context) error
			limit int64
		}{{testkit.After(work, nil), 30}, {testkit.Hang, 10}, {testkit.After(work, nil), 30}} {
			var callers sync.WaitGroup
			for range 25 {
				callers.Go(func() {
					for range 40 {
						_ = p.Do(t.Context(), phase.fn)
						time.Sleep(work)
					}
				})
			}
			callers.Wait()
			testkit.Equal(t, "limit", testkit.Level(t, b, "limit"), phase.limit)
			testkit.Equal(t, "limit reported", r.Figure("bulkhead.resized", "limit"), fmt.Sprint(phase.limit))
		}
	})
}

func TestAdaptiveLimitIsNotMovedByWhatSaysNothingOfLoad(t *testing.T) {
	for name, call := range map[string]func(*rig) error{
		"quick failures": func(r *rig) error {
			return r.pipeline.Do(context.Background(), testkit.After(work/10, pipeline.NoRetry(testkit.ErrDown)))
		},
		"impatient callers": func(r *rig) error {
			ctx, cancel := context.WithTimeout(context.Background(), work/10)
			defer cancel()
			return r.pipeline.Do(ctx, r.server.Serve)
		},
		"backoff": func(r *rig) error {
			err := testkit.ErrDown
			return r.pipeline.Do(context.Background(), func(ctx context.Context) error {
				if failed := err; failed != nil {
					err = nil
					return failed
				}
				return r.server.Serve(ctx)
			})
		},
		"a body that is read slowly": func(r *rig) error {
			_, done, err := pipeline.Open(context.Background(), r.pipeline, func(ctx context.Context) (int, error) { return 0, r.server.Serve(ctx) })
			time.Sleep(3 * work)
			done(nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, bulkhead.Config{Adaptive: true, InitialConcurrent: 100}, 100, steadyWork, retry.New(retry.Config{Delay: 3 * work, NoBudget: true}))
				for _, call := range []func() error{r.call, func() error { return call(r) }, r.call} {
					r.Offer(200, 3*time.Second, call)
					r.Wait()
					testkit.Equal(t, "limit", r.limit(), 100)
				}
			})
		})
	}
}

func TestLowPriorityIsKeptFromTheLastQuarterAndTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{})
		p, r := testkit.Recorded(t, b, bulkhead.New(bulkhead.Config{Adaptive: true, InitialConcurrent: 4, MaxQueue: 1}))
		low := bulkhead.LowPriority(t.Context())
		for range 3 {
			testkit.Equal(t, "a low-priority call ran", testkit.Start(low, p).Ran(), true)
		}
		testkit.Is(t, p.Do(low, testkit.Succeed), bulkhead.ErrFull, pipeline.ErrRejected)
		testkit.Equal(t, "reason", r.Figure("bulkhead.rejected", "reason"), "low_priority")
		last := testkit.Start(t.Context(), p)
		testkit.Equal(t, "a usual call ran", last.Ran(), true)

		queued := testkit.Start(t.Context(), p)
		testkit.Is(t, last.End(nil))
		testkit.Equal(t, "a usual call queued and ran", queued.Ran(), true)

		b.ForceOpen()
		testkit.Is(t, p.Do(low, testkit.Succeed), breaker.ErrOpen)
	})
}

func TestLowPriorityCanUseAFixedOrSingleSlot(t *testing.T) {
	for slots, c := range map[int]bulkhead.Config{4: {MaxConcurrent: 4}, 1: {MaxConcurrent: 1, Adaptive: true}} {
		synctest.Test(t, func(t *testing.T) {
			p, _ := testkit.Recorded(t, bulkhead.New(c))
			for range slots {
				testkit.Equal(t, "ran", testkit.Start(bulkhead.LowPriority(t.Context()), p).Ran(), true)
			}
		})
	}
}

func TestAReloadSwitchesBetweenFixedAndAdaptiveUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, bulkhead.Config{MaxConcurrent: 500}, 100, steadyWork)
		r.Offer(capacityOf(50), time.Second, r.call)
		r.reload(tight)
		switched := r.Offer(capacityOf(50), time.Second, r.call)

		learnt := r.limit()
		r.reload(bulkhead.Config{Adaptive: true, InitialConcurrent: 20, MaxQueue: 1})
		testkit.Equal(t, "limit after an edit", r.limit(), learnt)
		r.reload(bulkhead.Config{Adaptive: true, MaxConcurrent: 90})
		testkit.Equal(t, "limit under a lower ceiling", r.limit(), 90)

		r.reload(bulkhead.Config{MaxConcurrent: 300})
		r.Offer(capacityOf(300), time.Second/2, r.call)
		r.Wait()
		testkit.Equal(t, "fixed limit", r.limit(), 300)
		testkit.Equal(t, "refusals after the switch", switched.Failed(), 0)
		testkit.Equal(t, "idle", r.bulkhead.Idle(), true)
	})
}

func TestALoweredAdaptiveLimitIsNotIdleWhileItIsBelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, bulkhead.Config{Adaptive: true}, 4, steadyWork)
		r.Offer(3*capacityOf(4), 5*time.Second, r.call)
		r.Wait()
		testkit.Equal(t, "idle at once", r.bulkhead.Idle(), false)
		time.Sleep(time.Minute)
		testkit.Equal(t, "idle later", r.bulkhead.Idle(), true)
	})
}

func TestAdaptiveDefaultsFitTheFieldsThatAreSet(t *testing.T) {
	for c, want := range map[bulkhead.Config][3]int{
		{}:                      {1, 1000, 1000},
		{MaxConcurrent: 2}:      {1, 2, 2},
		{MinConcurrent: 50}:     {50, 1000, 1000},
		{InitialConcurrent: 20}: {4, 20, 1000},
		{InitialConcurrent: 3}:  {3, 3, 1000},
	} {
		c.Adaptive = true
		b := bulkhead.New(c)
		got := b.Config()
		testkit.Equal(t, "floor, start and ceiling", [3]int{got.MinConcurrent, b.Snapshot().Limit, got.MaxConcurrent}, want)
	}
}

func TestBuildNamesEveryAdaptiveMistake(t *testing.T) {
	for c, want := range map[bulkhead.Config]string{
		{MinConcurrent: 1, InitialConcurrent: 1, Tolerance: 2}:                            "MinConcurrent InitialConcurrent Tolerance",
		{Adaptive: true, MinConcurrent: -1, InitialConcurrent: -1, Tolerance: math.NaN()}: "MinConcurrent InitialConcurrent Tolerance",
		{Adaptive: true, MinConcurrent: 1001}:                                             "MinConcurrent",
		{Adaptive: true, MaxConcurrent: 10, InitialConcurrent: 11, Tolerance: 1}:          "InitialConcurrent Tolerance",
		{Adaptive: true, MinConcurrent: 10, InitialConcurrent: 9}:                         "InitialConcurrent",
	} {
		testkit.Equal(t, "fields", testkit.MistakenFields(t, bulkhead.New(c)), want)
	}
}

func TestAnAdaptiveCallAllocatesNothing(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{Adaptive: true})))
	testkit.Equal(t, "allocations", testkit.Allocs(func() { testkit.Repeat(t.Context(), p, 1, testkit.Succeed) }), 0)
}

func ExampleLowPriority() {
	p, err := pipeline.New("catalogue").Use(bulkhead.New(bulkhead.Config{Adaptive: true, InitialConcurrent: 2})).Build()
	if err != nil {
		panic(err)
	}
	ctx := context.Background()
	lookUp := func(context.Context) error { return nil }
	_ = p.Do(ctx, func(context.Context) error { // while one of the two slots is taken
		fmt.Println("prefetch:", p.Do(bulkhead.LowPriority(ctx), lookUp))
		fmt.Println("customer:", p.Do(ctx, lookUp))
		return nil
	})
	// Output:
	// prefetch: catalogue: bulkhead is full
	// customer: <nil>
}
