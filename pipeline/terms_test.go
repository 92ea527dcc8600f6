package pipeline_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestAPolicyThatSleepsInEnterTakesNothingFromTheAttempt(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		for _, place := range []pipeline.Place{pipeline.PlaceTotalTimeout.Inside(), pipeline.PlaceAttemptTimeout.Outside()} {
			var seen pipeline.Result
			p := build(t, timeout.Total(time.Minute), seenByBreaker(&seen), lonePacer(), timeout.Attempt(time.Second),
				onEnter(place, func(*pipeline.Call) error { time.Sleep(900 * time.Millisecond); return nil }))
			began := time.Now()
			testkit.Is(t, d.call(t.Context(), p, testkit.Hang), timeout.ErrExceeded)
			testkit.Equal(t, "the call", time.Since(began), 1900*time.Millisecond)
			testkit.Equal(t, "the attempt", seen.Waited, time.Second)
		}
	})
}

// A follower writes down what it hears.
type follower struct {
	journal
	first         atomic.Pointer[time.Duration]
	beforeNextTry func(*pipeline.Call) error
}

func (f *follower) policy() pipeline.Policy {
	return onEnter(pipeline.PlaceBreaker, func(c *pipeline.Call) error { c.Follow(f); return nil })
}

func (f *follower) AttemptStarted(c *pipeline.Call, at time.Duration) pipeline.Ticket {
	f.first.CompareAndSwap(nil, &at)
	f.Add(fmt.Sprintf("start%d+%v", c.Attempts(), at-*f.first.Load()))
	return pipeline.Ticket(c.Attempts())
}

func (f *follower) AttemptEnded(c *pipeline.Call, t pipeline.Ticket) {
	f.Add(fmt.Sprintf("end%d:%v:%v", t, c.Result().Outcome(), c.Result().Waited))
}

func (f *follower) BeforeNextTry(c *pipeline.Call, _ pipeline.Ticket) error {
	if f.beforeNextTry == nil {
		return nil
	}
	return f.beforeNextTry(c)
}

func TestAFollowerHearsOfEachAttempt(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		f, n := new(follower), 0
		testkit.Panics(func() {
			_ = d.call(t.Context(), build(t, f.policy(), threeTries(), lonePacer()), func(context.Context) error {
				time.Sleep(time.Second)
				if n++; n == 2 {
					panic("boom")
				}
				return errDown
			})
		})
		f.want(t, "start1+0s end1:failure:1s start2+1.1s end2:failure:1s")
	})
}

func TestAFollowerHearsOfAHedgeThatLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := new(follower)
		var n atomic.Int32
		_, err := pipeline.Race(t.Context(), build(t, f.policy(), newPacer(time.Second, 2)), valued(func(ctx context.Context) error {
			if n.Add(1) == 1 {
				return testkit.Hang(ctx)
			}
			return nil
		}), nil)
		testkit.Is(t, err)
		synctest.Wait()
		f.want(t, "start1+0s start2+1s end2:success:0s end1:cancelled:1s")
	})
}

func TestAFollowerCanDelayOrRefuseTheNextTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &follower{beforeNextTry: func(c *pipeline.Call) error {
			if c.Attempts() == 2 {
				return errNo
			}
			return c.Sleep(time.Minute)
		}}
		began, n := time.Now(), 0
		err := build(t, f.policy(), threeTries(), timeout.Attempt(time.Second)).Do(t.Context(), counted(&n, testkit.Fail))
		testkit.Is(t, err, errNo, errDown)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "attempts", n, 2)
		testkit.Equal(t, "time", time.Since(began), time.Minute+300*time.Millisecond)
	})
}

func TestAValueReachesTheFunctionUntilItsPolicyIsEnteredAnew(t *testing.T) {
	type key string
	throughEachDoor(t, func(t *testing.T, d door) {
		var j journal
		outer := onEnter(pipeline.PlaceBreaker, func(c *pipeline.Call) error { c.WithValue(key("outer"), "o"); return nil })
		inner := onEnter(pipeline.PlaceChaos, func(c *pipeline.Call) error {
			if c.Attempts() < 2 {
				c.WithValue(key("inner"), c.Attempts())
			}
			return nil
		})
		_ = d.call(t.Context(), build(t, outer, threeTries(), lonePacer(), inner), func(ctx context.Context) error {
			j.Add(fmt.Sprint(ctx.Value(key("outer")), ctx.Value(key("inner"))))
			return errDown
		})
		j.want(t, "o0 o1 o<nil>")
	})
}

func TestSharedStateIsOneForAllOfACallsAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		count := onEnter(pipeline.PlaceHedge.Inside(), func(c *pipeline.Call) error {
			pipeline.Shared(c, func(n *int) { *n++; j.Add(fmt.Sprint(*n)) })
			return nil
		})
		p := build(t, retry.New(retry.Config{MaxAttempts: 2}), newPacer(time.Millisecond, 2), count)
		for range 2 {
			_, _ = pipeline.Race(t.Context(), p, valued(testkit.After(time.Second, errDown)), nil)
		}
		j.want(t, "1 2 3 4 1 2 3 4")
	})
	p := build(t, onEnter(0, func(c *pipeline.Call) error {
		pipeline.Shared(c, func(n *[4]int) { n[0]++ })
		return nil
	}))
	testkit.Equal(t, "allocations", testkit.Allocs(func() { _ = p.Do(t.Context(), testkit.Succeed) }), 0)
}

func TestAPolicyCanTryAgainAfterARefusal(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		began, refusal := time.Now(), errNo
		p := build(t, onExit(0, func(c *pipeline.Call) { c.AgainIfRefused(time.Second) }), lonePacer(),
			onEnter(pipeline.PlaceRateLimit, func(*pipeline.Call) error {
				if time.Since(began) < 2*time.Second {
					return refusal
				}
				return nil
			}))
		wantSame(t, d.call(t.Context(), p, testkit.Fail), errDown)
		testkit.Equal(t, "time", time.Since(began), 2*time.Second)

		began, refusal = time.Now(), pipeline.NoRetry(errNo)
		testkit.Is(t, d.call(t.Context(), p, testkit.Succeed), pipeline.ErrRejected)
	})
}

func TestAPolicyCanTellThatACallHasAFallback(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		testkit.Is(t, d.call(t.Context(), build(t, onEnter(0, func(c *pipeline.Call) error {
			testkit.Equal(t, "has a fallback", c.HasFallback(), d.name == "GetOr")
			return nil
		})), testkit.Succeed))
	})
}

func TestARaceKeepsTheLongestWaitThatWasAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n atomic.Int32
		began := time.Now()
		p := build(t, retry.New(retry.Config{MaxDelay: time.Minute, NoJitter: true}), newPacer(100*time.Millisecond, 3), timeout.Attempt(time.Second))
		_, err := pipeline.Race(t.Context(), p, valued(func(ctx context.Context) error {
			switch n.Add(1) {
			case 1:
				return testkit.Hang(ctx)
			case 2:
				return pipeline.RetryAfter(errDown, 30*time.Second)
			}
			return nil
		}), nil)
		testkit.Is(t, err)
		testkit.Equal(t, "the third attempt", time.Since(began), 31*time.Second)
	})
}

// A fragile follower counts the attempts that it believes to be running.
type fragile struct {
	panicsIn string
	running  atomic.Int32
}

func (f *fragile) at(name string, place pipeline.Place) pipeline.Policy {
	return &custom{name: name, place: place, enter: func(c *pipeline.Call) error { c.Follow(f); return nil }}
}

func (f *fragile) hear(method string) {
	if method == f.panicsIn {
		panic(method)
	}
}

func (f *fragile) AttemptStarted(*pipeline.Call, time.Duration) pipeline.Ticket {
	f.hear("AttemptStarted")
	f.running.Add(1)
	return 0
}

func (f *fragile) AttemptEnded(*pipeline.Call, pipeline.Ticket) {
	f.running.Add(-1)
	f.hear("AttemptEnded")
}

func (f *fragile) BeforeNextTry(*pipeline.Call, pipeline.Ticket) error {
	f.hear("BeforeNextTry")
	return nil
}

func TestEachStartHasOneEndWhenAFollowerPanics(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		for _, method := range []string{"AttemptStarted", "AttemptEnded", "BeforeNextTry"} {
			all, slot := []*fragile{{}, {panicsIn: method}, {panicsIn: method}, {}}, slots(1)
			policies := []pipeline.Policy{slot, threeTries(), lonePacer()}
			for i, f := range all {
				policies = append(policies, f.at(fmt.Sprint("follower", i), pipeline.PlaceBreaker))
			}
			p := build(t, policies...)
			testkit.Panics(func() { _ = d.call(t.Context(), p, testkit.Fail) })
			wantOutcomes(t, p, pipeline.Failure)
			wantActive(t, slot, 0)
			for i, f := range all {
				testkit.Equal(t, fmt.Sprintf("attempts running for follower %d after a panic in %s", i, method), f.running.Load(), 0)
			}
		}
	})
}

func TestLaterWaitsForTheSlotFromInsideARace(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var j journal
		slot := slots(1)
		p := build(t, slot, threeTries(), lonePacer(), onExit(pipeline.PlaceChaos, func(c *pipeline.Call) {
			c.Later(func() { j.Add(fmt.Sprint(testkit.Level(t, slot, "active"))) })
		}))
		testkit.Is(t, d.call(t.Context(), p, testkit.Fail), errDown)
		j.want(t, "0 0 0")
	})
}

func TestLaterRunsForAHedgeThatLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		p := build(t, newPacer(time.Second, 2), onExit(pipeline.PlaceChaos, func(c *pipeline.Call) {
			outcome := c.Result().Outcome()
			c.Later(func() { j.Add(outcome.String()) })
		}))
		_, err := pipeline.Race(t.Context(), p, succeedsLate, nil)
		testkit.Is(t, err)
		time.Sleep(time.Minute)
		j.want(t, "success success")
	})
}

func succeedsLate(context.Context) (int, error) {
	time.Sleep(2 * time.Second)
	return 1, nil
}

func TestAHedgeIsTimedFromItsOwnStartWhenTheRacerSetsALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, racer := new(follower), newPacer(time.Second, 2)
		racer.enter = func(c *pipeline.Call) error { c.Limit(&pipeline.Limit{After: time.Minute}); return nil }
		_, _ = pipeline.Race(t.Context(), build(t, f.policy(), racer), succeedsLate, nil)
		time.Sleep(time.Minute)
		f.want(t, "start1+0s start2+1s end1:success:2s end2:success:2s")
	})
}

func TestAHedgedAttemptsLocalNeverReachesAPolicyOutsideTheRace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outer := countingGatekeeper{onExit(0, func(c *pipeline.Call) { testkit.Equal(t, "its Local", *pipeline.Local[int](c), 0) })}
		p := build(t, outer, lonePacer(), onEnter(pipeline.PlaceChaos, func(c *pipeline.Call) error { c.MayRepeat(); return nil }))
		_, err := pipeline.Race(t.Context(), p, valued(testkit.Succeed), nil)
		testkit.Is(t, err)
	})
}

type countingGatekeeper struct{ *custom }

func (countingGatekeeper) MayRepeat(c *pipeline.Call, _ pipeline.Ticket) bool {
	*pipeline.Local[int](c)++
	return true
}

func TestAFollowerThatIsEnteredAnewHearsOfEachAttemptOnce(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		f := new(follower)
		inner := onEnter(pipeline.PlaceChaos, func(c *pipeline.Call) error { c.Follow(f); return nil })
		_ = d.call(t.Context(), build(t, threeTries(), lonePacer(), inner), testkit.Fail)
		f.want(t, "start1+0s end1:failure:0s start2+100ms end2:failure:0s start3+300ms end3:failure:0s")
	})
}

func TestAPanicInExitWithdrawsItsRequestForAnotherTry(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var j journal
		began := time.Now()
		p := build(t, journalled(&j, "outer", 0), onExit(pipeline.PlaceRetry, func(c *pipeline.Call) {
			c.Again(time.Hour)
			panic("boom")
		}))
		testkit.Panics(func() { _ = d.call(t.Context(), p, testkit.Fail) })
		j.want(t, ">outer <outer")
		testkit.Equal(t, "time", time.Since(began), 0)
	})
}

func TestASlowObserverIsNotCountedAsWaitingForTheDependency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen pipeline.Result
		p := build(t, seenByBreaker(&seen), timeout.Attempt(time.Minute))
		p.Attach(pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
			if e.Type == pipeline.AttemptStarted {
				time.Sleep(time.Second)
			}
			return ctx
		}))
		testkit.Is(t, p.Do(t.Context(), testkit.After(time.Millisecond, nil)))
		testkit.Equal(t, "the attempt", seen.Waited, time.Millisecond)
	})
}
