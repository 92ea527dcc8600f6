package toolbox_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A service has one pipeline from a policy file, a real SDK and a dashboard.
type service struct {
	*pipeline.Pipeline
	t         *testing.T
	file      string
	registry  *policies.Registry
	metrics   *metric.ManualReader
	spans     *tracetest.SpanRecorder
	dashboard http.Handler
}

// serve runs scenario in virtual time, with a pipeline of the given sections.
func serve(t *testing.T, sections string, scenario func(*testing.T, *service)) {
	file := filepath.Join(t.TempDir(), "policies.yaml")
	synctest.Test(t, func(t *testing.T) {
		s := &service{t: t, file: file, metrics: metric.NewManualReader(), spans: tracetest.NewSpanRecorder()}
		s.write(sections)
		observer := otel.New(otel.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(s.metrics))),
			otel.WithTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(s.spans))))
		var err error
		s.registry, err = policies.New(policies.WithFiles(file), policies.WithObservers(observer),
			policies.WithLogger(slog.New(slog.DiscardHandler)))
		testkit.Is(t, err)
		s.Pipeline, err = s.registry.Pipeline("dep")
		testkit.Is(t, err)
		s.dashboard = dashboard.New(s.registry)
		scenario(t, s)
	})
}

func (s *service) write(sections string) {
	s.t.Helper()
	testkit.Is(s.t, os.WriteFile(s.file, []byte("version: 1\npipelines:\n  dep: {"+sections+"}\n"), 0o600))
}

func (s *service) reload(sections string) {
	s.t.Helper()
	s.write(sections)
	testkit.Is(s.t, s.registry.Reload())
}

// decided requires a decision's count in the metrics, on spans and on the dashboard.
func (s *service) decided(policy, decision string, want int64) {
	s.t.Helper()
	s.counted(policy, decision, want)
	var events int64
	for _, span := range s.spans.Ended() {
		for _, e := range span.Events() {
			if e.Name == "seawall."+policy+"."+decision {
				events++
			}
		}
	}
	testkit.Equal(s.t, policy+"."+decision+" on spans", events, want)
}

// counted is decided for a decision that is on no span.
func (s *service) counted(policy, decision string, want int64) {
	s.t.Helper()
	testkit.Equal(s.t, policy+"."+decision+" in metrics",
		s.metric("seawall.decisions", attribute.String("seawall.policy", policy), attribute.String("seawall.decision", decision)), want)
	var shown int64
	for _, d := range s.policy(policy).Decisions {
		if d.Name == decision {
			shown += d.Count
		}
	}
	testkit.Equal(s.t, policy+"."+decision+" in state.json", shown, want)
}

// level requires a level in the metrics and on the dashboard. Most have no state.
func (s *service) level(policy, name, state string, want int64) {
	s.t.Helper()
	var attrs []attribute.KeyValue
	if state != "" {
		attrs = append(attrs, attribute.String("seawall.state", state))
	}
	testkit.Equal(s.t, policy+"."+name+" in metrics", s.metric("seawall."+policy+"."+name, attrs...), want)
	for _, l := range s.policy(policy).Levels {
		if l.Name == name && l.State == state {
			testkit.Equal(s.t, policy+"."+name+" in state.json", l.Value, want)
			return
		}
	}
	s.t.Errorf("state.json has no level %s.%s", policy, name)
}

func (s *service) setting(policy, name, want string) {
	s.t.Helper()
	var shown string
	for _, setting := range s.policy(policy).Settings {
		if setting.Name == name {
			shown = setting.Value
		}
	}
	testkit.Equal(s.t, policy+"."+name+" in state.json", shown, want)
}

// metric returns the value of the series with attrs, or -1 if there is none.
func (s *service) metric(name string, attrs ...attribute.KeyValue) int64 {
	s.t.Helper()
	var collected metricdata.ResourceMetrics
	testkit.Is(s.t, s.metrics.Collect(s.t.Context(), &collected))
	want := attribute.NewSet(append(attrs, attribute.String("seawall.pipeline", "dep"))...)
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			sum, _ := m.Data.(metricdata.Sum[int64])
			for _, point := range sum.DataPoints {
				if m.Name == name && point.Attributes.Equals(&want) {
					return point.Value
				}
			}
		}
	}
	return -1
}

type shownPipeline struct {
	Status  string
	Circuit struct {
		RampingUp bool `json:"ramping_up"`
	}
	Policies []shownPolicy
}

type shownPolicy struct {
	Name     string
	Settings []struct{ Name, Value string }
	Levels   []struct {
		Name, State string
		Value       int64
	}
	Decisions []struct {
		Name  string
		Count int64
	}
}

func (s *service) shown() shownPipeline {
	s.t.Helper()
	w := httptest.NewRecorder()
	s.dashboard.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/state.json", nil))
	var state struct{ Pipelines [1]shownPipeline }
	testkit.Is(s.t, json.Unmarshal(w.Body.Bytes(), &state))
	return state.Pipelines[0]
}

func (s *service) policy(name string) shownPolicy {
	s.t.Helper()
	for _, p := range s.shown().Policies {
		if p.Name == name {
			return p
		}
	}
	s.t.Fatalf("state.json has no policy %s", name)
	return shownPolicy{}
}
