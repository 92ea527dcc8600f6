package coalesce_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/coalesce"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

type answer struct {
	value int
	err   error
}

// call starts a caller, and returns once it is waiting.
func call(ctx context.Context, g *coalesce.Group[int], key string, fn func(context.Context) (int, error)) <-chan answer {
	out := make(chan answer, 1)
	go func() {
		v, err := g.Get(ctx, key, fn)
		out <- answer{v, err}
	}()
	synctest.Wait()
	return out
}

// A dependency takes a second, and answers with the number of the execution.
type dependency struct{ executions atomic.Int64 }

func (d *dependency) get(ctx context.Context) (int, error) {
	n := d.executions.Add(1)
	return int(n), testkit.After(time.Second, nil)(ctx)
}

func TestConcurrentCallsForAKeyShareOneExecution(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[int]
		var d dependency
		var callers []<-chan answer
		for range 100 {
			callers = append(callers, call(t.Context(), &g, "a", d.get))
		}
		other := call(t.Context(), &g, "b", d.get)
		for _, c := range callers {
			testkit.Equal(t, "shared", <-c, answer{value: 1})
		}
		testkit.Equal(t, "another key", <-other, answer{value: 2})
		testkit.Equal(t, "a later call", <-call(t.Context(), &g, "a", d.get), answer{value: 3})
	})
}

func TestErrorIsSharedAsItWas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[int]
		fail := func(context.Context) (int, error) { time.Sleep(time.Second); return 4, testkit.ErrDown }
		a, b := call(t.Context(), &g, "a", fail), call(t.Context(), &g, "a", fail)
		testkit.Equal(t, "first", <-a, answer{4, testkit.ErrDown})
		testkit.Equal(t, "second", <-b, answer{4, testkit.ErrDown})
	})
}

func TestFirstCallersDeadlineDoesNotFailTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type user struct{}
		var g coalesce.Group[int]
		var d dependency
		began := time.Now()
		ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), user{}, "ada"), time.Millisecond)
		defer cancel()
		first := call(ctx, &g, "a", func(ctx context.Context) (int, error) {
			if _, bounded := ctx.Deadline(); bounded || ctx.Value(user{}) != "ada" {
				t.Error("want the first caller's values without its deadline")
			}
			return d.get(ctx)
		})
		second := call(t.Context(), &g, "a", d.get)
		testkit.Equal(t, "first", <-first, answer{err: context.DeadlineExceeded})
		testkit.Equal(t, "its wait", time.Since(began), time.Millisecond)
		testkit.Equal(t, "second", <-second, answer{value: 1})
	})
}

func TestExecutionThatAllHaveLeftIsCancelledAndNotJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[int]
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		left := call(ctx, &g, "a", func(ctx context.Context) (int, error) {
			ended <- testkit.Hang(ctx)
			time.Sleep(500 * time.Millisecond) // slow to notice
			return -1, nil
		})
		cancel()
		testkit.Equal(t, "caller", <-left, answer{err: context.Canceled})
		testkit.Equal(t, "execution's context", <-ended, context.Canceled)

		var d dependency
		fresh := call(t.Context(), &g, "a", d.get)
		time.Sleep(700 * time.Millisecond) // the end of the old one must not disturb the new
		joiner := call(t.Context(), &g, "a", d.get)
		testkit.Equal(t, "new caller", <-fresh, answer{value: 1})
		testkit.Equal(t, "its joiner", <-joiner, answer{value: 1})
	})
}

func TestEndedContextStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d dependency
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		testkit.Equal(t, "answer", <-call(ctx, new(coalesce.Group[int]), "a", d.get), answer{err: context.Canceled})
		testkit.Equal(t, "executions", d.executions.Load(), 0)
	})
}

func TestPanicAndGoexitReachEveryCallerAsAnError(t *testing.T) {
	for want, crash := range map[string]func(){"panicked: boom": func() { panic("boom") }, "runtime.Goexit": runtime.Goexit} {
		synctest.Test(t, func(t *testing.T) {
			var g coalesce.Group[int]
			fn := func(context.Context) (int, error) { time.Sleep(time.Second); crash(); return 1, nil }
			for _, c := range []<-chan answer{call(t.Context(), &g, "a", fn), call(t.Context(), &g, "a", fn)} {
				p, ok := errors.AsType[*coalesce.PanicError]((<-c).err)
				if !ok || !strings.HasSuffix(p.Error(), want) || !strings.Contains(string(p.Stack), "coalesce_test.go") {
					t.Fatalf("got %v, want %q with the function's stack", p, want)
				}
			}
			testkit.Equal(t, "afterwards", <-call(t.Context(), &g, "a", new(dependency).get), answer{value: 1})
		})
	}
}

func TestPanicAfterAllHaveLeftIsLogged(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	synctest.Test(t, func(t *testing.T) {
		call(t.Context(), new(coalesce.Group[int]), "a", func(ctx context.Context) (int, error) { <-ctx.Done(); panic("boom") })
	})
	testkit.Equal(t, log.String(), strings.Contains(log.String(), "panic=boom"), true)
}

func TestForgetKeepsLaterCallersOutOfAnEarlierExecution(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[int]
		var d dependency
		g.Forget("unknown")
		before := call(t.Context(), &g, "a", d.get)
		g.Forget("a")
		after := call(t.Context(), &g, "a", d.get)
		testkit.Equal(t, "before", <-before, answer{value: 1})
		testkit.Equal(t, "after", <-after, answer{value: 2})
	})
}

func TestOverlappingCallersDoNotKeepAHungExecutionForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[int]
		var last <-chan answer
		fn := func(ctx context.Context) (int, error) { return 0, testkit.Hang(ctx) }
		for range 1100 {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			last, fn = call(ctx, &g, "a", fn), new(dependency).get
			time.Sleep(time.Second)
		}
		testkit.Equal(t, "last", <-last, answer{value: 1})
	})
}

func TestNilInterfaceValueIsReturned(t *testing.T) {
	v, err := new(coalesce.Group[io.Reader]).Get(t.Context(), "a", func(context.Context) (io.Reader, error) { return nil, nil })
	testkit.Is(t, err)
	testkit.Equal(t, "value", v, nil)
}

func TestHungDependencyOpensTheCircuitThoughCallersLeaveFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[int]
		circuit := breaker.New(breaker.Config{ConsecutiveFailures: 3, OpenFor: time.Hour})
		p, _ := testkit.Recorded(t, circuit)
		for range 20 {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			<-call(ctx, &g, "a", func(ctx context.Context) (int, error) { return 0, p.Do(ctx, testkit.Hang) })
			cancel()
			synctest.Wait()
		}
		testkit.Equal(t, "state", circuit.State(), breaker.Open)
	})
}

func TestCallersShareOneFailureAndOneStaleValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g coalesce.Group[fallback.Result[int]]
		p, _ := testkit.Recorded(t)
		cache, err := fallback.NewCache[string, int](fallback.Config{})
		testkit.Is(t, err)
		for _, outcome := range []error{nil, testkit.ErrDown} {
			var all sync.WaitGroup
			for range 50 {
				all.Go(func() {
					r, err := g.Get(t.Context(), "a", func(ctx context.Context) (fallback.Result[int], error) {
						return cache.Get(ctx, p, "a", func(ctx context.Context) (int, error) { return 7, testkit.After(time.Second, outcome)(ctx) })
					})
					if err != nil || r.Value != 7 || r.Stale != (outcome != nil) {
						t.Errorf("got %+v, %v", r, err)
					}
				})
			}
			all.Wait()
		}
		testkit.Equal(t, "successes", p.Count(pipeline.Success), 1)
		testkit.Equal(t, "failures", p.Count(pipeline.Failure), 1)
	})
}

func TestPatientCallerNeverGetsAnothersCancellationOrKey(t *testing.T) {
	var g coalesce.Group[int]
	var all sync.WaitGroup
	for caller := range 8 {
		all.Go(func() {
			for i := range 2000 {
				ctx, cancel := context.WithCancel(t.Context())
				patient, key := caller%2 == 0, i%3
				if !patient {
					all.Go(cancel)
				}
				v, err := g.Get(ctx, strconv.Itoa(key), func(ctx context.Context) (int, error) {
					runtime.Gosched()
					return key, ctx.Err()
				})
				cancel()
				if patient && (err != nil || v != key) {
					t.Errorf("key %d: got %d, %v", key, v, err)
				}
			}
		})
	}
	all.Wait()
}

func TestNoCallersPipelineRepeatsASharedWrite(t *testing.T) {
	for writes, want := range map[bool]int64{true: 1, false: 2} {
		synctest.Test(t, func(t *testing.T) {
			p := testkit.Build(t, pipeline.New("outer").Use(retry.New(retry.Config{MaxAttempts: 2, NoJitter: true})))
			var g coalesce.Group[int]
			var d dependency
			refreshToken := func(ctx context.Context) (int, error) {
				if writes {
					pipeline.BeginWrite(ctx)
				}
				_, _ = d.get(ctx)
				return 0, errors.New("unreadable token")
			}
			var callers sync.WaitGroup
			for range 3 {
				callers.Go(func() {
					_, _ = pipeline.Get(t.Context(), p, func(ctx context.Context) (int, error) { return g.Get(ctx, "token", refreshToken) })
				})
			}
			callers.Wait()
			testkit.Equal(t, "executions", d.executions.Load(), want)
		})
	}
}
