package pipeline_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func failingWith(err error) func(context.Context, error) (int, error) {
	return func(context.Context, error) (int, error) { return 0, err }
}

func TestTheFallbackRunsOnceAfterEveryAttemptWithTheSlotFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		room := slots(1)
		p, record := testkit.Recorded(t, room, threeTries(), timeout.Attempt(time.Second))
		v, err := pipeline.GetOr(t.Context(), p,
			valued(func(ctx context.Context) error { j.Add("attempt"); return testkit.Hang(ctx) }),
			func(ctx context.Context, err error) (int, error) {
				j.Add("fallback")
				testkit.Equal(t, "context", ctx, t.Context())
				testkit.Is(t, err, retry.ErrExhausted, timeout.ErrExceeded)
				wantActive(t, room, 0)
				return 7, nil
			})
		testkit.Is(t, err)
		testkit.Equal(t, "value", v, 7)
		j.want(t, "attempt attempt attempt fallback")
		testkit.Equal(t, "reason", record.Figure("fallback.used", "reason"), "timeout")
		wantOutcomes(t, p, pipeline.Failure)
	})
}

func TestTheFallbackIsForAnyErrorButAnAnswerOrACancellation(t *testing.T) {
	for name, c := range map[string]struct {
		fn   func(context.Context) error
		ctx  func(*testing.T, time.Duration) context.Context
		used bool
	}{
		"success":      {testkit.Succeed, within, false},
		"expected":     {returning(pipeline.Expected(errDown)), within, false},
		"no rows":      {returning(sql.ErrNoRows), within, false},
		"cancelled":    {testkit.Hang, cancelledIn, false},
		"deadline":     {testkit.Hang, within, true},
		"failure":      {testkit.Fail, within, true},
		"no retry":     {returning(pipeline.NoRetry(errDown)), within, true},
		"uncounted":    {returning(pipeline.Uncounted(errDown)), within, true},
		"not caller's": {returning(context.Canceled), within, true},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			v, _ := pipeline.GetOr(c.ctx(t, time.Second), build(t), valued(c.fn),
				func(context.Context, error) (int, error) { return 7, nil })
			testkit.Equal(t, "fallback used", v == 7, c.used)
		})
	}
}

func TestWhenTheFallbackFailsTooBothErrorsAreFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, record := testkit.Recorded(t, timeout.Attempt(time.Second))
		_, err := pipeline.GetOr(t.Context(), p, valued(testkit.Hang), failingWith(errOther))
		testkit.Is(t, err, timeout.ErrExceeded, errOther)
		testkit.Equal(t, "is a timeout", os.IsTimeout(err), true)
		testkit.Equal(t, "decisions", record.Count("fallback.failed"), 1)

		_, err = pipeline.GetOr(t.Context(), p, valued(testkit.Fail), failingWith(errOther))
		testkit.Equal(t, "text", err.Error(), "down; fallback: other")
	})
}

func TestErrRejectedTellsOfTheFunctionAndNotOfTheFallback(t *testing.T) {
	refusal := build(t, forcedOpen()).Do(t.Context(), testkit.Succeed)
	for _, fallback := range []func(context.Context, error) (int, error){
		failingWith(refusal),
		func(_ context.Context, cause error) (int, error) { return 0, fmt.Errorf("%w, %w", cause, refusal) },
	} {
		_, err := pipeline.GetOr(t.Context(), build(t), valued(testkit.Fail), fallback)
		testkit.Is(t, err, errDown, breaker.ErrOpen)
		testkit.IsNot(t, err, pipeline.ErrRejected)
	}
	_, err := pipeline.GetOr(t.Context(), build(t, forcedOpen()), valued(testkit.Fail), failingWith(errOther))
	testkit.Is(t, err, pipeline.ErrRejected, errOther)
}

func TestAFallbackThatPanicsIsReportedAndReachesTheCaller(t *testing.T) {
	p, record := testkit.Recorded(t)
	testkit.Equal[any](t, "panic", testkit.Panics(func() {
		_, _ = pipeline.GetOr(t.Context(), p, valued(testkit.Fail), func(context.Context, error) (int, error) { panic("boom") })
	}), "boom")
	testkit.Equal(t, "decisions", record.Count("fallback.failed"), 1)
	wantOutcomes(t, p, pipeline.Failure)
}

func TestANilFallbackIsNone(t *testing.T) {
	_, err := pipeline.GetOr(t.Context(), build(t), valued(testkit.Fail), nil)
	wantSame(t, err, errDown)
}
