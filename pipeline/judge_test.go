package pipeline_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// A meaning is what the real retry and breaker did with an error.
type meaning struct {
	retried bool
	breaker string
}

var (
	success   = meaning{false, "success"}
	failure   = meaning{true, "failure"}
	noRetry   = meaning{false, "failure"}
	uncounted = meaning{true, "not counted"}
	ignored   = meaning{false, "not counted"}
)

// meaningOf makes a call between two failures, under a breaker that opens at
// two in a row: it opens at a failure, after one not counted, or not at all.
func meaningOf(ctx context.Context, t *testing.T, b *pipeline.Builder, fn func(context.Context) error) meaning {
	circuit := opensAfter(2)
	p, other, attempts := testkit.Build(t, b.Use(circuit, threeTries())), build(t, circuit), 0
	_ = other.Do(t.Context(), testkit.Fail)
	_ = p.Do(ctx, counted(&attempts, fn))
	if circuit.State() == breaker.Open {
		return meaning{attempts > 1, "failure"}
	}
	if _ = other.Do(t.Context(), testkit.Fail); circuit.State() == breaker.Open {
		return meaning{attempts > 1, "not counted"}
	}
	return meaning{attempts > 1, "success"}
}

func TestWhatEachErrorMeansHoweverItIsWrapped(t *testing.T) {
	refusal := build(t, forcedOpen()).Do(t.Context(), testkit.Succeed)
	exhausted := build(t, retry.New(retry.Config{MaxAttempts: 1})).Do(t.Context(), testkit.Fail)
	wrappings := map[string]func(error) error{
		"bare":    func(err error) error { return err },
		"wrapped": func(err error) error { return &url.Error{Err: fmt.Errorf("while: %w", err)} },
		"joined":  func(err error) error { return errors.Join(errOther, err) },
		"delayed": func(err error) error { return pipeline.RetryAfter(err, time.Millisecond) },
		"nested":  func(err error) error { return build(t).Do(t.Context(), returning(err)) },
	}
	for name, c := range map[string]struct {
		err  error
		want meaning
	}{
		"Expected":                {pipeline.Expected(errDown), success},
		"sql.ErrNoRows":           {sql.ErrNoRows, success},
		"unmarked":                {errDown, failure},
		"another's cancellation":  {context.Canceled, failure},
		"another's deadline":      {context.DeadlineExceeded, failure},
		"NoRetry":                 {pipeline.NoRetry(errDown), noRetry},
		"nested ErrExhausted":     {exhausted, noRetry},
		"Uncounted":               {pipeline.Uncounted(errDown), uncounted},
		"backoff.Permanent":       {backoff.Permanent(errDown), ignored},
		"nested refusal":          {refusal, ignored},
		"NoRetry of Uncounted":    {pipeline.NoRetry(pipeline.Uncounted(errDown)), ignored},
		"Uncounted of NoRetry":    {pipeline.Uncounted(pipeline.NoRetry(errDown)), ignored},
		"Expected inside NoRetry": {pipeline.NoRetry(pipeline.Expected(errDown)), success},
		"Expected refusal":        {pipeline.Expected(refusal), success},
	} {
		for how, wrap := range wrappings {
			err := wrap(c.err)
			testkit.Virtually(t, name+"/"+how, func(t *testing.T) {
				testkit.Equal(t, "meaning", meaningOf(t.Context(), t, pipeline.New("dep"), returning(err)), c.want)
			})
		}
	}
}

func TestWhatSuccessAndTimeoutsMean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := func(p pipeline.Policy) *pipeline.Builder { return pipeline.New("dep").Use(p) }
		testkit.Equal(t, "nil", meaningOf(t.Context(), t, pipeline.New("dep"), testkit.Succeed), success)
		testkit.Equal(t, "attempt", meaningOf(t.Context(), t, with(timeout.Attempt(time.Second)), testkit.Hang), failure)
		testkit.Equal(t, "total", meaningOf(t.Context(), t, with(timeout.Total(time.Second)), testkit.Hang), noRetry)
	})
}

func TestACallerWhoGivesUpLeavesTheVerdictOfTheLastFinishedAttempt(t *testing.T) {
	for how, ends := range map[string]func(*testing.T, time.Duration) context.Context{"deadline": within, "cancellation": cancelledIn} {
		for want, first := range map[meaning]func(context.Context) error{
			ignored: testkit.Hang, failure: testkit.Fail, uncounted: returning(pipeline.Uncounted(errDown)),
		} {
			testkit.Virtually(t, fmt.Sprint(how, want), func(t *testing.T) {
				next := first
				testkit.Equal(t, "meaning", meaningOf(ends(t, 500*time.Millisecond), t, pipeline.New("dep"), func(ctx context.Context) error {
					defer func() { next = testkit.Hang }()
					return next(ctx)
				}), want)
			})
		}
	}
}

func classifying(class pipeline.Class) *pipeline.Builder {
	return pipeline.New("dep").Classify(func(error) pipeline.Class { return class })
}

func TestTheClassifierComesAfterExpectedAndTheCallerAndBeforeTheMarks(t *testing.T) {
	for class, want := range map[pipeline.Class]meaning{
		pipeline.ClassExpected: success, pipeline.ClassFailure: failure, pipeline.ClassNoRetry: noRetry,
		pipeline.ClassUncounted: uncounted, pipeline.ClassIgnored: ignored,
	} {
		testkit.Virtually(t, fmt.Sprint(class), func(t *testing.T) {
			of := func(fn func(context.Context) error) meaning { return meaningOf(t.Context(), t, classifying(class), fn) }
			testkit.Equal(t, "nil", of(testkit.Succeed), success)
			testkit.Equal(t, "Expected", of(returning(pipeline.Expected(errDown))), success)
			testkit.Equal(t, "cancelled", meaningOf(cancelledIn(t, time.Millisecond), t, classifying(class), testkit.Hang), ignored)
			for _, err := range []error{errDown, sql.ErrNoRows, pipeline.Uncounted(errDown), backoff.Permanent(errDown)} {
				testkit.Equal(t, err.Error(), of(returning(err)), want)
			}
			testkit.Equal(t, "NoRetry", of(returning(pipeline.NoRetry(errDown))), meaning{false, want.breaker})
		})
	}
}

func TestAClassifierWithNoOpinionLeavesItToTheMarks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fn := returning(pipeline.Uncounted(errDown))
		testkit.Equal(t, "meaning", meaningOf(t.Context(), t, classifying(pipeline.ClassDefault), fn), uncounted)
	})
}

func TestAnAnswerStandsThoughTheCallerHasGone(t *testing.T) {
	for want, err := range map[string]error{"nil": nil, "Expected": pipeline.Expected(errDown)} {
		testkit.Virtually(t, want, func(t *testing.T) {
			testkit.Equal(t, "meaning", meaningOf(cancelledIn(t, time.Second), t, pipeline.New("dep"), func(ctx context.Context) error {
				<-ctx.Done()
				return err
			}), success)
		})
	}
}

// tardyContext has a deadline whose timer never fires.
type tardyContext struct {
	context.Context
	deadline time.Time
}

func (c tardyContext) Deadline() (time.Time, bool) { return c.deadline, true }

func TestASocketThatActsOnTheCallersDeadlineFirstIsNotAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := tardyContext{t.Context(), time.Now().Add(time.Millisecond)}
		testkit.Equal(t, "meaning", meaningOf(ctx, t, pipeline.New("dep"), testkit.After(time.Millisecond, errDown)), ignored)
	})
}

func TestMarksLeaveNilAsNilAndKeepTheErrorWhole(t *testing.T) {
	for name, mark := range map[string]func(error) error{
		"Expected": pipeline.Expected, "NoRetry": pipeline.NoRetry, "Uncounted": pipeline.Uncounted, "Ran": pipeline.Ran,
		"RetryAfter": func(err error) error { return pipeline.RetryAfter(err, time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			wantSame(t, mark(nil), nil)
			cause := &fs.PathError{Op: "read", Err: context.DeadlineExceeded}
			err := mark(cause)
			testkit.Equal(t, "text", err.Error(), cause.Error())
			found, _ := errors.AsType[*fs.PathError](err)
			testkit.Equal(t, "cause", found, cause)
			testkit.Equal(t, "is a timeout", (&url.Error{Err: err}).Timeout(), true)
			testkit.Equal(t, "is expected", pipeline.IsExpected(fmt.Errorf("while: %w", err)), name == "Expected")
		})
	}
}

func TestRetryDelayFindsTheOutermostDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, opensAfter(1))
		_ = p.Do(t.Context(), testkit.Fail)
		for want, err := range map[time.Duration]error{
			0:               pipeline.RetryAfter(errDown, -time.Second),
			time.Second:     pipeline.NoRetry(pipeline.RetryAfter(pipeline.RetryAfter(errDown, time.Hour), time.Second)),
			5 * time.Second: pipeline.Ran(p.Do(t.Context(), testkit.Succeed)),
		} {
			if got, ok := pipeline.RetryDelay(err); got != want || !ok {
				t.Errorf("%v: got %v, %v, want %v", err, got, ok, want)
			}
		}
		_, ok := pipeline.RetryDelay(errDown)
		testkit.Equal(t, "an unmarked error has a delay", ok, false)
	})
}

func TestRanWithdrawsOnlyThePromise(t *testing.T) {
	refusal := build(t, forcedOpen()).Do(t.Context(), testkit.Succeed)
	err := pipeline.Ran(errors.Join(errOther, refusal))
	testkit.Is(t, err, errOther, breaker.ErrOpen)
	testkit.IsNot(t, fmt.Errorf("while: %w", err), pipeline.ErrRejected)
	wantSame(t, pipeline.Ran(errDown), errDown)
	wantSame(t, pipeline.Ran(err), err)
}

type namedError struct{}

func (namedError) Error() string     { return "secret" }
func (namedError) ErrorType() string { return "named" }

func TestErrorTypeNamesTheSortAndNeverTheText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := &fs.PathError{Path: "secret", Err: errDown}
		_, both := pipeline.GetOr(t.Context(), build(t), valued(returning(path)), failingWith(errOther))
		for _, c := range []struct {
			err  error
			want string
		}{
			{nil, ""},
			{errors.New("secret"), "*errors.errorString"},
			{fmt.Errorf("secret: %w", pipeline.NoRetry(pipeline.RetryAfter(path, 0))), "*fs.PathError"},
			{fmt.Errorf("secret: %w", error(nil)), "*fmt.wrapError"},
			{build(t, threeTries()).Do(t.Context(), returning(path)), "*fs.PathError"},
			{both, "*fs.PathError"},
			{pipeline.Expected(namedError{}), "named"},
			{&url.Error{Err: context.Canceled}, "cancelled"},
			{context.DeadlineExceeded, "deadline_exceeded"},
			{build(t, timeout.Total(time.Second)).Do(t.Context(), testkit.Hang), "timeout"},
			{pipeline.Ran(build(t, forcedOpen()).Do(t.Context(), testkit.Hang)), "circuit_open"},
			{build(t, onEnter(0, func(*pipeline.Call) error { return errNo })).Do(t.Context(), testkit.Hang), "rejected"},
		} {
			testkit.Equal(t, fmt.Sprint("type of ", c.err), pipeline.ErrorType(c.err), c.want)
		}
	})
}
