package retry_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const ms = time.Millisecond

// waitsOf makes a call that always fails with err, and returns the waits
// between its attempts.
func waitsOf(ctx context.Context, p *pipeline.Pipeline, err error) ([]time.Duration, error) {
	var waits []time.Duration
	last := time.Now()
	err = p.Do(ctx, func(context.Context) error {
		waits, last = append(waits, time.Since(last)), time.Now()
		return err
	})
	return waits[1:], err
}

func gaveUp(t *testing.T, err error, reason retry.Reason, attempts int) {
	t.Helper()
	testkit.Is(t, err, retry.ErrExhausted, testkit.ErrDown)
	testkit.IsNot(t, err, pipeline.ErrRejected)
	why, _ := errors.AsType[*retry.ExhaustedError](err)
	testkit.Equal(t, "why", *why, retry.ExhaustedError{Reason: reason, Attempts: attempts})
}

func TestDefaults(t *testing.T) {
	p, _ := testkit.Recorded(t, retry.New(retry.Config{}))
	testkit.Equal(t, "description", p.String(), "dep\n  retry max_attempts=3 delay=100ms multiplier=2 max_delay=10s "+
		"budget.burst=100 budget.ratio=0.15 budget.per_second=10")
	testkit.Equal(t, "MaxDelay under a long Delay", retry.New(retry.Config{Delay: time.Minute}).Config().MaxDelay, time.Minute)
}

func TestItGivesUpWithTheLastError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, log := testkit.Recorded(t, retry.New(retry.Config{NoJitter: true}))
		n := 0
		got, err := pipeline.Get(t.Context(), p, func(context.Context) (int, error) {
			n++
			return n, fmt.Errorf("try %d: %w", n, testkit.ErrDown)
		})
		gaveUp(t, err, retry.ReasonAttempts, 3)
		testkit.Equal(t, "value", got, 3)
		testkit.Equal(t, "text", err.Error(), "dep: gave up after 3 attempts (no attempts left): try 3: down")
		testkit.Equal(t, "decisions", strings.Join(log.Decisions(), " "), "retry.retried retry.retried retry.gave_up")
		testkit.Equal(t, "delay", log.Figure("retry.retried", "delay"), "200ms")
		testkit.Equal(t, "reason", log.Figure("retry.gave_up", "reason"), "attempts")
	})
}

func TestItDeclinesWhatMustNotBeRepeated(t *testing.T) {
	p, log := testkit.Recorded(t, retry.New(retry.Config{}))
	marked := pipeline.NoRetry(testkit.ErrDown)
	waits, err := waitsOf(t.Context(), p, marked)
	testkit.Equal(t, "retries", len(waits), 0)
	testkit.Equal(t, "error", err, marked)
	testkit.Equal(t, "reason", log.Figure("retry.declined", "reason"), "not_retryable")

	log.Reset()
	_, _ = waitsOf(t.Context(), p, pipeline.Expected(testkit.ErrDown))
	testkit.Equal(t, "decisions about an answer", len(log.Decisions()), 0)
}

func TestSchedules(t *testing.T) {
	constant := func(d time.Duration, retries uint64) func() backoff.BackOff {
		return func() backoff.BackOff { return backoff.WithMaxRetries(backoff.NewConstantBackOff(d), retries) }
	}
	for name, c := range map[string]struct {
		config retry.Config
		want   []time.Duration
	}{
		"doubling":                 {retry.Config{MaxAttempts: 4}, []time.Duration{100 * ms, 200 * ms, 400 * ms}},
		"capped":                   {retry.Config{MaxAttempts: 4, Multiplier: 3, MaxDelay: 500 * ms}, []time.Duration{100 * ms, 300 * ms, 500 * ms}},
		"capped below the default": {retry.Config{MaxDelay: 10 * ms}, []time.Duration{10 * ms, 10 * ms}},
		"a single attempt":         {retry.Config{MaxAttempts: 1}, nil},
		"past fifteen minutes":     {retry.Config{Delay: time.Hour}, []time.Duration{time.Hour, time.Hour}},
		"a user's, to its end":     {retry.Config{MaxAttempts: 9, BackOff: constant(7*ms, 2)}, []time.Duration{7 * ms, 7 * ms}},
		"a user's, to ours":        {retry.Config{MaxAttempts: 2, BackOff: constant(0, 9)}, []time.Duration{0}},
		"a user's, capped":         {retry.Config{MaxDelay: ms, BackOff: constant(time.Hour, 1)}, []time.Duration{ms}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.config.NoJitter = c.config.BackOff == nil
				p, _ := testkit.Recorded(t, retry.New(c.config))
				for range 2 { // each call starts afresh
					waits, err := waitsOf(t.Context(), p, testkit.ErrDown)
					gaveUp(t, err, retry.ReasonAttempts, len(c.want)+1)
					if !slices.Equal(waits, c.want) {
						t.Fatalf("waited %v, want %v", waits, c.want)
					}
				}
			})
		})
	}
}

func TestAUsersScheduleIsMadeAtTheFirstFailure(t *testing.T) {
	made := 0
	p, _ := testkit.Recorded(t, retry.New(retry.Config{BackOff: func() backoff.BackOff { made++; return new(backoff.ZeroBackOff) }}))
	testkit.Repeat(t.Context(), p, 5, testkit.Succeed)
	testkit.Repeat(t.Context(), p, 2, testkit.Fail)
	testkit.Equal(t, "schedules made", made, 2)
}

func TestJitterVariesDelaysAndNeverPassesTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, retry.New(retry.Config{Multiplier: 10, MaxDelay: 400 * ms, NoBudget: true}))
		var first, capped []time.Duration
		for range 500 {
			waits, _ := waitsOf(t.Context(), p, testkit.ErrDown)
			first, capped = append(first, waits[0]), append(capped, waits[1])
		}
		for _, c := range []struct {
			waits     []time.Duration
			low, high time.Duration
		}{{first, 50 * ms, 150 * ms}, {capped, 200 * ms, 400 * ms}} {
			slices.Sort(c.waits)
			low, high := c.waits[0], c.waits[len(c.waits)-1]
			if low < c.low || high > c.high || high-low < (c.high-c.low)*3/4 || len(slices.Compact(c.waits)) < 450 {
				t.Errorf("waits ran from %v to %v, want them spread from %v to %v", low, high, c.low, c.high)
			}
		}
	})
}

func TestHugeDelaysDoNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []retry.Config{{Delay: math.MaxInt64}, {Delay: 1, Multiplier: 1e300, MaxDelay: math.MaxInt64}} {
			c.MaxAttempts = 9
			p, _ := testkit.Recorded(t, retry.New(c), timeout.Total(time.Hour))
			waits, err := waitsOf(t.Context(), p, testkit.ErrDown)
			gaveUp(t, err, retry.ReasonDeadline, len(waits)+1)
			testkit.Equal(t, "stopped at the first huge wait", len(waits) <= 1, true)
		}
	})
}

func TestRetryAfterSetsTheLeastWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, retry.New(retry.Config{MaxAttempts: 2, NoJitter: true}))
		for asked, want := range map[time.Duration]time.Duration{-time.Second: 100 * ms, ms: 100 * ms, 10 * time.Second: 10 * time.Second} {
			waits, _ := waitsOf(t.Context(), p, fmt.Errorf("wrapped: %w", pipeline.RetryAfter(testkit.ErrDown, asked)))
			testkit.Equal(t, "wait", waits[0], want)
		}
		began := time.Now()
		_, err := waitsOf(t.Context(), p, pipeline.RetryAfter(testkit.ErrDown, 10*time.Second+1))
		gaveUp(t, err, retry.ReasonRetryAfter, 1)
		testkit.Equal(t, "time taken", time.Since(began), 0)
	})
}

func TestItNeverStartsAWaitThatWouldOutlastTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := retry.New(retry.Config{Delay: 10 * time.Second})
		plain, _ := testkit.Recorded(t, slow)
		bounded, _ := testkit.Recorded(t, slow, timeout.Total(time.Second))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		for _, err := range []error{plain.Do(ctx, testkit.Fail), bounded.Do(t.Context(), testkit.Fail)} {
			gaveUp(t, err, retry.ReasonDeadline, 1)
			testkit.IsNot(t, err, context.DeadlineExceeded)
		}
		testkit.Equal(t, "time taken", time.Since(began), 0)
		testkit.Equal(t, "budget", testkit.Level(t, slow, "budget"), 100)
	})
}

func TestCancellationEndsAWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, retry.New(retry.Config{Delay: time.Minute}))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		began := time.Now()
		err := p.Do(ctx, testkit.Fail)
		testkit.Is(t, err, context.Canceled, testkit.ErrDown)
		testkit.IsNot(t, err, pipeline.ErrRejected, retry.ErrExhausted)
		testkit.Equal(t, "time taken", time.Since(began), time.Second)
	})
}

func TestNestedPipelinesDoNotMultiplyAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, _ := testkit.Recorded(t, retry.New(retry.Config{}))
		outer, _ := testkit.Recorded(t, retry.New(retry.Config{}))
		attempts := 0
		err := outer.Do(t.Context(), func(ctx context.Context) error {
			return fmt.Errorf("lookup: %w", inner.Do(ctx, func(context.Context) error { attempts++; return testkit.ErrDown }))
		})
		gaveUp(t, err, retry.ReasonAttempts, 3)
		testkit.Equal(t, "attempts", attempts, 3)
	})
}

func TestEveryMistakeIsReported(t *testing.T) {
	own := func() backoff.BackOff { return new(backoff.ZeroBackOff) }
	for want, c := range map[string]retry.Config{
		"MaxAttempts is -1":                           {MaxAttempts: -1},
		"Delay is -1ns":                               {Delay: -1},
		"Multiplier is 0.5":                           {Multiplier: 0.5},
		"Multiplier is NaN":                           {Multiplier: math.NaN()},
		"Multiplier is +Inf":                          {Multiplier: math.Inf(1)},
		"MaxDelay is -1ns":                            {MaxDelay: -1},
		"MaxDelay is 1ms: must be at least Delay, 1s": {Delay: time.Second, MaxDelay: ms},
		"Delay is 1s: cannot be used with BackOff":    {Delay: time.Second, BackOff: own},
		"Multiplier is 3: cannot be used":             {Multiplier: 3, BackOff: own},
		"Budget.Burst is -1":                          {Budget: retry.Budget{Burst: -1}},
		"Budget.Ratio is NaN":                         {Budget: retry.Budget{Ratio: math.NaN()}},
		"Budget.PerSecond is -1":                      {Budget: retry.Budget{PerSecond: -1}},
		"NoBudget is true":                            {NoBudget: true, Budget: retry.Budget{Burst: 1}},
	} {
		if _, err := pipeline.New("dep").Use(retry.New(c)).Build(); err == nil || !strings.Contains(err.Error(), "retry: "+want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}
