package otel

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall/internal/weakset"
	"github.com/seawall-go/seawall/pipeline"
)

// metrics is one provider's instruments. All of its observers share them, so
// that a policy counts once however many observers meet it.
type metrics struct {
	provider metric.MeterProvider
	state    sdkState
	meter    metric.Meter

	calls, attempts metric.Float64Histogram
	series          sync.Map // pipeline name to *series
	names           atomic.Int64

	livePipelines weakset.Set[binding]
	// levelsMu guards levels. It is held while callbacks are registered, so
	// no callback may take it.
	levelsMu sync.Mutex
	levels   map[levelName]bool
}

// metricsByProvider lists every provider's metrics. It holds them weakly, and the provider
// holds them through its callbacks, so that they go when the provider does.
var metricsByProvider struct {
	adding  sync.Mutex
	metrics weakset.Set[metrics]
}

// findMetrics returns those of p, or nil. It does not wait for
// metricsByProvider.adding, so a callback may use it.
func findMetrics(p metric.MeterProvider) *metrics {
	if reflect.ValueOf(p).Comparable() {
		for _, m := range metricsByProvider.metrics.Members() {
			if m.provider == p {
				return m
			}
		}
	}
	return nil
}

func metricsOf(p metric.MeterProvider) *metrics {
	if m := findMetrics(p); m != nil {
		return m
	}
	metricsByProvider.adding.Lock()
	defer metricsByProvider.adding.Unlock()
	if m := findMetrics(p); m != nil {
		return m
	}
	m := newMetrics(p)
	metricsByProvider.metrics.Add(m)
	return m
}

// durationBuckets are in seconds, from a cache's reply to a total timeout.
var durationBuckets = metric.WithExplicitBucketBoundaries(
	0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30, 60)

func newMetrics(p metric.MeterProvider) *metrics {
	m := &metrics{provider: p, state: stateOf(p), meter: p.Meter(ScopeName), levels: map[levelName]bool{}}
	var errs [4]error
	m.calls, errs[0] = m.meter.Float64Histogram(prefix+"call.duration", metric.WithUnit("s"), durationBuckets,
		metric.WithDescription("How long calls took, with their queueing, attempts, waits and fallback."))
	m.attempts, errs[1] = m.meter.Float64Histogram(prefix+"attempt.duration", metric.WithUnit("s"), durationBuckets,
		metric.WithDescription("How long attempts waited for the dependency."))
	var decisions metric.Int64ObservableCounter
	decisions, errs[2] = m.meter.Int64ObservableCounter(prefix+"decisions", metric.WithUnit("{decision}"),
		metric.WithDescription("Decisions that policies have made."))
	_, errs[3] = m.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for _, s := range m.series.Range {
			s.(*series).observeCounts(o, decisions)
		}
		return nil
	}, decisions)
	reportErrors(errs[:]...)
	return m
}

// reportErrors passes errors on as instrumentation should: telemetry never fails a call.
func reportErrors(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		global.Handle(err)
	}
}

func (m *metrics) enabled() bool {
	return m.state == sdkInstalled || m.state == sdkGlobal && global.GetMeterProvider() != m.provider
}

// wants has Updated even with no SDK, so that one installed later has every level.
func (m *metrics) wants(ctx context.Context) pipeline.EventType {
	if !m.enabled() {
		return pipeline.Updated
	}
	wants := pipeline.Updated | pipeline.AnyDecision
	if m.calls.Enabled(ctx) {
		wants |= pipeline.CallEnded
	}
	if m.attempts.Enabled(ctx) {
		wants |= pipeline.AttemptEnded
	}
	return wants
}

func (m *metrics) recordDuration(ctx context.Context, s *series, e *pipeline.Event) {
	histogram := m.calls
	if e.Type == pipeline.AttemptEnded {
		histogram = m.attempts
	}
	histogram.Record(ctx, e.Duration.Seconds(), s.outcomeAttributes(e.Outcome, e.Err)...)
}

func (m *metrics) seriesNamed(name string) *series {
	s, ok := m.series.Load(name)
	if !ok && m.names.Load() >= maxNames {
		name = other
		s, ok = m.series.Load(name)
	}
	if !ok {
		if s, ok = m.series.LoadOrStore(name, newSeries(name)); !ok {
			m.names.Add(1)
		}
	}
	return s.(*series)
}
