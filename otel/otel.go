// Package otel reports what pipelines do to OpenTelemetry.
//
// Each call is a span named after its pipeline, each attempt a child span, and
// each decision an event on the call's span. Decisions are counted, calls and
// attempts are timed, and policies' levels are read when metrics are collected.
// It knows no particular policy, so a user's own is reported like the rest.
//
// It imports the OpenTelemetry API only. Until the program installs an SDK, it
// is idle.
package otel

import (
	"context"
	"sync/atomic"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/seawall-go/seawall/pipeline"
)

// ScopeName is the instrumentation scope of every span and metric.
const ScopeName = "github.com/seawall-go/seawall/otel"

// An Observer sends pipelines' events to OpenTelemetry. One can serve any
// number of pipelines, and it needs no closing.
type Observer struct {
	tracing tracing
	metrics *metrics
}

// An Option changes what [New] makes.
type Option func(*options)

type options struct {
	tracers   trace.TracerProvider
	meters    metric.MeterProvider
	errorText bool
}

// WithTracerProvider sends spans to p instead of the global provider. A no-op
// provider switches them off.
func WithTracerProvider(p trace.TracerProvider) Option {
	return func(o *options) { o.tracers = p }
}

// WithMeterProvider sends metrics to p instead of the global provider. A no-op
// provider switches them off.
func WithMeterProvider(p metric.MeterProvider) Option {
	return func(o *options) { o.meters = p }
}

// WithErrorText puts an error's text in its span's status. By default only its
// type is there, since the text often holds URLs and tokens. Metrics never
// have the text.
func WithErrorText() Option {
	return func(o *options) { o.errorText = true }
}

// New returns an observer on the global providers, unless opts name others. A
// global SDK may be installed before New or after it.
func New(opts ...Option) *Observer {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	if o.tracers == nil {
		o.tracers = global.GetTracerProvider()
	}
	if o.meters == nil {
		o.meters = global.GetMeterProvider()
	}
	return &Observer{newTracing(o.tracers, o.errorText), metricsOf(o.meters)}
}

// Meter returns the meter that o reports to, for instruments that belong beside
// its own, such as a count of reloads.
func (o *Observer) Meter() metric.Meter { return o.metrics.meter }

// Wants implements [pipeline.SelectiveObserver].
func (o *Observer) Wants(ctx context.Context) pipeline.EventType {
	if o.tracing.enabled() {
		return pipeline.AnyEvent
	}
	return o.metrics.wants(ctx)
}

// Observe implements [pipeline.Observer]. A pipeline calls [Observer.Bind]
// instead. So should a wrapper, or levels go unreported.
func (o *Observer) Observe(ctx context.Context, e pipeline.Event) context.Context {
	return (&binding{observer: o, pipeline: e.Pipeline}).Observe(ctx, e)
}

// Bind implements [pipeline.BindingObserver]. It does not keep p alive.
func (o *Observer) Bind(p *pipeline.Pipeline) pipeline.Observer {
	b := &binding{observer: o, pipeline: p}
	if o.metrics.state != sdkNoop {
		o.metrics.livePipelines.Add(b)
		o.metrics.discoverLevels(p)
	}
	return b
}

// A binding observes one pipeline. Only that pipeline keeps it alive. What it
// caches is made at first use, so that nothing is kept while there is no SDK.
type binding struct {
	observer *Observer
	pipeline *pipeline.Pipeline
	series   atomic.Pointer[series]
	spans    atomic.Pointer[spanTemplate]
}

func (b *binding) Wants(ctx context.Context) pipeline.EventType { return b.observer.Wants(ctx) }

func (b *binding) Observe(ctx context.Context, e pipeline.Event) context.Context {
	t, m := &b.observer.tracing, b.observer.metrics
	switch e.Type {
	case pipeline.CallStarted:
		if t.enabled() {
			return t.startCall(ctx, b.spanTemplate())
		}
	case pipeline.AttemptStarted:
		if t.enabled() {
			return t.startAttempt(ctx)
		}
	case pipeline.CallEnded, pipeline.AttemptEnded:
		if m.enabled() {
			m.recordDuration(ctx, b.namedSeries(), &e)
		}
		t.end(ctx, &e)
	case pipeline.Updated:
		m.discoverLevels(b.pipeline)
	default:
		if m.enabled() {
			b.namedSeries().count(e.Policy, e.Decision)
		}
		t.addDecision(ctx, &e)
	}
	return ctx
}

func (b *binding) namedSeries() *series {
	s := b.series.Load()
	if s == nil {
		s = b.observer.metrics.seriesNamed(b.pipeline.Name())
		b.series.Store(s)
	}
	return s
}

func (b *binding) spanTemplate() *spanTemplate {
	t := b.spans.Load()
	if t == nil {
		t = newSpanTemplate(b.pipeline)
		b.spans.Store(t)
	}
	return t
}
