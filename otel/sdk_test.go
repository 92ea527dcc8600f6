package otel_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
)

// An sdk is the real OpenTelemetry SDK, with a way to read back what it got.
type sdk struct {
	t       *testing.T
	spans   *tracetest.SpanRecorder
	tracers *sdktrace.TracerProvider
	reader  *sdkmetric.ManualReader
	meters  *sdkmetric.MeterProvider
}

func newSDK(t *testing.T, opts ...sdktrace.TracerProviderOption) *sdk {
	s := &sdk{t: t, spans: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
	s.tracers = sdktrace.NewTracerProvider(append(opts, sdktrace.WithSpanProcessor(s.spans))...)
	s.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(s.reader))
	return s
}

func (s *sdk) observer(opts ...otel.Option) *otel.Observer {
	return otel.New(append([]otel.Option{otel.WithTracerProvider(s.tracers), otel.WithMeterProvider(s.meters)}, opts...)...)
}

func (s *sdk) pipeline(policies ...pipeline.Policy) *pipeline.Pipeline {
	return testkit.Build(s.t, pipeline.New("dep").Use(policies...).Observe(s.observer()))
}

func (s *sdk) metric(name string) metricdata.Metrics {
	var collected metricdata.ResourceMetrics
	testkit.Is(s.t, s.reader.Collect(context.Background(), &collected))
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name == name {
				return m
			}
		}
	}
	return metricdata.Metrics{}
}

// values has each series' sum, or its count for a histogram, under its
// attribute values in order of key.
type values map[string]int64

func (s *sdk) values(name string) values {
	got := values{}
	switch data := s.metric(name).Data.(type) {
	case metricdata.Sum[int64]:
		for _, p := range data.DataPoints {
			got[label(p.Attributes)] = p.Value
		}
	case metricdata.Histogram[float64]:
		for _, p := range data.DataPoints {
			got[label(p.Attributes)] = int64(p.Count)
		}
	}
	return got
}

func (s *sdk) expect(name string, want values) {
	s.t.Helper()
	if got := s.values(name); !maps.Equal(got, want) {
		s.t.Fatalf("%s:\n got %v\nwant %v", name, got, want)
	}
}

func label(set attribute.Set) string {
	var parts []string
	for _, a := range set.ToSlice() {
		parts = append(parts, fmt.Sprint(a.Value.AsInterface()))
	}
	return strings.Join(parts, " ")
}

func text(attrs []attribute.KeyValue) string {
	set := attribute.NewSet(attrs...)
	var parts []string
	for _, a := range set.ToSlice() {
		parts = append(parts, fmt.Sprintf("%s=%s", a.Key, fmt.Sprint(a.Value.AsInterface())))
	}
	return strings.Join(parts, " ")
}

func events(span sdktrace.ReadOnlySpan) string {
	var lines []string
	for _, e := range span.Events() {
		lines = append(lines, strings.TrimSpace(e.Name+" "+text(e.Attributes)))
	}
	return strings.Join(lines, "\n")
}

// inOwnProcess reports true in a process that runs only this test. Otherwise it
// runs one. Global providers can be installed just once.
func inOwnProcess(t *testing.T) bool {
	const variable = "SEAWALL_TEST_ALONE"
	if os.Getenv(variable) == t.Name() {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+t.Name())
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// A quota is a user's own policy.
type quota struct {
	decide func() (string, []slog.Attr)
	levels func() []pipeline.Level
}

func (quota) Kind() pipeline.Kind {
	return pipeline.Kind{Name: "quota", Place: pipeline.PlaceRetry.Inside()}
}
func (quota) Exit(*pipeline.Call, pipeline.Ticket) {}

func (q quota) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if q.decide != nil {
		decision, figures := q.decide()
		c.Report(decision, figures...)
	}
	return 0, nil
}

func (q quota) Levels() []pipeline.Level {
	if q.levels == nil {
		return []pipeline.Level{{Name: "left", Value: 7}}
	}
	return q.levels()
}
