package ratelimit_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// drained returns a pipeline with a token a second, and none left.
func drained(t *testing.T, maxWait time.Duration, others ...pipeline.Policy) *pipeline.Pipeline {
	t.Helper()
	p, _ := testkit.Recorded(t, append(others, ratelimit.New(ratelimit.Config{PerSecond: 1, MaxWait: maxWait}))...)
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	return p
}

// startsAfter requires a waiting call's function to start exactly d from now.
func startsAfter(t *testing.T, c *testkit.Pending, d time.Duration) {
	t.Helper()
	time.Sleep(d - 1)
	synctest.Wait()
	testkit.Equal(t, "started early", c.Ran(), false)
	time.Sleep(time.Nanosecond)
	synctest.Wait()
	testkit.Equal(t, "started on time", c.Ran(), true)
	testkit.Is(t, c.End(nil))
}

func TestWaitersAreServedInOrderUpToMaxWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ratelimit.New(ratelimit.Config{PerSecond: 10, Burst: 1, MaxWait: 300 * time.Millisecond})
		p, r := testkit.Recorded(t, l)
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		line := []*testkit.Pending{testkit.Start(t.Context(), p), testkit.Start(t.Context(), p), testkit.Start(t.Context(), p)}
		comeBackIn(t, p.Do(t.Context(), testkit.Succeed), 400*time.Millisecond)
		testkit.Equal(t, "queued", testkit.Level(t, l, "queued"), 3)
		testkit.Equal(t, "delay", r.Figure("ratelimit.delayed", "delay"), "300ms")
		for _, c := range line {
			startsAfter(t, c, 100*time.Millisecond)
		}
		testkit.Equal(t, "admitted", r.Count("ratelimit.admitted"), 4)
	})
}

func TestAWaitThatCannotEndInTimeIsRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
		defer cancel()
		comeBackIn(t, drained(t, time.Hour).Do(ctx, testkit.Succeed), time.Second)
		comeBackIn(t, drained(t, time.Hour, timeout.Total(900*time.Millisecond)).Do(t.Context(), testkit.Succeed), time.Second)
		testkit.Equal(t, "time taken", time.Since(began), 0)
	})
}

func TestTheWaitIsNoPartOfTheAttemptTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := drained(t, time.Hour, timeout.Attempt(100*time.Millisecond))
		testkit.Is(t, p.Do(t.Context(), testkit.After(99*time.Millisecond, nil)))
	})
}

func TestALongLineDoesNotOpenAHealthyCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, r := testkit.Recorded(t, timeout.Total(time.Second), breaker.New(breaker.Config{ConsecutiveFailures: 1}),
			ratelimit.New(ratelimit.Config{PerSecond: 100, Burst: 1, MaxWait: time.Minute}))
		traffic := simulate.NewTraffic(1)
		tally := traffic.Offer(300, 10*time.Second, func() error { return p.Do(t.Context(), testkit.After(200*time.Millisecond, nil)) })
		traffic.Wait()
		testkit.Equal(t, "openings", r.Count("breaker.opened"), 0)
		if tally.Goodput() < 100 {
			t.Errorf("served %.0f a second, want the whole rate", tally.Goodput())
		}
	})
}

func TestACancelledWaitersTokenGoesBackWhereverItStood(t *testing.T) {
	for place := range 3 {
		synctest.Test(t, func(t *testing.T) {
			p := drained(t, 3*time.Second)
			ctx, cancel := context.WithCancel(t.Context())
			contexts := []context.Context{t.Context(), t.Context(), t.Context()}
			contexts[place] = ctx
			var line []*testkit.Pending
			for _, ctx := range contexts {
				line = append(line, testkit.Start(ctx, p))
			}
			cancel()
			err := line[place].Wait()
			testkit.Is(t, err, context.Canceled)
			testkit.IsNot(t, err, ratelimit.ErrLimited)

			for _, c := range append(slices.Delete(line, place, place+1), testkit.Start(t.Context(), p)) {
				startsAfter(t, c, time.Second)
			}
		})
	}
}

func TestAWholeLineThatCancelsLeavesNoDebt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := drained(t, time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		for range 100 {
			testkit.Start(ctx, p)
		}
		cancel()
		time.Sleep(time.Second)
		testkit.Equal(t, "idle", p.Idle(), true)
	})
}

func TestARetryThatWaitedMakesNoAttemptOnceTheCircuitIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{})
		p, _ := testkit.Recorded(t, b, retry.New(retry.Config{}), ratelimit.New(ratelimit.Config{PerSecond: 1, MaxWait: time.Minute}))
		time.AfterFunc(500*time.Millisecond, b.ForceOpen)
		runs := 0
		err := p.Do(t.Context(), func(context.Context) error { runs++; return testkit.ErrDown })
		testkit.Is(t, err, retry.ErrExhausted, testkit.ErrDown)
		testkit.Equal(t, "attempts", runs, 1)
	})
}

func TestAHigherRateReachesThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := drained(t, time.Minute)
		first, second := testkit.Start(t.Context(), p), testkit.Start(t.Context(), p)
		reload(t, p, ratelimit.Config{PerSecond: 10, MaxWait: time.Minute})
		startsAfter(t, first, 100*time.Millisecond)
		startsAfter(t, second, 100*time.Millisecond)
	})
}

func TestALowerRateRefusesThoseItWouldKeepTooLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := drained(t, 5*time.Second)
		first, second := testkit.Start(t.Context(), p), testkit.Start(t.Context(), p)
		reload(t, p, ratelimit.Config{PerSecond: 0.25, MaxWait: 5 * time.Second})
		startsAfter(t, first, 4*time.Second)
		comeBackIn(t, second.Wait(), 4*time.Second)
	})
}

func TestAWaiterStuckBehindAReloadEndsWithItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := drained(t, time.Hour), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		patient, hurried := testkit.Start(t.Context(), p), testkit.Start(ctx, p)
		reload(t, p, ratelimit.Config{PerSecond: 0.01, MaxWait: time.Hour})
		if hurried.Wait() == nil || hurried.Ran() {
			t.Error("it ran")
		}
		testkit.Equal(t, "time taken", time.Since(began), 10*time.Second)
		startsAfter(t, patient, 90*time.Second)
	})
}

func TestNoIntervalSeesMoreThanRateTimesLengthPlusBurst(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			c := ratelimit.Config{PerSecond: 1 + 30*random.Float64(), Burst: 1 + random.IntN(10), MaxWait: time.Duration(seed%3) * time.Second}
			p, _ := testkit.Recorded(t, ratelimit.New(c))
			var mu sync.Mutex
			var starts []time.Time
			var callers sync.WaitGroup
			// Bursts on both sides of each second's boundary, some of which cancel.
			for _, gap := range slices.Repeat([]time.Duration{998 * time.Millisecond, 2 * time.Millisecond}, 8) {
				time.Sleep(gap)
				for range random.IntN(40) {
					ctx, cancel := context.WithCancel(t.Context())
					time.AfterFunc(time.Duration(random.Int64N(int64(3*time.Second))), cancel)
					callers.Go(func() {
						_ = p.Do(ctx, func(context.Context) error {
							mu.Lock()
							defer mu.Unlock()
							starts = append(starts, time.Now())
							return nil
						})
					})
				}
			}
			callers.Wait()
			if len(starts) < 8 {
				t.Fatalf("only %d calls got in", len(starts))
			}
			for i, from := range starts {
				for n, to := range starts[i:] {
					if length := to.Sub(from); float64(n+1) > c.PerSecond*length.Seconds()+float64(c.Burst)+1e-6 {
						t.Fatalf("%+v: %d calls in %v", c, n+1, length)
					}
				}
			}
		})
	}
}

func TestThePauseOfAProcessIsNotMadeUpForWithABurst(t *testing.T) {
	const maxWait, burst = 10 * time.Second, 10
	for _, pause := range []time.Duration{2 * time.Second, 30 * time.Second} {
		testkit.Virtually(t, pause.String(), func(t *testing.T) {
			// Every waiter stands still once it has its place in line.
			freeze := pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
				if e.Decision == "delayed" {
					time.Sleep(pause)
				}
				return ctx
			})
			p := testkit.Build(t, pipeline.New("partner").Use(ratelimit.New(ratelimit.Config{PerSecond: 50, Burst: burst, MaxWait: maxWait})).Observe(freeze))
			began, attempts := time.Now(), make(chan time.Duration, 500)
			var callers sync.WaitGroup
			for range cap(attempts) {
				callers.Go(func() {
					_ = p.Do(t.Context(), func(context.Context) error { attempts <- time.Since(began); return nil })
				})
			}
			callers.Wait()
			close(attempts)
			soon := 0
			for at := range attempts {
				if at >= pause && at <= pause+100*time.Millisecond {
					soon++
				}
			}
			if soon < burst || soon > burst+5 {
				t.Errorf("%d attempts in the 100 ms after the pause", soon)
			}
			if took := time.Since(began); took > max(pause, maxWait) {
				t.Errorf("the last call waited %v", took)
			}
		})
	}
}
