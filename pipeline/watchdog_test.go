package pipeline_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// flow restarts ctx's watchdog twice a second, for d.
func flow(ctx context.Context, d time.Duration) {
	for range d / (500 * time.Millisecond) {
		time.Sleep(500 * time.Millisecond)
		pipeline.WatchdogOf(ctx).Restart()
	}
}

func openAndClose(t *testing.T, p *pipeline.Pipeline, fn func(context.Context) error) error {
	_, done, err := pipeline.Open(t.Context(), p, valued(fn))
	done(nil)
	return err
}

func TestTheWatchdogTellsTheAttemptTimeout(t *testing.T) {
	for want, p := range map[time.Duration]*pipeline.Pipeline{
		0:         build(t, timeout.Total(time.Hour)),
		time.Hour: build(t, timeout.Total(time.Minute), timeout.Attempt(time.Hour)),
	} {
		ctx, done := mustOpen(t.Context(), t, p)
		testkit.Equal(t, "timeout", pipeline.WatchdogOf(context.WithoutCancel(ctx)).Timeout(), want)
		done(nil)
		testkit.Is(t, p.Do(t.Context(), func(ctx context.Context) error {
			testkit.Equal(t, "watchdog under Do", pipeline.WatchdogOf(ctx), nil)
			return nil
		}))
	}
}

func TestRestartMakesTheTimeoutBoundSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := openAndClose(t, build(t, timeout.Attempt(time.Second)), func(ctx context.Context) error {
			flow(ctx, time.Minute)
			return testkit.Hang(ctx)
		})
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "time", time.Since(start), 61*time.Second)
	})
}

func TestTheTotalTimeoutForgivesTimeInWhichDataFlowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := build(t, timeout.Total(5*time.Second), threeTries()), time.Now()
		err := openAndClose(t, p, func(ctx context.Context) error {
			if pipeline.WatchdogOf(ctx).Attempt() > 1 {
				return testkit.Hang(ctx)
			}
			flow(ctx, time.Minute)
			return testkit.After(time.Second, errDown)(ctx)
		})
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "time", time.Since(start), 65*time.Second)
	})
}

func TestAnErrorAfterALongFlowIsNotBlamedOnATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, timeout.Total(2*time.Second), timeout.Attempt(time.Second))
		wantSame(t, openAndClose(t, p, func(ctx context.Context) error { flow(ctx, time.Minute); return errDown }), errDown)
		wantSame(t, openAndClose(t, p, func(ctx context.Context) error {
			pipeline.WatchdogOf(ctx).Pause()
			return testkit.After(time.Minute, errDown)(ctx)
		}), errDown)
	})
}

func TestOnlySilenceIsWaitingWithOrWithoutATimeout(t *testing.T) {
	for name, policies := range map[string][]pipeline.Policy{"with": {timeout.Attempt(time.Minute)}, "without": nil} {
		testkit.Virtually(t, name, func(t *testing.T) {
			var seen pipeline.Result
			measure := onEnter(0, func(c *pipeline.Call) error { c.Measure(); return nil })
			testkit.Is(t, openAndClose(t, build(t, append(policies, measure, seenByBreaker(&seen))...), func(ctx context.Context) error {
				pipeline.WatchdogOf(ctx).Pause()
				time.Sleep(time.Hour)
				flow(ctx, time.Hour)
				return testkit.After(3*time.Second, nil)(ctx)
			}))
			testkit.Equal(t, "waited", seen.Waited, 3*time.Second)
		})
	}
}

func TestAfterTheFunctionOnlyTheAttemptTimeoutCountsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		circuit := opensAfter(1)
		p, record := testkit.Recorded(t, circuit, timeout.Total(time.Millisecond), timeout.Attempt(time.Second))
		ctx, done := mustOpen(t.Context(), t, p)
		w := pipeline.WatchdogOf(ctx)
		flow(ctx, time.Minute)
		w.Pause()
		time.Sleep(time.Hour)
		testkit.Is(t, w.Err())

		w.Restart()
		start := time.Now()
		<-ctx.Done()
		testkit.Equal(t, "silence", time.Since(start), time.Second)
		testkit.Is(t, w.Err(), timeout.ErrExceeded)
		done(ctx.Err())
		testkit.Equal(t, "timeouts reported", record.Count("timeout.exceeded"), 1)
		testkit.Equal(t, "kind", record.Figure("timeout.exceeded", "timeout.kind"), "attempt")
		testkit.Equal(t, "state", circuit.State(), breaker.Open)
	})
}

func TestAWatchdogNeverFiresOnceItsContextHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, done := mustOpen(t.Context(), t, build(t, timeout.Attempt(time.Second)))
		w := pipeline.WatchdogOf(ctx)
		w.Restart()
		done(nil)
		w.Restart()
		time.Sleep(time.Minute)
		testkit.Is(t, w.Err())
		wantSame(t, context.Cause(ctx), context.Canceled)
	})
}

func TestDetachKeepsAFailuresContextAndWatchdogButNoSlot(t *testing.T) {
	for _, d := range []door{doors[3], doors[6]} {
		testkit.Virtually(t, d.name, func(t *testing.T) {
			room := slots(1)
			var contexts []context.Context
			var cancels []func()
			err := d.call(t.Context(), build(t, room, threeTries(), lonePacer(), timeout.Attempt(time.Second)), func(ctx context.Context) error {
				contexts, cancels = append(contexts, ctx), append(cancels, pipeline.WatchdogOf(ctx).Detach())
				return errDown
			})
			testkit.Is(t, err, errDown)
			wantActive(t, room, 0)
			cancels[0]()
			pipeline.WatchdogOf(contexts[1]).Restart()
			time.Sleep(time.Hour)
			wantSame(t, context.Cause(contexts[0]), context.Canceled)
			wantSame(t, context.Cause(contexts[1]), timeout.ErrExceeded)
			testkit.Is(t, contexts[2].Err())
		})
	}
}

func TestAWatchdogIsSafeForConcurrentUse(t *testing.T) {
	room := slots(1)
	p := build(t, room, timeout.Attempt(20*time.Microsecond))
	for range 500 {
		var users sync.WaitGroup
		_, done, _ := pipeline.Open(t.Context(), p, valued(func(ctx context.Context) error {
			w := pipeline.WatchdogOf(ctx)
			for _, use := range []func(){w.Restart, w.Pause, w.Restart, func() { _ = w.Err() }, func() { <-ctx.Done() }} {
				users.Go(use)
			}
			return nil
		}))
		users.Go(func() { done(errDown) })
		users.Wait()
		wantActive(t, room, 0)
	}
}

func TestSilenceAfterTheFunctionIsCountedFromTheRestart(t *testing.T) {
	for _, pause := range []time.Duration{0, 300 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			ctx, done := mustOpen(t.Context(), t, build(t, timeout.Total(500*time.Millisecond), timeout.Attempt(time.Second)))
			defer done(nil)
			time.Sleep(pause)
			start := time.Now()
			pipeline.WatchdogOf(ctx).Restart()
			<-ctx.Done()
			testkit.Equal(t, "silence", time.Since(start), time.Second)
		})
	}
}
