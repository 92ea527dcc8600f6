package overhead

import (
	"context"
	"testing"
	"time"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
)

// unobserved is Seawall with no observer, beside which an idle one is timed.
const unobserved = "seawall unobserved"

// providers are where a row's telemetry goes. Without tracers it has no spans.
type providers struct {
	meters  metric.MeterProvider
	tracers trace.TracerProvider
}

var telemetrySetups = []struct {
	name    string
	prepare func(testing.TB) providers
}{
	{"no SDK", func(testing.TB) providers { return providers{global.GetMeterProvider(), global.GetTracerProvider()} }},
	{"metrics only", func(testing.TB) providers { return providers{meters: realMeters()} }},
	{"traces at 0%", sampledAt(0)},
	{"traces at 1%", sampledAt(0.01)},
	{"traces at 100%", sampledAt(1)},
}

func init() {
	for i, setup := range telemetrySetups {
		for _, w := range kindsOfWork {
			contenders := []Contender{
				{Seawall, func(tb testing.TB) Op {
					p := setup.prepare(tb)
					observer := otel.New(otel.WithMeterProvider(p.meters), otel.WithTracerProvider(p.tracers))
					return seawallOp(testkit.Build(tb, fourPolicies().Observe(observer)), w.fn)
				}},
				{Assembled, func(tb testing.TB) Op { return newByHand(tb, setup.prepare(tb)).op(w.fn) }},
			}
			if i == 0 {
				contenders = append(contenders, Contender{unobserved, func(tb testing.TB) Op { return seawallOp(testkit.Build(tb, fourPolicies()), w.fn) }})
			}
			add(Row{"telemetry", setup.name + ", " + w.name, contenders})
		}
	}
}

func realMeters() metric.MeterProvider {
	return sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
}

// sampledAt has metrics too. Finished spans are discarded on the spot, so that
// no exporter is timed.
func sampledAt(share float64) func(testing.TB) providers {
	return func(testing.TB) providers {
		return providers{realMeters(), sdktrace.NewTracerProvider(
			sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(share))),
			sdktrace.WithSpanProcessor(discardSpans{tracetest.NewSpanRecorder()}))}
	}
}

type discardSpans struct{ sdktrace.SpanProcessor }

func (discardSpans) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (discardSpans) OnEnd(sdktrace.ReadOnlySpan)                     {}

// byHand records what the observer does of a healthy call, as a careful author
// would: attribute sets made once, and no work for a span that is not recorded.
type byHand struct {
	tracer          trace.Tracer // or nil
	spanStart       []trace.SpanStartOption
	decisions       metric.Int64Counter
	calls, attempts metric.Float64Histogram

	bulkheadAdmitted, breakerAdmitted []metric.AddOption
	success, failure                  []metric.RecordOption
}

func newByHand(tb testing.TB, p providers) *byHand {
	tb.Helper()
	name := attribute.String("pipeline", "bench")
	with := func(attrs ...attribute.KeyValue) metric.MeasurementOption {
		return metric.WithAttributeSet(attribute.NewSet(append(attrs, name)...))
	}
	admitted := attribute.String("decision", "admitted")
	h := &byHand{
		spanStart:        []trace.SpanStartOption{trace.WithAttributes(name)},
		bulkheadAdmitted: []metric.AddOption{with(attribute.String("policy", "bulkhead"), admitted)},
		breakerAdmitted:  []metric.AddOption{with(attribute.String("policy", "breaker"), admitted)},
		success:          []metric.RecordOption{with(attribute.String("outcome", "success"))},
		failure:          []metric.RecordOption{with(attribute.String("outcome", "failure"))},
	}
	if p.tracers != nil {
		h.tracer = p.tracers.Tracer("bench")
	}
	meter := p.meters.Meter("bench")
	buckets := metric.WithExplicitBucketBoundaries(
		0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30, 60)
	var errs [3]error
	h.decisions, errs[0] = meter.Int64Counter("decisions")
	h.calls, errs[1] = meter.Float64Histogram("call.duration", buckets)
	h.attempts, errs[2] = meter.Float64Histogram("attempt.duration", buckets)
	for _, err := range errs {
		if err != nil {
			tb.Fatal(err)
		}
	}
	return h
}

// A step is a call or an attempt that is being recorded.
type step struct {
	began time.Time
	span  trace.Span // or nil
}

func (s step) recording() bool { return s.span != nil && s.span.IsRecording() }

func (h *byHand) start(ctx context.Context, name string, traced bool) (context.Context, step) {
	var s step
	if traced {
		ctx, s.span = h.tracer.Start(ctx, name, h.spanStart...)
	}
	s.began = time.Now()
	return ctx, s
}

func (h *byHand) decide(ctx context.Context, call step, event string, attrs []metric.AddOption) {
	h.decisions.Add(ctx, 1, attrs...)
	if call.recording() {
		call.span.AddEvent(event)
	}
}

func (h *byHand) end(ctx context.Context, s step, histogram metric.Float64Histogram, attempt int, err error) {
	outcome, attrs := "success", h.success
	if err != nil {
		outcome, attrs = "failure", h.failure
	}
	histogram.Record(ctx, time.Since(s.began).Seconds(), attrs...)
	if s.recording() {
		s.span.SetAttributes(attribute.Int("attempt", attempt), attribute.String("outcome", outcome))
		if err != nil {
			s.span.SetStatus(codes.Error, outcome)
		}
	}
	if s.span != nil {
		s.span.End()
	}
}

// op is assembledOp with the telemetry between its layers.
func (h *byHand) op(fn work) Op {
	sem, cb := semaphore.NewWeighted(slots), newGobreaker()
	return func(caller context.Context) (err error) {
		ctx, call := h.start(caller, "bench", h.tracer != nil)
		made := 0
		defer func() { h.end(ctx, call, h.calls, made, err) }()
		if err := sem.Acquire(ctx, 1); err != nil {
			return err
		}
		defer sem.Release(1)
		h.decide(ctx, call, "bulkhead.admitted", h.bulkheadAdmitted)
		_, err = cb.Execute(func() (int, error) {
			h.decide(ctx, call, "breaker.admitted", h.breakerAdmitted)
			return backingOff(ctx, exponential, func() (int, error) {
				made++
				ctx, attempt := h.start(ctx, "bench attempt", call.recording())
				v, err := withTimeout(ctx, fn)
				h.end(ctx, attempt, h.attempts, made, err)
				return v, err
			})
		})
		return err
	}
}
