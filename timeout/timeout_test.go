package timeout_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strings"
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

func TestMain(m *testing.M) { testkit.Main(m) }

type constructor = func(time.Duration) *timeout.Timeout

// forBoth runs a test in virtual time for each of the two timeouts.
func forBoth(t *testing.T, test func(t *testing.T, kind string, of constructor)) {
	for kind, of := range map[string]constructor{"attempt": timeout.Attempt, "total": timeout.Total} {
		t.Run(kind, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, kind, of) }) })
	}
}

// deaf ignores its context, and answers with err after d.
func deaf(d time.Duration, err error) func(context.Context) error {
	return func(context.Context) error {
		time.Sleep(d)
		return err
	}
}

func TestTheFunctionsContextEndsAtTheDeadlineWithErrExceededAsItsCause(t *testing.T) {
	forBoth(t, func(t *testing.T, kind string, of constructor) {
		p, record := testkit.Recorded(t, of(time.Second))
		start := time.Now()
		err := p.Do(t.Context(), func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			testkit.Equal(t, "deadline", deadline.Sub(start), time.Second)
			<-ctx.Done()
			testkit.Equal(t, "Err", ctx.Err(), context.DeadlineExceeded)
			testkit.Equal(t, "cause", context.Cause(ctx), timeout.ErrExceeded)
			return testkit.ErrDown
		})
		testkit.Equal(t, "time", time.Since(start), time.Second)
		testkit.Is(t, err, timeout.ErrExceeded, context.DeadlineExceeded, testkit.ErrDown)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "text", err.Error(), "dep: "+kind+" timeout of 1s exceeded: down")
		testkit.Equal(t, "kind", record.Figure("timeout.exceeded", "timeout.kind"), kind)
		testkit.Equal(t, "limit", record.Figure("timeout.exceeded", "timeout"), "1s")
	})
}

func TestTheFunctionsContextIsCancelledOnReturn(t *testing.T) {
	forBoth(t, func(t *testing.T, _ string, of constructor) {
		p, _ := testkit.Recorded(t, of(time.Second))
		ctx, err := pipeline.Get(t.Context(), p, func(ctx context.Context) (context.Context, error) { return ctx, nil })
		testkit.Is(t, err)
		testkit.Equal(t, "Err", ctx.Err(), context.Canceled)
		testkit.Equal(t, "cause", context.Cause(ctx), context.Canceled)
	})
}

func TestALateErrorIsATimeoutAndKeepsItsMarks(t *testing.T) {
	forBoth(t, func(t *testing.T, _ string, of constructor) {
		circuit := breaker.New(breaker.Config{ConsecutiveFailures: 1})
		p, record := testkit.Recorded(t, circuit, retry.New(retry.Config{}), of(time.Second))
		for _, marked := range []error{
			pipeline.Expected(testkit.ErrDown), pipeline.NoRetry(pipeline.Uncounted(testkit.ErrDown)),
		} {
			err := p.Do(t.Context(), deaf(time.Minute, pipeline.RetryAfter(marked, time.Hour)))
			testkit.Is(t, err, timeout.ErrExceeded, testkit.ErrDown)
			testkit.Equal(t, "Timeout, without unwrapping", (&url.Error{Err: err}).Timeout(), true)
			netErr, ok := errors.AsType[net.Error](err)
			testkit.Equal(t, "a net.Error that timed out", ok && netErr.Timeout(), true)
			delay, _ := pipeline.RetryDelay(err)
			testkit.Equal(t, "delay", delay, time.Hour)
		}
		testkit.Equal(t, "attempts", len(record.Events(pipeline.AttemptStarted)), 2)
		testkit.Equal(t, "state", circuit.State(), breaker.Closed)
	})
}

func TestAnErrorInTimeAndALateSuccessAreLeftAlone(t *testing.T) {
	forBoth(t, func(t *testing.T, _ string, of constructor) {
		p, record := testkit.Recorded(t, of(time.Second))
		testkit.Equal(t, "error", p.Do(t.Context(), deaf(time.Second-1, testkit.ErrDown)), testkit.ErrDown)
		receipt, err := pipeline.Get(t.Context(), p, func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "paid", nil
		})
		testkit.Is(t, err)
		testkit.Equal(t, "receipt", receipt, "paid")
		testkit.Equal(t, "timeouts reported", record.Count("timeout.exceeded"), 0)
	})
}

func TestTheCallersOwnEndIsNeverErrExceeded(t *testing.T) {
	forBoth(t, func(t *testing.T, _ string, of constructor) {
		p, record := testkit.Recorded(t, of(time.Second))
		for _, linger := range []time.Duration{0, time.Minute} {
			fn := func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(linger)
				return context.Cause(ctx)
			}
			for _, patience := range []time.Duration{time.Millisecond, time.Second} {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				testkit.Equal(t, "error", p.Do(ctx, fn), context.DeadlineExceeded)
				cancel()
			}
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Millisecond, cancel)
			testkit.Equal(t, "error", p.Do(ctx, fn), context.Canceled)
		}
		testkit.Equal(t, "timeouts reported", record.Count("timeout.exceeded"), 0)
	})
}

func TestAnOuterPipelinesTimeoutIsTheInnerOnesCaller(t *testing.T) {
	forBoth(t, func(t *testing.T, _ string, of constructor) {
		outer, outerRecord := testkit.Recorded(t, of(time.Second))
		inner, innerRecord := testkit.Recorded(t, of(time.Second))
		err := outer.Do(t.Context(), func(ctx context.Context) error { return inner.Do(ctx, testkit.Hang) })
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "outer timeouts", outerRecord.Count("timeout.exceeded"), 1)
		testkit.Equal(t, "inner timeouts", innerRecord.Count("timeout.exceeded"), 0)
	})
}

func TestEachAttemptGetsTheWholeTimeoutUntilTheTotalRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, record := testkit.Recorded(t, timeout.Attempt(2*time.Second), timeout.Total(8*time.Second),
			retry.New(retry.Config{MaxAttempts: 9, Delay: 1500 * time.Millisecond, Multiplier: 1, NoJitter: true}))
		var allowed []time.Duration
		start := time.Now()
		err := p.Do(t.Context(), func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			allowed = append(allowed, time.Until(deadline))
			return testkit.Hang(ctx)
		})
		testkit.Equal(t, "time allowed", fmt.Sprint(allowed), "[2s 2s 1s]")
		testkit.Equal(t, "time", time.Since(start), 8*time.Second)
		testkit.Equal(t, "text", err.Error(), "dep: total timeout of 8s exceeded: context deadline exceeded")
		testkit.Equal(t, "timeouts reported", record.Count("timeout.exceeded"), 3)
	})
}

func TestOnlyTheTotalTimeoutCountsTheQueue(t *testing.T) {
	forBoth(t, func(t *testing.T, kind string, of constructor) {
		room := bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1})
		occupied, _ := testkit.Recorded(t, room)
		p, _ := testkit.Recorded(t, room, of(10*time.Second))
		go testkit.Repeat(t.Context(), occupied, 1, deaf(time.Second, nil))
		synctest.Wait()
		start := time.Now()
		testkit.Is(t, p.Do(t.Context(), testkit.Hang), timeout.ErrExceeded)
		testkit.Equal(t, "time", time.Since(start), map[string]time.Duration{"attempt": 11 * time.Second, "total": 10 * time.Second}[kind])
	})
}

func TestTheLongestDurationDoesNotOverflow(t *testing.T) {
	forBoth(t, func(t *testing.T, _ string, of constructor) {
		p, _ := testkit.Recorded(t, of(math.MaxInt64))
		fn := testkit.After(24*time.Hour, testkit.ErrDown)
		testkit.Equal(t, "Do", p.Do(t.Context(), fn), testkit.ErrDown)
		_, _, err := pipeline.Open(t.Context(), p, func(ctx context.Context) (int, error) { return 0, fn(ctx) })
		testkit.Equal(t, "Open", err, testkit.ErrDown)
	})
}

func TestADurationMustBePositive(t *testing.T) {
	_, err := pipeline.New("dep").Use(timeout.Attempt(0), timeout.Total(-time.Second)).Build()
	for _, want := range []string{"timeout: Attempt is 0s: must be positive", "timeout: Total is -1s: must be positive"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	testkit.Equal(t, "duration", timeout.Total(time.Minute).Duration(), time.Minute)
}
