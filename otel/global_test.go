package otel_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	global "go.opentelemetry.io/otel"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func fourPolicies() *pipeline.Builder {
	return pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{}), breaker.New(breaker.Config{}),
		retry.New(retry.Config{}), timeout.Attempt(time.Minute))
}

func allocations(t *testing.T, p *pipeline.Pipeline) int {
	ctx := t.Context()
	return testkit.Allocs(func() { _ = p.Do(ctx, testkit.Succeed) })
}

func TestWithNoSDKTheObserverIsIdle(t *testing.T) {
	bare := allocations(t, testkit.Build(t, fourPolicies()))
	for name, o := range map[string]*otel.Observer{
		"global": otel.New(),
		"nil":    otel.New(otel.WithTracerProvider(nil), otel.WithMeterProvider(nil)),
		"no-op":  otel.New(otel.WithTracerProvider(tracenoop.NewTracerProvider()), otel.WithMeterProvider(metricnoop.NewMeterProvider())),
	} {
		testkit.Equal(t, name+" wants", o.Wants(t.Context()), pipeline.Updated)
		testkit.Equal(t, name+" allocations", allocations(t, testkit.Build(t, fourPolicies().Observe(o))), bare)
	}
}

func TestSDKInstalledLaterIsPickedUp(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	s, slots := newSDK(t), bulkhead.New(bulkhead.Config{MaxConcurrent: 5})
	p := testkit.Build(t, pipeline.New("dep").Use(slots).Observe(otel.New()))
	testkit.Is(t, p.Update(pipeline.New("dep").Use(slots, quota{})))
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))

	global.SetMeterProvider(s.meters)
	s.expect("seawall.quota.left", values{"dep": 7})
	ctx, caller := s.tracers.Tracer("test").Start(t.Context(), "caller")
	testkit.Is(t, p.Do(ctx, func(ctx context.Context) error {
		testkit.Equal(t, "current span", trace.SpanFromContext(ctx), caller)
		global.SetTracerProvider(s.tracers)
		return nil
	}))
	testkit.Equal(t, "spans ended by a call that began untraced", len(s.spans.Ended()), 0)

	testkit.Is(t, p.Do(ctx, testkit.Succeed))
	testkit.Equal(t, "spans", len(s.spans.Ended()), 2)
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 2})
	s.expect("seawall.call.duration", values{"success dep": 2})
}

func TestObserversFromBeforeAndAfterTheSDKCountASharedPolicyOnce(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	s, shared := newSDK(t), bulkhead.New(bulkhead.Config{MaxConcurrent: 10})
	build := func(b *bulkhead.Bulkhead) *pipeline.Pipeline {
		p := testkit.Build(t, pipeline.New("dep").Use(b).Observe(otel.New()))
		t.Cleanup(func() { runtime.KeepAlive(p) })
		return p
	}
	early := build(shared)
	build(bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
	global.SetMeterProvider(s.meters)
	late := build(shared)
	testkit.Is(t, early.Do(t.Context(), testkit.Succeed))
	testkit.Is(t, late.Do(t.Context(), testkit.Succeed))

	s.expect("seawall.bulkhead.limit", values{"dep": 11})
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 2})
}
