package policies_test

import (
	"fmt"
	"testing"

	global "go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/policies"
)

func TestWhatIsBuiltReportsToTheGlobalProvidersUnlessToldOtherwise(t *testing.T) {
	globalSpans, ownSpans, events := tracetest.NewSpanRecorder(), tracetest.NewSpanRecorder(), new(pipelinetest.Recorder)
	global.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(globalSpans)))
	defer global.SetTracerProvider(noop.NewTracerProvider())
	own := otel.New(otel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(ownSpans))))

	for want, observers := range map[string][]pipeline.Observer{
		"global 2, own 0, other 0": nil,
		"global 2, own 0, other 1": {events},
		"global 0, own 2, other 1": {own, events},
		"global 0, own 0, other 1": {policies.NoTelemetry, events},
	} {
		fromFile := get(t, newDisk(only("")).load(t, policies.WithObservers(observers...)), "p")
		for _, p := range []*pipeline.Pipeline{fromFile, testkit.Build(t, policies.Standard("p", observers...))} {
			globalSpans.Reset()
			ownSpans.Reset()
			events.Reset()
			testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
			got := fmt.Sprintf("global %d, own %d, other %d", len(globalSpans.Ended()), len(ownSpans.Ended()), len(events.Events(pipeline.CallEnded)))
			testkit.Equal(t, "reports", got, want)
		}
	}
}

func TestReloadsAreCounted(t *testing.T) {
	reader, d := sdkmetric.NewManualReader(), newDisk(only(""))
	r := d.load(t, policies.WithObservers(otel.New(otel.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))))
	d.reload(t, r, only("retry: on"))
	d.reload(t, r, only("retry: off"))
	d.write(only("retry: 3"))
	problems(t, r.Reload(), "a.yaml:2")

	var collected metricdata.ResourceMetrics
	testkit.Is(t, reader.Collect(t.Context(), &collected))
	counts := map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if sum, ok := m.Data.(metricdata.Sum[int64]); ok && m.Name == "seawall.reloads" {
			for _, point := range sum.DataPoints {
				outcome, _ := point.Attributes.Value("seawall.outcome")
				counts[outcome.AsString()] = point.Value
			}
		}
	}
	testkit.Equal(t, "reloads", fmt.Sprint(counts), "map[failure:1 success:2]")
}
