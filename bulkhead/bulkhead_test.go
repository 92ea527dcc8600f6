package bulkhead_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func activeAndQueued(t *testing.T, b *bulkhead.Bulkhead) [2]int64 {
	return [2]int64{testkit.Level(t, b, "active"), testkit.Level(t, b, "queued")}
}

func TestDefaults(t *testing.T) {
	for want, c := range map[string]bulkhead.Config{
		"max_concurrent=1000":                      {},
		"max_concurrent=1000 max_queue=5":          {MaxQueue: 5},
		"max_concurrent=7 max_queue=7 max_wait=1s": {MaxConcurrent: 7, MaxWait: time.Second},
	} {
		p, _ := testkit.Recorded(t, bulkhead.New(c))
		testkit.Equal(t, "description", p.String(), "dep\n  bulkhead "+want)
	}
}

func TestEveryMistakeIsReported(t *testing.T) {
	_, err := pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: -1, MaxQueue: 1 << 40, MaxWait: -time.Second})).Build()
	for _, want := range []string{"MaxConcurrent is -1", "MaxQueue is 1099511627776: must be at most", "MaxWait is -1s"} {
		if err == nil || !strings.Contains(err.Error(), "bulkhead: "+want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}

func TestWithNoQueueAFullBulkheadRefusesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, log := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
		holder, refused := testkit.Start(t.Context(), p), testkit.Start(t.Context(), p)
		testkit.Equal(t, "over without running", refused.Over() && !refused.Ran(), true)
		err := refused.Wait()
		testkit.Is(t, err, bulkhead.ErrFull, pipeline.ErrRejected)
		testkit.Equal(t, "text", err.Error(), "dep: bulkhead is full")

		testkit.Is(t, holder.End(nil))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		testkit.Equal(t, "decisions", strings.Join(log.Decisions(), " "), "bulkhead.admitted bulkhead.rejected bulkhead.admitted")
	})
}

func TestAHerdFillsTheQueueAndTheRestAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 10})
		p := testkit.Build(t, pipeline.New("dep").Use(b))
		holder := testkit.Start(t.Context(), p)
		for range 100_000 {
			go func() { _ = p.Do(t.Context(), testkit.Succeed) }()
		}
		synctest.Wait()
		testkit.Equal(t, "active and queued", activeAndQueued(t, b), [2]int64{1, 10})
		testkit.Equal(t, "refused", p.Count(pipeline.Rejected), 99_990)
		testkit.Is(t, holder.End(nil))
		testkit.Equal(t, "served", p.Count(pipeline.Success), 11)
	})
}

func TestThoseBehindACancelledWaiterGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, log := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 3}))
		ctx, cancel := context.WithCancel(t.Context())
		holder, first, second := testkit.Start(t.Context(), p), testkit.Start(ctx, p), testkit.Start(t.Context(), p)
		cancel()
		testkit.Equal(t, "the waiter's error", first.Wait(), context.Canceled)
		time.Sleep(time.Second)
		testkit.Is(t, holder.End(nil))
		testkit.Is(t, second.End(nil))
		testkit.Equal(t, "the wait reported", log.Figure("bulkhead.admitted", "wait"), "1s")
		testkit.Equal(t, "cancelled", p.Count(pipeline.Cancelled), 1)
	})
}

func TestHowLongAWaiterWaits(t *testing.T) {
	const s, none = time.Second, 0
	for name, c := range map[string]struct{ maxWait, deadline, total, want time.Duration }{
		"MaxWait":                 {s, none, none, s},
		"half of its deadline":    {none, 4 * s, none, 2 * s},
		"half of the total":       {none, none, 6 * s, 3 * s},
		"MaxWait if that is less": {s, 4 * s, 6 * s, s},
		"half if that is less":    {5 * s, 8 * s, 6 * s, 3 * s},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shared := bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1, MaxWait: c.maxWait})
				testkit.Start(t.Context(), testkit.Build(t, pipeline.New("holder").Use(shared)))

				b, ctx := pipeline.New("dep").Use(shared), t.Context()
				if c.total != none {
					b.Use(timeout.Total(c.total))
				}
				if c.deadline != none {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, c.deadline)
					defer cancel()
				}
				began := time.Now()
				err := testkit.Build(t, b).Do(ctx, testkit.Succeed)
				testkit.Is(t, err, bulkhead.ErrFull, pipeline.ErrRejected)
				testkit.IsNot(t, err, context.DeadlineExceeded)
				testkit.Equal(t, "wait", time.Since(began), c.want)
				testkit.Equal(t, "active and queued", activeAndQueued(t, shared), [2]int64{1, 0})
			})
		})
	}
}

func TestTimeInTheQueueIsTheTotalsButNotTheAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}),
			timeout.Total(time.Minute), timeout.Attempt(3*time.Second))
		p = testkit.Build(t, pipeline.New("unobserved").Use(p.Policies()...))
		go func() { _ = p.Do(t.Context(), testkit.After(2*time.Second, nil)) }()
		synctest.Wait()
		testkit.Is(t, p.Do(t.Context(), testkit.After(2*time.Second, nil)))
	})
}

func TestWhenFullItAsksTheCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		circuit := breaker.New(breaker.Config{})
		p, log := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 5}), circuit)
		holder := testkit.Start(t.Context(), p)
		circuit.ForceOpen()
		log.Reset()

		err := p.Do(t.Context(), testkit.Succeed)
		testkit.Is(t, err, breaker.ErrOpen, pipeline.ErrRejected)
		testkit.IsNot(t, err, bulkhead.ErrFull)
		testkit.Is(t, holder.End(nil))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		testkit.Equal(t, "decisions", strings.Join(log.Decisions(), " "), "breaker.rejected bulkhead.admitted breaker.rejected")
	})
}

func TestPanicsCostNoSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 3}))
		for range 3 {
			testkit.Equal(t, "the panic", testkit.Panics(func() {
				_ = p.Do(t.Context(), func(context.Context) error { panic("boom") })
			}), "boom")
		}
		for range 3 {
			testkit.Equal(t, "admitted", testkit.Start(t.Context(), p).Ran(), true)
		}
	})
}

func TestALongQueueUnderOverload(t *testing.T) {
	// Ten slots of 100 ms serve 100 calls a second. 300 are offered, for 20 s.
	overload := func(t *testing.T, dependency func(context.Context) error) (served, openings int) {
		p, log := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 10, MaxQueue: 1000}), breaker.New(breaker.Config{}))
		var wg sync.WaitGroup
		for range 6000 {
			wg.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
				defer cancel()
				_ = p.Do(ctx, dependency)
			})
			time.Sleep(time.Second / 300)
		}
		wg.Wait()
		return int(p.Count(pipeline.Success)), log.Count("breaker.opened")
	}
	synctest.Test(t, func(t *testing.T) {
		if served, openings := overload(t, testkit.After(100*time.Millisecond, nil)); served < 2000 || openings > 0 {
			t.Errorf("healthy: served %d and opened %d times, want 2000 or more, and never", served, openings)
		}
		if _, openings := overload(t, testkit.Hang); openings == 0 {
			t.Error("hung: the circuit never opened")
		}
	})
}

// In real time, so that slots are handed out just as waiters give up.
func TestTheLimitHoldsUnderContention(t *testing.T) {
	b := bulkhead.New(bulkhead.Config{MaxConcurrent: 3, MaxQueue: 4})
	p := testkit.Build(t, pipeline.New("dep").Use(b))
	var inFlight atomic.Int64
	var wg sync.WaitGroup
	for seed := range uint64(12) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 1000 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(200))*time.Microsecond)
				err := p.Do(ctx, func(context.Context) error {
					defer inFlight.Add(-1)
					if n := inFlight.Add(1); n > 3 {
						t.Errorf("%d calls in flight", n)
					}
					time.Sleep(time.Microsecond)
					return nil
				})
				cancel()
				if err != nil && !errors.Is(err, bulkhead.ErrFull) && !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	testkit.Equal(t, "active and queued", activeAndQueued(t, b), [2]int64{})

	synctest.Test(t, func(t *testing.T) { // no spare slot is left lying in the queue
		for i := range 4 {
			testkit.Equal(t, "admitted", testkit.Start(t.Context(), p).Ran(), i < 3)
		}
	})
}
