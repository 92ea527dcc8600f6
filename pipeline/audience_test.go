package pipeline_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// changeCounter counts changes of state by the name of the pipeline.
type changeCounter map[string]int

func (c changeCounter) Observe(ctx context.Context, e pipeline.Event) context.Context {
	if e.Type == pipeline.Changed {
		c[e.Pipeline.Name()]++
	}
	return ctx
}

// shareTripAndLeave has n pipelines share a breaker. Every other one leaves it,
// and then a call through the first opens it.
func shareTripAndLeave(tb testing.TB, n int) changeCounter {
	tb.Helper()
	shared, heard := breaker.New(breaker.Config{ConsecutiveFailures: 1}), changeCounter{}
	pipelines := make([]*pipeline.Pipeline, n)
	for i := range pipelines {
		pipelines[i] = testkit.Build(tb, pipeline.New(fmt.Sprint("p", i)).Use(shared).Observe(heard))
	}
	for i := 1; i < n; i += 2 {
		if err := pipelines[i].Update(pipeline.New(pipelines[i].Name())); err != nil {
			tb.Fatal(err)
		}
	}
	testkit.Is(tb, pipelines[0].Do(tb.Context(), testkit.Fail), testkit.ErrDown)
	runtime.KeepAlive(pipelines)
	return heard
}

func TestFiftyThousandPipelinesThatShareABreakerEachHearOnce(t *testing.T) {
	const n = 50_000
	heard := shareTripAndLeave(t, n)
	for i := range n {
		if got, want := heard[fmt.Sprint("p", i)], 1-i%2; got != want {
			t.Fatalf("pipeline %d heard of %d changes, want %d", i, got, want)
		}
	}
}

// The time for each pipeline should not grow with their number.
func BenchmarkSharedBreaker(b *testing.B) {
	for _, n := range []int{500, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				shareTripAndLeave(b, n)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/pipeline")
		})
	}
}
