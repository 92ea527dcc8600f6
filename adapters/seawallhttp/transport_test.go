package seawallhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/logging"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestTheBaseRunsForEachAttemptAndKnowsWhich(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		var hosts testkit.Journal
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			hosts.Add(req.Host)
			w.WriteHeader(http.StatusBadGateway)
		}
		r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
			req = req.Clone(req.Context())
			req.URL.Scheme, req.URL.Host, req.Host = "http", fmt.Sprintf("replica%d.test", seawallhttp.Attempt(req)), ""
			return r.base.RoundTrip(req)
		}))
		r.url = "service://inventory"
		req := r.get()
		testkit.Equal(t, "the response's request", r.open(req).Request, req)
		testkit.Equal(t, "hosts", hosts.Words(), "replica1.test replica2.test replica3.test")
		testkit.Equal(t, "the caller's attempt", seawallhttp.Attempt(req), 0)
	})
}

func TestANilBaseIsTheDefaultTransport(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.through(nil)
		defer func(was http.RoundTripper) { http.DefaultTransport = was }(http.DefaultTransport)
		http.DefaultTransport = r.base
		r.handler = ok
		r.expect(r.get(), 200, "ok")
		synctest.Wait()
		r.client.CloseIdleConnections()
		r.expect(r.get(), 200, "ok")
		testkit.Equal(t, "connections, with the first closed as idle", r.connections.Load(), 2)
	})
}

func TestACarelessBaseIsTolerated(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		returns := func(resp *http.Response, err error) {
			r.use(retry.New(retry.Config{MaxAttempts: 1}))
			r.through(roundTripper(func(*http.Request) (*http.Response, error) { return resp, err }))
		}
		returns(&http.Response{StatusCode: http.StatusOK}, nil)
		r.expect(r.get(), 200, "")

		returns(&http.Response{StatusCode: http.StatusInternalServerError, Body: io.NopCloser(strings.NewReader("no length"))}, nil)
		r.expect(r.get(), 500, "no length")

		body := new(spy)
		returns(&http.Response{Body: body}, testkit.ErrDown)
		testkit.Is(t, r.do(r.get()).err, testkit.ErrDown)
		testkit.Equal(t, "closes", body.closes.Load(), 1)

		returns(nil, nil)
		testkit.Equal(t, "the cause is named", strings.Contains(r.do(r.get()).err.Error(), "neither a response nor an error"), true)
	})
}

func TestAPanicInTheUsersCodeLeaksNothing(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = then(answer(503, ""), hang)
		var ended testkit.Journal
		base := roundTripper(func(req *http.Request) (*http.Response, error) {
			if seawallhttp.Attempt(req) == 2 {
				panic("boom")
			}
			context.AfterFunc(req.Context(), func() { ended.Add("ended") })
			return r.base.RoundTrip(req)
		})
		boom := func(*http.Response) bool { panic("boom") }
		for _, option := range []seawallhttp.Option{
			seawallhttp.WithClassifier(nil),
			seawallhttp.WithClassifier(func(*http.Response, error) pipeline.Class { panic("boom") }),
			seawallhttp.WithQuietBodies(boom),
		} {
			r.use()
			r.through(base, seawallhttp.WithClassifier(func(*http.Response, error) pipeline.Class { return pipeline.ClassExpected }), option)
			testkit.Equal(t, "panic", testkit.Panics(func() { r.do(r.get()) }), "boom")
			testkit.Equal(t, "slots in use", r.slotsInUse(), 0)
		}
		synctest.Wait()
		testkit.Equal(t, "contexts", ended.Words(), "ended ended ended")
	})
}

func TestAnInjectedFaultSendsNothingAndClosesTheBody(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(chaos.New(chaos.Config{ErrorRate: 1}))
		body := &spy{Reader: strings.NewReader("pay")}
		req := r.request(http.MethodPost, body).WithContext(chaos.AllowContext(t.Context()))
		testkit.Is(t, r.do(req).err, chaos.ErrInjected)
		testkit.Equal(t, "closes", body.closes.Load(), 1)
		r.settled(0, breaker.Open)
	})
}

func group(t *testing.T, recipe keyed.Recipe) *keyed.Group {
	t.Helper()
	g, err := keyed.New(recipe, keyed.Config{})
	testkit.Is(t, err)
	return g
}

func usualForAll(string) *pipeline.Builder { return usual() }

func TestOneHostBeingDownLeavesTheOthersAlone(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.client.Transport = seawallhttp.NewKeyedTransport(group(t, usualForAll), r.base)
		r.script(answer(501, ""), ok)
		r.url = "http://a.test"
		r.expect(r.get(), 501, "")
		for _, r.url = range []string{"http://a.test/x", "http://A.test:80", "http://user:word@a.test"} {
			testkit.Is(t, r.do(r.get()).err, breaker.ErrOpen)
		}
		for _, r.url = range []string{"http://b.test", "http://a.test:8080", "http://a.test:443"} {
			r.expect(r.get(), 200, "ok")
		}
	})
}

func TestAUserChoosesTheKey(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		g := group(t, func(key string) *pipeline.Builder {
			if key == "mistaken" {
				return usual().Replace(retry.New(retry.Config{MaxAttempts: -1}))
			}
			return usual()
		})
		r.client.Transport = seawallhttp.NewKeyedTransport(g, r.base, seawallhttp.WithKey(tenantOf))
		r.script(answer(501, ""), ok)
		r.expect(forTenant(r.get(), "a"), 501, "")
		testkit.Is(t, r.do(forTenant(r.get(), "a")).err, breaker.ErrOpen)
		r.expect(forTenant(r.get(), "b"), 200, "ok")

		body := new(spy)
		_, explained := errors.AsType[*pipeline.BuildError](r.do(forTenant(r.request(http.MethodPost, body), "mistaken")).err)
		testkit.Equal(t, "the recipe's mistake is reported", explained, true)
		testkit.Equal(t, "closes", body.closes.Load(), 1)
	})
}

func tenantOf(req *http.Request) string { return req.Header.Get("Tenant") }

func forTenant(req *http.Request, tenant string) *http.Request {
	req.Header.Set("Tenant", tenant)
	return req
}

func TestNoTokenOrCookieReachesErrorsLogsSpansOrMetrics(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		var shown strings.Builder
		spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
		telemetry := otel.New(otel.WithErrorText(),
			otel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))),
			otel.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics))))
		logs := logging.New(slog.New(slog.NewTextHandler(&shown, &slog.HandlerOptions{Level: slog.LevelDebug})))
		transport := seawallhttp.NewKeyedTransport(group(t, func(string) *pipeline.Builder {
			return usual().Replace(breaker.New(breaker.Config{ConsecutiveFailures: 4})).Observe(telemetry, logs)
		}), r.base)

		r.url = "http://user:SECRET@dep.test/SECRET?token=SECRET"
		cookie := answer(503, "SECRET", "Set-Cookie", "id=SECRET", "Retry-After", "9")
		for _, handler := range []http.HandlerFunc{cookie, hang, hangUp, cookie, cookie} {
			synctest.Wait()
			r.handler = handler
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(5*time.Second, cancel)
			_, err := transport.RoundTrip(r.get().WithContext(ctx)) //nolint:bodyclose // it fails
			testkit.Equal(t, "it failed", err != nil, true)
			fmt.Fprintf(&shown, "%v %+v %#v\n", err, err, err)
		}

		var collected metricdata.ResourceMetrics
		testkit.Is(t, metrics.Collect(t.Context(), &collected))
		fmt.Fprintf(&shown, "%+v %+v", collected, tracetest.SpanStubsFromReadOnlySpans(spans.Ended()))
		for text, want := range map[string]bool{"SECRET": false, "HTTP 503": true, "seawall.decisions": true, "circuit is open": true, "level=": true} {
			testkit.Equal(t, text+" is shown", strings.Contains(shown.String(), text), want)
		}
	})
}
