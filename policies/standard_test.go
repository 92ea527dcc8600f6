package policies_test

import (
	"context"
	"runtime"
	"testing"

	global "go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestObserveAfterStandardReplacesItsTelemetry(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	global.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	defer global.SetTracerProvider(noop.NewTracerProvider())
	other := pipeline.ObserverFunc(func(ctx context.Context, _ pipeline.Event) context.Context { return ctx })
	for name, test := range map[string]struct {
		observer pipeline.Observer
		spans    int
	}{"otel": {otel.New(), 2}, "NoTelemetry": {policies.NoTelemetry, 0}, "any other": {other, 2}} {
		spans.Reset()
		p := testkit.Build(t, policies.Standard("dep").Observe(test.observer))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		testkit.Equal(t, "spans with "+name, len(spans.Ended()), test.spans)
	}
}

func TestStandardHoldsUnder4KB(t *testing.T) {
	testkit.Build(t, policies.Standard("dep")) // for what is made only once
	pipelines := make([]*pipeline.Pipeline, 2000)
	before := testkit.Heap()
	for i := range pipelines {
		pipelines[i] = testkit.Build(t, policies.Standard("dep"))
	}
	each := (testkit.Heap() - before) / int64(len(pipelines))
	runtime.KeepAlive(pipelines)
	t.Logf("%d bytes each", each)
	if each >= 4<<10 {
		t.Errorf("a pipeline holds %d bytes", each)
	}
}
