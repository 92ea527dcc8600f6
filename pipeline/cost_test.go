package pipeline_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func defaults() *pipeline.Builder {
	return pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{}), breaker.New(breaker.Config{}),
		retry.New(retry.Config{}), timeout.Attempt(time.Minute))
}

func TestAllocationsPerCall(t *testing.T) {
	tripped := breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour})
	_ = build(t, tripped).Do(t.Context(), testkit.Fail)
	for name, c := range map[string]struct {
		b    *pipeline.Builder
		want int
	}{
		"four policies":   {defaults(), 1},
		"both timeouts":   {defaults().Use(timeout.Total(time.Hour)), 1},
		"no timeout":      {defaults().Without(timeout.AttemptKind), 1},
		"nor any retry":   {defaults().Without(timeout.AttemptKind, retry.Kind), 0},
		"idle observer":   {defaults().Observe(&selective{wants: func() pipeline.EventType { return pipeline.Updated }}), 1},
		"breaker refusal": {defaults().Replace(tripped), 0},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, p := t.Context(), testkit.Build(t, c.b)
			// Each function captures a variable, which must stay on the stack.
			testkit.Equal(t, "Do", testkit.Allocs(func() {
				n := 0
				_ = p.Do(ctx, func(context.Context) error { n++; return nil })
			}), c.want)
			testkit.Equal(t, "Get", testkit.Allocs(func() {
				n := 0
				_, _ = pipeline.Get(ctx, p, func(context.Context) ([4]int, error) { n++; return [4]int{n}, nil })
			}), c.want)
			testkit.Equal(t, "GetOr", testkit.Allocs(func() {
				n := 0
				_, _ = pipeline.GetOr(ctx, p, func(context.Context) (int, error) { n++; return n, nil },
					func(context.Context, error) (int, error) { n--; return n, nil })
			}), c.want)
		})
	}
}

func TestAllocationsPerRace(t *testing.T) {
	ctx, p, fn := t.Context(), build(t, newPacer(time.Hour, 2)), valued(testkit.Succeed)
	if n := testkit.Allocs(func() { _, _ = pipeline.Race(ctx, p, fn, nil) }); n > 12 {
		t.Errorf("a race that needs no hedge makes %d allocations", n)
	}
}

func TestADefaultPipelineHoldsUnder2KB(t *testing.T) {
	pipelines := make([]*pipeline.Pipeline, 1000)
	before := testkit.Heap()
	for i := range pipelines {
		pipelines[i] = testkit.Build(t, defaults())
		testkit.Repeat(t.Context(), pipelines[i], 120, testkit.Succeed)
		_ = pipelines[i].Do(t.Context(), returning(pipeline.NoRetry(errDown)))
	}
	each := (testkit.Heap() - before) / int64(len(pipelines))
	runtime.KeepAlive(pipelines)
	t.Logf("%d bytes each", each)
	if each >= 2<<10 {
		t.Errorf("a pipeline holds %d bytes", each)
	}
}

// wantFlatHeap fails if the heap grows by as much as 4 bytes for each of n steps.
func wantFlatHeap(t *testing.T, n int, step func(i int)) {
	t.Helper()
	for i := range 1000 {
		step(i)
	}
	before := testkit.Heap()
	for i := range n {
		step(i)
	}
	if grown := testkit.Heap() - before; grown > int64(4*n) {
		t.Errorf("the heap grew by %d bytes in %d steps", grown, n)
	}
	runtime.KeepAlive(step)
}

// Time stands still here, so a timer that was left would stay on the heap; and
// a goroutine that was left would fail the bubble.
func TestNothingGrowsWithCallsUnderOneLongLivedContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testkit.Build(t, defaults().Use(timeout.Total(time.Hour), newPacer(time.Second, 2)))
		wantFlatHeap(t, 100_000, func(i int) {
			testkit.Panics(func() {
				_ = doors[i%len(doors)].call(t.Context(), p, func(ctx context.Context) error {
					_ = ctx.Done()
					switch i % 10 {
					case 0:
						panic("boom")
					case 1:
						return pipeline.NoRetry(errDown)
					}
					return nil
				})
			})
		})
		testkit.Equal(t, "successes", p.Count(pipeline.Success), 101_000*8/10)
	})
}

func TestASharedPolicyRemembersNeitherDroppedPipelinesNorPastUpdates(t *testing.T) {
	shared := opensAfter(1)
	dropped := weak.Make(build(t, shared))
	testkit.Heap()
	testkit.Equal(t, "dropped pipeline", dropped.Value(), nil)

	p := build(t)
	with, without := pipeline.New("dep").Use(shared), pipeline.New("dep")
	wantFlatHeap(t, 20_000, func(int) {
		testkit.Is(t, p.Update(with))
		testkit.Is(t, p.Update(without))
	})
}

// The executor's state is pooled. A plain call must look the same whatever kind
// of call had that state before it.
func TestNoCallSeesTheStateOfAnEarlierOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []any
		note := func(c *pipeline.Call) {
			left, bounded := c.TimeLeft()
			seen = append(seen, c.Attempts(), c.Result(), c.Observed(), c.Exceeded(), left, bounded, *pipeline.Local[int](c))
		}
		plain := build(t, holder{&custom{name: "plain", enter: func(c *pipeline.Call) error { note(c); return nil }, exit: note}})
		plainCall := func() string {
			seen = nil
			err := plain.Do(t.Context(), func(ctx context.Context) error {
				time.Sleep(time.Second)
				seen = append(seen, ctx == t.Context())
				return errDown
			})
			return fmt.Sprint(seen, err)
		}
		want := plainCall()

		var record pipelinetest.Recorder
		var steps journal
		messy := testkit.Build(t, pipeline.New("messy").Observe(&record).Use(
			timeout.Total(time.Minute), slots(9), threeTries(), newPacer(time.Millisecond, 2), timeout.Attempt(time.Second),
			onEnter(0, func(c *pipeline.Call) error {
				*pipeline.Local[int](c) = 7
				c.Measure()
				c.Precede(func(context.Context) error { steps.Add("precede"); return nil })
				c.Later(func() { steps.Add("later") })
				return nil
			})))
		for _, d := range doors {
			for _, fn := range []func(context.Context) error{
				testkit.Succeed, testkit.Fail, testkit.Hang, succeedDeafly(2 * time.Second), func(context.Context) error { panic("boom") },
			} {
				testkit.Panics(func() { _ = d.call(t.Context(), messy, fn) })
				time.Sleep(time.Minute)
				before := len(record.Events(pipeline.AnyEvent)) + len(steps.All())
				testkit.Equal(t, "a plain call after "+d.name, plainCall(), want)
				testkit.Equal(t, "the earlier call's hooks", len(record.Events(pipeline.AnyEvent))+len(steps.All()), before)
			}
		}
	})
}
