package fallback_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

type (
	cache  = fallback.Cache[string, int]
	result = fallback.Result[int]
	fetch  = func(context.Context) (int, error)
)

var errGone = pipeline.Expected(errors.New("not found"))

func newCache(t *testing.T, c fallback.Config) *cache {
	made, err := fallback.NewCache[string, int](c)
	testkit.Is(t, err)
	return made
}

func gives(v int) fetch     { return func(context.Context) (int, error) { return v, nil } }
func fails(err error) fetch { return func(context.Context) (int, error) { return 0, err } }

func hangs(ctx context.Context) (int, error) { return 0, testkit.Hang(ctx) }

// kept returns the remembered value of key, or zero.
func kept(c *cache, key string) int {
	r, _ := c.Last(key)
	return r.Value
}

// start begins a call whose function waits. The result lets it go on as fn,
// and waits for the call to end.
func start(c *cache, p *pipeline.Pipeline, key string) func(fn fetch) {
	asked, answer, over := make(chan struct{}), make(chan fetch), make(chan struct{})
	go func() {
		defer close(over)
		_, _ = c.Get(context.Background(), p, key, func(ctx context.Context) (int, error) {
			close(asked)
			return (<-answer)(ctx)
		})
	}()
	<-asked
	return func(fn fetch) {
		answer <- fn
		<-over
	}
}

func TestFixedValueStandsInOnceAfterEveryAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t, retry.New(retry.Config{}))
		attempts := 0
		v, err := pipeline.GetOr(t.Context(), p, func(context.Context) (int, error) { attempts++; return 1, testkit.ErrDown }, fallback.Value(7))
		testkit.Is(t, err)
		testkit.Equal(t, "value", v, 7)
		testkit.Equal(t, "attempts", attempts, 3)
	})
}

func TestStaleValueTellsItsAgeAndCauseUntilItIsTooOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t)
		c := newCache(t, fallback.Config{})
		r, err := c.Get(t.Context(), p, "a", gives(1))
		testkit.Is(t, err)
		testkit.Equal(t, "fresh", r, result{Value: 1})

		for _, age := range []time.Duration{30 * time.Minute, time.Hour} { // serving it does not renew it
			time.Sleep(30 * time.Minute)
			r, err = c.Get(t.Context(), p, "a", fails(testkit.ErrDown))
			testkit.Is(t, err)
			testkit.Equal(t, "stale", r, result{Value: 1, Stale: true, Age: age, Cause: testkit.ErrDown})
		}

		time.Sleep(time.Nanosecond)
		r, err = c.Get(t.Context(), p, "a", fails(testkit.ErrDown))
		testkit.Equal(t, "error", err, testkit.ErrDown)
		testkit.Equal(t, "too old", r, result{})
		testkit.Equal(t, "kept", c.Len(), 0)
	})
}

func TestOpenCircuitServesKnownKeysAndRefusesOthers(t *testing.T) {
	circuit := breaker.New(breaker.Config{})
	var decisions []string
	p := testkit.Build(t, pipeline.New("dep").Use(circuit).Observe(pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
		if e.Policy == "fallback" {
			decisions = append(decisions, e.Decision)
		}
		return ctx
	})))
	c := newCache(t, fallback.Config{})
	_, _ = c.Get(t.Context(), p, "a", gives(1))
	circuit.ForceOpen()

	r, err := c.Get(t.Context(), p, "a", gives(2))
	testkit.Is(t, err)
	testkit.Is(t, r.Cause, breaker.ErrOpen)
	testkit.Equal(t, "value", r.Value, 1)
	_, err = c.Get(t.Context(), p, "b", gives(2))
	testkit.Is(t, err, breaker.ErrOpen, pipeline.ErrRejected)
	testkit.Equal(t, "decisions", fmt.Sprint(decisions), "[used failed]")
}

func TestKeyThatIsGoneIsForgotten(t *testing.T) {
	classified := errors.New("404")
	p := testkit.Build(t, pipeline.New("dep").Classify(func(err error) pipeline.Class {
		if errors.Is(err, classified) {
			return pipeline.ClassExpected
		}
		return pipeline.ClassDefault
	}))
	for _, gone := range []error{errGone, sql.ErrNoRows, classified} {
		c := newCache(t, fallback.Config{})
		_, _ = c.Get(t.Context(), p, "a", gives(1))
		_, err := c.Get(t.Context(), p, "a", fails(gone))
		testkit.Is(t, err, gone)
		_, err = c.Get(t.Context(), p, "a", fails(testkit.ErrDown))
		testkit.Is(t, err, testkit.ErrDown)
	}
}

func TestCallersCancellationNeitherServesNorForgets(t *testing.T) {
	p, _ := testkit.Recorded(t)
	c := newCache(t, fallback.Config{})
	_, _ = c.Get(t.Context(), p, "a", gives(1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 2 { // the second time it has already ended
		r, err := c.Get(ctx, p, "a", func(ctx context.Context) (int, error) { cancel(); return 0, ctx.Err() })
		testkit.Is(t, err, context.Canceled)
		testkit.Equal(t, "result", r, result{})
		testkit.Equal(t, "kept", kept(c, "a"), 1)
	}
}

func TestKeyThatIsGoneIsForgottenThoughTheCallerCancels(t *testing.T) {
	p, _ := testkit.Recorded(t)
	c := newCache(t, fallback.Config{})
	_, _ = c.Get(t.Context(), p, "a", gives(1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := c.Get(ctx, p, "a", func(context.Context) (int, error) { cancel(); return 0, errGone })
	testkit.Is(t, err, errGone)
	testkit.Equal(t, "kept", c.Len(), 0)
}

func TestCallersDeadlineGetsTheStaleValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := testkit.Recorded(t)
		c := newCache(t, fallback.Config{})
		_, _ = c.Get(t.Context(), p, "a", gives(1))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r, err := c.Get(ctx, p, "a", hangs)
		testkit.Is(t, err)
		testkit.Equal(t, "result", r, result{Value: 1, Stale: true, Age: time.Second, Cause: context.DeadlineExceeded})

		_, err = c.Get(ctx, p, "a", hangs)
		testkit.Is(t, err, context.DeadlineExceeded)
		testkit.Equal(t, "kept after a call that never began", kept(c, "a"), 1)
	})
}

func TestLeastRecentlyUsedKeyMakesRoom(t *testing.T) {
	p, _ := testkit.Recorded(t)
	c := newCache(t, fallback.Config{MaxEntries: 2})
	_, _ = c.Get(t.Context(), p, "a", gives(1))
	_, _ = c.Get(t.Context(), p, "b", gives(2))
	_, _ = c.Get(t.Context(), p, "a", fails(testkit.ErrDown))
	_, _ = c.Get(t.Context(), p, "c", gives(3))
	testkit.Equal(t, "kept", [3]int{kept(c, "a"), kept(c, "b"), kept(c, "c")}, [3]int{1, 0, 3})
}

func TestOlderAnswerDoesNotUndoWhatCameAfterIt(t *testing.T) {
	p, _ := testkit.Recorded(t)
	for name, test := range map[string]struct {
		meanwhile func(*cache)
		older     fetch
		want      int
	}{
		"a newer value":        {func(c *cache) { start(c, p, "a")(gives(2)) }, gives(1), 2},
		"a newer value, again": {func(c *cache) { start(c, p, "a")(gives(2)) }, fails(errGone), 2},
		"gone":                 {func(c *cache) { start(c, p, "a")(fails(errGone)) }, gives(1), 0},
		"Forget":               {func(c *cache) { c.Forget("a") }, gives(1), 0},
		"newer, then evicted":  {func(c *cache) { start(c, p, "a")(gives(2)); start(c, p, "b")(gives(3)) }, gives(1), 0},
		"but not a failure":    {func(c *cache) { start(c, p, "a")(fails(testkit.ErrDown)) }, gives(1), 1},
	} {
		c := newCache(t, fallback.Config{MaxEntries: 1})
		finish := start(c, p, "a")
		test.meanwhile(c)
		finish(test.older)
		testkit.Equal(t, name, kept(c, "a"), test.want)
	}
}

func TestCacheKeepsTheAnswerAskedForLast(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep"))
	rapid.Check(t, func(rt *rapid.T) {
		c := newCache(t, fallback.Config{})
		var finish []func(fetch)
		var asked []int
		now, settled, want := 0, 0, 0
		defer func() {
			for _, f := range finish {
				f(fails(testkit.ErrDown))
			}
		}()
		rt.Repeat(map[string]func(*rapid.T){
			"ask":    func(*rapid.T) { now++; finish, asked = append(finish, start(c, p, "a")), append(asked, now) },
			"forget": func(*rapid.T) { now++; c.Forget("a"); settled, want = now, 0 },
			"answer": func(rt *rapid.T) {
				if len(asked) == 0 {
					rt.Skip()
				}
				i, gone := rapid.IntRange(0, len(asked)-1).Draw(rt, "call"), rapid.Bool().Draw(rt, "gone")
				value, fn := asked[i], gives(asked[i])
				if gone {
					value, fn = 0, fails(errGone)
				}
				if finish[i](fn); asked[i] > settled {
					settled, want = asked[i], value
				}
				finish, asked = append(finish[:i], finish[i+1:]...), append(asked[:i], asked[i+1:]...)
			},
			"": func(rt *rapid.T) {
				if got := kept(c, "a"); got != want {
					rt.Fatalf("kept %d, want %d", got, want)
				}
			},
		})
	})
}

func TestManyKeysAndPanicsLeaveAFlatHeap(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep"))
	c := newCache(t, fallback.Config{MaxEntries: 10})
	before := testkit.Heap()
	var all sync.WaitGroup
	for g := range 4 {
		all.Go(func() {
			for i := range 5000 {
				_, _ = c.Get(t.Context(), p, fmt.Sprint(g, i), gives(i))
				testkit.Panics(func() {
					_, _ = c.Get(t.Context(), p, fmt.Sprint("p", g, i), func(context.Context) (int, error) { panic("boom") })
				})
			}
		})
	}
	all.Wait()
	if grown := testkit.Heap() - before; grown > 200_000 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	testkit.Equal(t, "kept", c.Len(), 10)
}

func TestRefreshingAKnownKeyDoesNotAllocate(t *testing.T) {
	p, c := testkit.Build(t, pipeline.New("dep")), newCache(t, fallback.Config{})
	ctx, fn := t.Context(), gives(1)
	testkit.Equal(t, "allocations", testkit.Allocs(func() { _, _ = c.Get(ctx, p, "a", fn) }), 0)
}

func TestEveryMistakeIsReported(t *testing.T) {
	_, err := fallback.NewCache[string, int](fallback.Config{MaxEntries: -1, MaxAge: -time.Second})
	testkit.Equal(t, "error", fmt.Sprint(err), "fallback: MaxEntries is -1: must not be negative\nfallback: MaxAge is -1s: must not be negative")
}

func TestAroundGoesThroughThePipelineOnceAndReportsToIt(t *testing.T) {
	p, record := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
	c := newCache(t, fallback.Config{})
	around := func(fn fetch) (result, error) {
		return c.Around(t.Context(), p, "k", func(ctx context.Context) (int, error) { return pipeline.Get(ctx, p, fn) })
	}

	r, err := around(gives(7))
	testkit.Is(t, err)
	testkit.Equal(t, "fresh", r, result{Value: 7})

	r, err = around(fails(testkit.ErrDown))
	testkit.Is(t, err)
	testkit.Is(t, r.Cause, testkit.ErrDown)
	testkit.Equal(t, "stale", r.Stale && r.Value == 7, true)
	testkit.Equal(t, "reason", record.Figure("fallback.used", "reason"), pipeline.ErrorType(testkit.ErrDown))

	_, err = around(fails(errGone))
	testkit.Is(t, err, errGone)
	_, err = around(fails(testkit.ErrDown))
	testkit.Is(t, err, testkit.ErrDown)

	testkit.Equal(t, "calls", len(record.Events(pipeline.CallEnded)), 4)
	testkit.Equal(t, "used", record.Count("fallback.used"), 1)
	testkit.Equal(t, "failed", record.Count("fallback.failed"), 1)
}

func TestAroundNeedsNoPipelineAndHeedsCancellation(t *testing.T) {
	c := newCache(t, fallback.Config{})
	_, _ = c.Around(t.Context(), nil, "k", gives(7))

	ctx, cancel := context.WithCancel(t.Context())
	_, err := c.Around(ctx, nil, "k", func(ctx context.Context) (int, error) { cancel(); return hangs(ctx) })
	testkit.Is(t, err, context.Canceled)

	r, err := c.Around(t.Context(), nil, "k", fails(testkit.ErrDown))
	testkit.Is(t, err)
	testkit.Equal(t, "stale", r.Stale && r.Value == 7, true)
}
