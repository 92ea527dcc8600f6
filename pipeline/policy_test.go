package pipeline_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

func TestAgainEntersAnewAfterTheDelayButOnlyIfThatIsSafe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := build(t, onExit(0, func(c *pipeline.Call) { c.Again(time.Second) })), time.Now()
		v, err := pipeline.Get(t.Context(), p, inTurn(testkit.Fail, testkit.Fail, testkit.Succeed))
		testkit.Is(t, err)
		testkit.Equal(t, "value", v, "3")
		testkit.Equal(t, "time", time.Since(start), 2*time.Second)
		v, _ = pipeline.Get(t.Context(), p, inTurn(returning(pipeline.NoRetry(errDown))))
		testkit.Equal(t, "value", v, "1")
	})
}

func TestAPolicyFurtherOutCannotRepeatWhatRetryGaveUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, attempts := build(t, onExit(0, func(c *pipeline.Call) { c.Again(time.Second) }), threeTries()), 0
		testkit.Is(t, p.Do(within(t, time.Minute), counted(&attempts, testkit.Fail)), errDown)
		testkit.Equal(t, "attempts", attempts, 3)
	})
}

func TestExplainAddsAReasonButNoErrorAndNoPromise(t *testing.T) {
	explaining := func(reason error) *pipeline.Pipeline {
		return build(t, onExit(0, func(c *pipeline.Call) { c.Explain(reason) }))
	}
	testkit.Is(t, explaining(errNo).Do(t.Context(), testkit.Succeed))
	testkit.Is(t, explaining(errNo).Do(t.Context(), testkit.Fail), errNo, errDown)
	wantSame(t, explaining(nil).Do(t.Context(), testkit.Fail), errDown)
	testkit.IsNot(t, explaining(pipeline.ErrRejected).Do(t.Context(), testkit.Fail), pipeline.ErrRejected)
}

func TestPrecedeRunsInsideTheNextAttemptOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		step := func(word string, fn func(context.Context) error) func(context.Context) error {
			return func(ctx context.Context) error { j.Add(word); return fn(ctx) }
		}
		p := build(t, threeTries(), timeout.Attempt(time.Second), onEnter(0, func(c *pipeline.Call) error {
			c.Precede(step("first", testkit.Succeed))
			c.Precede(step("hang", testkit.Hang))
			c.Precede(step("unreached", testkit.Succeed))
			return nil
		}))
		testkit.Is(t, p.Do(t.Context(), step("fn", testkit.Succeed)))
		j.want(t, "first hang fn")
	})
}

func TestLaterRunsWithTheSlotFreeOnceTheWorkHasEnded(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var j journal
		p := build(t, holder{journalled(&j, "slot", 1)}, lonePacer(), onExit(2, func(c *pipeline.Call) {
			c.Later(func() { j.Add("first"); panic("boom") })
			c.Later(func() { j.Add("second") })
		}))
		testkit.Equal[any](t, "panic", testkit.Panics(func() { _ = d.call(t.Context(), p, testkit.Fail) }), "boom")
		j.want(t, ">slot <slot first second")
	})
}

func TestOnChangeCanCallThroughABulkheadOfOne(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		room, nested := slots(1), errOther
		other := build(t, room)
		circuit := breaker.New(breaker.Config{ConsecutiveFailures: 1, OnChange: func(breaker.Change) {
			nested = other.Do(t.Context(), testkit.Succeed)
		}})
		_ = d.call(t.Context(), build(t, room, circuit, lonePacer()), testkit.Fail)
		testkit.Is(t, nested)
	})
}

func TestAHolderInsideRetryIsFreedBetweenAttempts(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var j journal
		_ = d.call(t.Context(), build(t, threeTries(), holder{journalled(&j, "slot", pipeline.PlaceRetry.Inside())}, lonePacer()), testkit.Fail)
		j.want(t, ">slot <slot >slot <slot >slot <slot")
	})
}

func TestALocalBelongsToOnePolicyInOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		counter := func(name string, step int) *custom {
			return &custom{name: name, place: pipeline.PlaceChaos, exit: func(c *pipeline.Call) {
				*pipeline.Local[int](c) += step
				j.Add(fmt.Sprint(*pipeline.Local[int](c)))
			}}
		}
		testkit.Repeat(t.Context(), build(t, threeTries(), counter("a", 10), counter("b", 1)), 2, testkit.Fail)
		j.want(t, "1 10 2 20 3 30 1 10 2 20 3 30")
	})
}

type gatekeeper struct{ *custom }

func (gatekeeper) MayRepeat(c *pipeline.Call, _ pipeline.Ticket) bool {
	c.Report("asked")
	return *pipeline.Local[bool](c)
}

func TestAGatekeeperAnswersAsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := gatekeeper{onEnter(0, func(c *pipeline.Call) error { *pipeline.Local[bool](c) = true; return nil })}
		p, record := testkit.Recorded(t, gate, threeTries())
		_, err := pipeline.Get(t.Context(), p, inTurn(testkit.Fail, testkit.Succeed))
		testkit.Is(t, err)
		testkit.Equal(t, "decisions", fmt.Sprint(record.Decisions()), "[on_enter.asked retry.retried on_enter.asked]")
	})
}

func TestARefuserAskedAheadAnswersAsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1})
		occupant := testkit.Start(t.Context(), build(t, room))
		p, record := testkit.Recorded(t, room, forcedOpen())
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), pipeline.ErrRejected, breaker.ErrOpen)
		testkit.Equal(t, "decisions", fmt.Sprint(record.Decisions()), "[breaker.rejected]")
		testkit.Is(t, occupant.End(nil))
	})
}

func minuteSleeper() *custom {
	return onEnter(pipeline.PlaceRateLimit, func(c *pipeline.Call) error { return c.Sleep(time.Minute) })
}

func TestAWaitThatTheTotalTimeoutEndsIsARefusalAndATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, record := testkit.Recorded(t, timeout.Total(time.Second), minuteSleeper())
		start := time.Now()
		err := p.Do(t.Context(), testkit.Succeed)
		testkit.Is(t, err, pipeline.ErrRejected, timeout.ErrExceeded)
		testkit.Equal(t, "is a timeout", os.IsTimeout(err), true)
		testkit.Equal(t, "time", time.Since(start), time.Second)
		testkit.Equal(t, "kind", record.Figure("timeout.exceeded", "timeout.kind"), "total")
	})
}

func TestAWaitGivesATieToTheCallersDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, timeout.Total(time.Second), minuteSleeper())
		for range 100 {
			wantSame(t, p.Do(within(t, time.Second), testkit.Succeed), context.DeadlineExceeded)
		}
	})
}

func TestAPolicysWaitIsNotChargedToTheAttempt(t *testing.T) {
	for name, waiter := range map[string]*custom{
		"Sleep": minuteSleeper(),
		"Context": onEnter(pipeline.PlaceRateLimit, func(c *pipeline.Call) error {
			return testkit.After(time.Minute, nil)(c.Context())
		}),
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			start := time.Now()
			_ = build(t, timeout.Total(time.Hour), waiter, timeout.Attempt(time.Second)).Do(t.Context(), testkit.Hang)
			testkit.Equal(t, "time", time.Since(start), 61*time.Second)
		})
	}
}

func TestTimeLeftIsTheFirstOfTheCallersDeadlineAndTheLimitsFurtherOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		note := onExit(pipeline.PlaceRetry, func(c *pipeline.Call) { j.Add(fmt.Sprint(c.TimeLeft())) })
		bounded := build(t, note, timeout.Total(time.Minute), timeout.Attempt(time.Second))
		_ = build(t, note).Do(t.Context(), testkit.Succeed)
		_ = bounded.Do(within(t, time.Hour), testkit.Hang)
		_ = bounded.Do(within(t, 10*time.Second), testkit.Hang)
		j.want(t, "0s false 59s true 9s true")
	})
}

func TestALimitNeedsNothingButItsDuration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := onEnter(0, func(c *pipeline.Call) error { c.Limit(&pipeline.Limit{After: time.Second}); return nil })
		err := build(t, limit).Do(t.Context(), func(ctx context.Context) error { <-ctx.Done(); return errDown })
		testkit.Equal(t, "text", err.Error(), "dep: context deadline exceeded: down")
		limit.name = "limit"
		testkit.Is(t, build(t, limit, minuteSleeper()).Do(t.Context(), testkit.Succeed), context.DeadlineExceeded)
	})
}
