// Package service_test runs the recipes for fitting Seawall into a service.
package service_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

var spans = tracetest.NewSpanRecorder()

func TestMain(m *testing.M) {
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	testkit.Main(m)
}

func tracedClient(p *pipeline.Pipeline) *http.Client {
	return &http.Client{Transport: otelhttp.NewTransport(seawallhttp.NewTransport(p, nil))}
}

func tracedHandler(p *pipeline.Pipeline, mux *http.ServeMux) http.Handler {
	return otelhttp.NewHandler(seawallhttp.Middleware(p)(mux), "api")
}

func tracedDial(target string, creds grpc.DialOption, p *pipeline.Pipeline) (*grpc.ClientConn, error) {
	return grpc.NewClient(target, creds, seawallgrpc.QuickRedial(),
		grpc.WithStatsHandler(otelgrpc.NewClientHandler()),
		grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(p)),
		grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(p)))
}

func tracedServer(p *pipeline.Pipeline) *grpc.Server {
	return grpc.NewServer(
		grpc.StatsHandler(otelgrpc.NewServerHandler()),
		grpc.ChainUnaryInterceptor(seawallgrpc.UnaryServerInterceptor(p)),
		grpc.ChainStreamInterceptor(seawallgrpc.StreamServerInterceptor(p)))
}

// fullServer returns a server's pipeline whose one slot is taken until free is called.
func fullServer(t *testing.T) (p *pipeline.Pipeline, free func()) {
	p, _ = testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
	_, done, err := pipeline.Open(t.Context(), p, func(context.Context) (int, error) { return 0, nil })
	testkit.Is(t, err)
	return p, func() { done(nil) }
}

// caller returns a client's pipeline, which calls beforeRetry as its first attempt ends.
func caller(t *testing.T, beforeRetry func()) *pipeline.Pipeline {
	var retried atomic.Bool
	return testkit.Build(t, policies.Extend("standard").Retry(retry.Config{MaxAttempts: 2}).Builder("stock",
		pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
			if e.Type == pipeline.AttemptEnded && !retried.Swap(true) {
				beforeRetry()
			}
			return ctx
		})))
}

// expectSpans waits for as many spans as are wanted, each given by its path from the root.
func expectSpans(t *testing.T, want ...string) {
	t.Helper()
	testkit.Eventually(t, "spans", func() bool { return len(spans.Ended()) >= len(want) })
	byID := map[trace.SpanID]sdktrace.ReadOnlySpan{}
	for _, span := range spans.Ended() {
		byID[span.SpanContext().SpanID()] = span
	}
	var got []string
	for _, span := range byID {
		path := span.Name()
		for up := byID[span.Parent().SpanID()]; up != nil; up = byID[up.Parent().SpanID()] {
			path = up.Name() + " > " + path
		}
		got = append(got, path)
	}
	slices.Sort(got)
	slices.Sort(want)
	testkit.Equal(t, "spans", strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func TestAShedRequestAndItsRetryAreOneTrace(t *testing.T) {
	spans.Reset()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /stock/{id}", func(http.ResponseWriter, *http.Request) {})
	guard, free := fullServer(t)
	server := httptest.NewServer(tracedHandler(guard, mux))
	defer server.Close()

	testkit.Equal(t, "status", get(t.Context(), tracedClient(caller(t, free)), server.URL+"/stock/1"), http.StatusOK)
	const attempt, served = "GET > stock > stock attempt", "GET > GET /stock/{id}"
	expectSpans(t, "GET", "GET > stock", attempt, attempt, served, served)
}

type stock struct {
	pb.UnimplementedTestServiceServer
}

func (stock) EmptyCall(context.Context, *pb.Empty) (*pb.Empty, error) { return new(pb.Empty), nil }

func TestAShedRPCAndItsRetryAreOneTrace(t *testing.T) {
	spans.Reset()
	guard, free := fullServer(t)
	server := tracedServer(guard)
	pb.RegisterTestServiceServer(server, stock{})
	listener := listen(t)
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	defer server.Stop()

	conn, err := tracedDial(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), caller(t, free))
	testkit.Is(t, err)
	defer conn.Close()
	_, err = pb.NewTestServiceClient(conn).EmptyCall(t.Context(), new(pb.Empty))
	testkit.Is(t, err)
	const attempt, rpc = "stock > stock attempt", " > grpc.testing.TestService/EmptyCall"
	expectSpans(t, "stock", attempt, attempt, attempt+rpc, attempt+rpc, attempt+rpc+rpc, attempt+rpc+rpc)
}

func listen(t *testing.T) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Is(t, err)
	return listener
}

// get returns the status, or zero for an error.
func get(ctx context.Context, client *http.Client, url string) int {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	resp, err := client.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}
