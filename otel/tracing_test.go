package otel_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestCallThatARetrySavedIsOneSpanWithAChildForEachAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSDK(t)
		p := s.pipeline(bulkhead.New(bulkhead.Config{}), breaker.New(breaker.Config{}),
			retry.New(retry.Config{Delay: 250 * time.Millisecond, NoJitter: true}), timeout.Attempt(time.Second))
		ctx, caller := s.tracers.Tracer("test").Start(t.Context(), "caller")
		var current []trace.SpanID
		testkit.Is(t, p.Do(ctx, func(ctx context.Context) error {
			if current = append(current, trace.SpanContextFromContext(ctx).SpanID()); len(current) == 1 {
				return testkit.Hang(ctx)
			}
			return nil
		}))

		spans := s.spans.Ended()
		testkit.Equal(t, "spans", len(spans), 3)
		first, second, call := spans[0], spans[1], spans[2]
		testkit.Equal(t, "name", call.Name(), "dep")
		testkit.Equal(t, "parent", call.Parent().SpanID(), caller.SpanContext().SpanID())
		testkit.Equal(t, "status", call.Status().Code, codes.Unset)
		testkit.Equal(t, "length", call.EndTime().Sub(call.StartTime()), 1250*time.Millisecond)
		testkit.Equal(t, "attributes", text(call.Attributes()), "seawall.attempts=2 seawall.outcome=success seawall.pipeline=dep")
		testkit.Equal(t, "events", events(call), `seawall.bulkhead.admitted
seawall.breaker.admitted
seawall.timeout.exceeded seawall.attempt=1 seawall.timeout=1 seawall.timeout.kind=attempt
seawall.retry.retried seawall.attempt=2 seawall.delay=0.25`)

		for i, attempt := range spans[:2] {
			testkit.Equal(t, "attempt's name", attempt.Name(), "dep attempt")
			testkit.Equal(t, "attempt's parent", attempt.Parent().SpanID(), call.SpanContext().SpanID())
			testkit.Equal(t, "span current in the function", current[i], attempt.SpanContext().SpanID())
		}
		testkit.Equal(t, "first", text(first.Attributes()), "error.type=timeout seawall.attempt=1 seawall.outcome=failure seawall.pipeline=dep")
		testkit.Equal(t, "first's status", first.Status(), sdktrace.Status{Code: codes.Error, Description: "timeout"})
		testkit.Equal(t, "second's status", second.Status().Code, codes.Unset)
	})
}

func TestSpanStatusFollowsTheOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		fn   func(ctx context.Context, cancel func()) error
		want string
	}{
		"expected":  {func(context.Context, func()) error { return pipeline.Expected(testkit.ErrDown) }, "Unset  success"},
		"failure":   {func(context.Context, func()) error { return testkit.ErrDown }, "Error *errors.errorString failure"},
		"panic":     {func(context.Context, func()) error { panic("boom") }, "Error panic failure"},
		"deadline":  {func(ctx context.Context, _ func()) error { return testkit.Hang(ctx) }, "Error deadline_exceeded cancelled"},
		"cancelled": {func(ctx context.Context, cancel func()) error { cancel(); return ctx.Err() }, "Unset  cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSDK(t)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				testkit.Panics(func() { _ = s.pipeline().Do(ctx, func(ctx context.Context) error { return c.fn(ctx, cancel) }) })
				testkit.Equal(t, "spans", len(s.spans.Ended()), 2)
				for _, span := range s.spans.Ended() {
					_, outcome, _ := strings.Cut(text(span.Attributes()), "seawall.outcome=")
					got := fmt.Sprint(span.Status().Code, " ", span.Status().Description, " ", strings.Fields(outcome)[0])
					testkit.Equal(t, span.Name(), got, c.want)
				}
			})
		})
	}
}

func TestRefusedCallIsASpanWithNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSDK(t)
		p := s.pipeline(breaker.New(breaker.Config{ConsecutiveFailures: 1}))
		testkit.Repeat(t.Context(), p, 2, testkit.Fail)
		spans := s.spans.Ended()
		testkit.Equal(t, "spans", len(spans), 3)
		testkit.Equal(t, "opening", events(spans[1]), "seawall.breaker.admitted\n"+
			"seawall.breaker.opened seawall.attempt=1 seawall.calls=1 seawall.reason=consecutive_failures seawall.wait=5")
		testkit.Equal(t, "refusal", events(spans[2]), "seawall.breaker.rejected seawall.state=open seawall.wait=5")
		testkit.Equal(t, "status", spans[2].Status().Code, codes.Error)
	})
}

func TestErrorTextIsShownOnlyOnRequest(t *testing.T) {
	leaky := func(context.Context) error { return errors.New("GET /?token=secret\xff") }
	s := newSDK(t)
	_, _ = pipeline.GetOr(t.Context(), s.pipeline(retry.New(retry.Config{MaxAttempts: 1})),
		func(ctx context.Context) (int, error) { return 0, leaky(ctx) },
		func(_ context.Context, err error) (int, error) { return 0, err })
	all := fmt.Sprintf("%+v", tracetest.SpanStubsFromReadOnlySpans(s.spans.Ended()))
	testkit.Equal(t, "has the fallback's event", strings.Contains(all, "seawall.fallback.failed"), true)
	testkit.Equal(t, "has the token", strings.Contains(all, "secret"), false)

	s = newSDK(t)
	_ = testkit.Build(t, pipeline.New("dep").Observe(s.observer(otel.WithErrorText()))).Do(t.Context(), leaky)
	testkit.Equal(t, "status", s.spans.Ended()[1].Status().Description, "GET /?token=secret\uFFFD")
	s.expect("seawall.call.duration", values{"*errors.errorString failure dep": 1})
}

func TestUsersPolicyIsReportedLikeTheRest(t *testing.T) {
	s := newSDK(t)
	p := s.pipeline(quota{decide: func() (string, []slog.Attr) {
		return "charged", []slog.Attr{
			slog.Bool("late", true), slog.Uint64("units", 3), slog.Float64("rate", 0.5), slog.Duration("wait", 1500*time.Millisecond),
			slog.Group("plan", slog.String("tier", "gold")), slog.Any("error", errors.New("secret")), {},
		}
	}})
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	testkit.Equal(t, "event", events(s.spans.Ended()[1]), "seawall.quota.charged seawall.error=*errors.errorString "+
		"seawall.late=true seawall.plan.tier=gold seawall.rate=0.5 seawall.units=3 seawall.wait=1.5")
	s.expect("seawall.decisions", values{"charged dep quota": 1})
	s.expect("seawall.quota.left", values{"dep": 7})
}

func TestTwoTracersEachGetAWholeTree(t *testing.T) {
	a, b := newSDK(t), newSDK(t)
	p := testkit.Build(t, pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{})).Observe(a.observer(), b.observer()))
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	for _, s := range []*sdk{a, b} {
		spans := s.spans.Ended()
		testkit.Equal(t, "spans", len(spans), 2)
		testkit.Equal(t, "attempt's parent", spans[0].Parent().SpanID(), spans[1].SpanContext().SpanID())
		testkit.Equal(t, "events", events(spans[1]), "seawall.bulkhead.admitted")
	}
}

func TestNestedCallIsAChildOfTheAttempt(t *testing.T) {
	s := newSDK(t)
	p := s.pipeline()
	testkit.Is(t, p.Do(t.Context(), func(ctx context.Context) error { return p.Do(ctx, testkit.Succeed) }))
	spans := s.spans.Ended()
	testkit.Equal(t, "spans", len(spans), 4)
	for i, span := range spans[:3] {
		testkit.Equal(t, "parent", span.Parent().SpanID(), spans[i+1].SpanContext().SpanID())
	}
}

func TestUnsampledCallStillCarriesItsTraceAndIsCounted(t *testing.T) {
	s := newSDK(t, sdktrace.WithSampler(sdktrace.NeverSample()))
	testkit.Repeat(t.Context(), s.pipeline(bulkhead.New(bulkhead.Config{})), 5, func(ctx context.Context) error {
		testkit.Equal(t, "valid", trace.SpanContextFromContext(ctx).IsValid(), true)
		return nil
	})
	testkit.Equal(t, "spans", len(s.spans.Started()), 0)
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 5})
	s.expect("seawall.attempt.duration", values{"success dep": 5})
}

func TestMetricsAloneLeaveTheCallersSpanAlone(t *testing.T) {
	s := newSDK(t)
	p := testkit.Build(t, pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{})).Observe(otel.New(otel.WithMeterProvider(s.meters))))
	ctx, caller := s.tracers.Tracer("test").Start(t.Context(), "caller")
	testkit.Is(t, p.Do(ctx, func(got context.Context) error {
		testkit.Equal(t, "context", got, ctx)
		return nil
	}))
	testkit.Equal(t, "caller's span is open", caller.IsRecording(), true)
	testkit.Equal(t, "its events", events(s.spans.Started()[0]), "")
	s.expect("seawall.call.duration", values{"success dep": 1})
}

func TestKeyIsOnSpans(t *testing.T) {
	s := newSDK(t)
	testkit.Is(t, testkit.Build(t, pipeline.New("dep").Key("acme").Observe(s.observer())).Do(t.Context(), testkit.Succeed))
	testkit.Equal(t, "attributes", text(s.spans.Ended()[1].Attributes()),
		"seawall.attempts=1 seawall.key=acme seawall.outcome=success seawall.pipeline=dep")
}

func TestWrappedObserverStillTracesAndCounts(t *testing.T) {
	s := newSDK(t)
	p := testkit.Build(t, pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{})).Observe(pipeline.ObserverFunc(s.observer().Observe)))
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	testkit.Equal(t, "spans", len(s.spans.Ended()), 2)
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 1})
}

// twice races a second attempt against the first after a second.
type twice struct{ quota }

func (twice) Stagger(_ *pipeline.Call, started int) (time.Duration, bool) {
	return time.Second, started == 1
}
func (twice) Launch(*pipeline.Call, int) bool        { return true }
func (twice) Won(*pipeline.Call, int, time.Duration) {}

func TestRacingAttemptsAreSiblingsAndTheLoserIsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSDK(t), time.Now()
		_, err := pipeline.Race(t.Context(), s.pipeline(twice{}), func(ctx context.Context) (int, error) {
			if time.Since(began) == 0 {
				return 0, testkit.Hang(ctx)
			}
			return 1, nil
		}, nil)
		testkit.Is(t, err)
		synctest.Wait()
		testkit.Equal(t, "spans ended", len(s.spans.Ended()), 3)
		spans := s.spans.Started()
		for _, attempt := range spans[1:] {
			testkit.Equal(t, "parent", attempt.Parent().SpanID(), spans[0].SpanContext().SpanID())
			testkit.Equal(t, "status", attempt.Status().Code, codes.Unset)
		}
		s.expect("seawall.attempt.duration", values{"success dep": 1, "cancelled cancelled dep": 1})
	})
}

func TestDecisionInFrontOfThePipelineGoesOnTheCallersSpan(t *testing.T) {
	s := newSDK(t)
	ctx, _ := s.tracers.Tracer("test").Start(t.Context(), "caller")
	s.pipeline().Report(ctx, "coalesce", "joined")
	testkit.Equal(t, "events", events(s.spans.Started()[0]), "seawall.coalesce.joined seawall.pipeline=dep")
	s.expect("seawall.decisions", values{"joined dep coalesce": 1})
}
