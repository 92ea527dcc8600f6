package seawallgrpc_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	unaryMethod    = pb.TestService_UnaryCall_FullMethodName
	wholeService   = "/grpc.testing.TestService/*"
	pushback       = "grpc-retry-pushback-ms"
	attemptTimeout = 2 * time.Second
	firstDelay     = 100 * time.Millisecond
)

var (
	idempotent     = seawallgrpc.WithIdempotent(wholeService)
	errUnavailable = status.Error(codes.Unavailable, "down for repairs")
)

// A service runs a test's handler for every method, on a real gRPC server.
type service struct {
	listener    *bufconn.Listener
	server      *grpc.Server
	down        atomic.Bool // refuses new connections
	dials, runs atomic.Int32
}

// A handler serves any kind of call. run counts those so far, from 1.
type handler func(ss grpc.ServerStream, run int) error

func serve(t *testing.T, h handler, options ...grpc.ServerOption) *service {
	s := new(service)
	options = append(options, grpc.UnknownServiceHandler(func(_ any, ss grpc.ServerStream) error {
		return h(ss, int(s.runs.Add(1)))
	}))
	return s.start(t, grpc.NewServer(options...))
}

func (s *service) start(t *testing.T, server *grpc.Server) *service {
	listener := bufconn.Listen(1 << 16)
	s.listener, s.server = listener, server
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

func (s *service) ran(t *testing.T, want int) {
	t.Helper()
	synctest.Wait()
	testkit.Equal(t, "runs of the handler", int(s.runs.Load()), want)
}

func (s *service) dial(t *testing.T, options ...grpc.DialOption) *grpc.ClientConn {
	return s.dialTarget(t, "passthrough:///service", options...)
}

func (s *service) dialTarget(t *testing.T, target string, options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			if s.dials.Add(1); s.down.Load() {
				return nil, errors.New("connection refused")
			}
			return s.listener.DialContext(ctx)
		}),
	}, options...)...)
	testkit.Is(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// A rig is a client of a service, through four policies.
type rig struct {
	*service
	pb.TestServiceClient
	conn     *grpc.ClientConn
	pipeline *pipeline.Pipeline
	breaker  *breaker.Breaker
	bulkhead *bulkhead.Bulkhead
	recorder *pipelinetest.Recorder
}

// A setup is how a rig differs from the usual one, whose circuit opens at the
// first failure.
type setup struct {
	policies []pipeline.Policy
	options  []seawallgrpc.Option
	dial     []grpc.DialOption
	target   string
}

func with(options ...seawallgrpc.Option) setup { return setup{options: options} }

func newRig(t *testing.T, s setup, h handler) *rig { return s.rig(t, serve(t, h)) }

func (s setup) rig(t *testing.T, service *service) *rig {
	r := &rig{service: service, recorder: new(pipelinetest.Recorder)}
	r.pipeline = testkit.Build(t, pipeline.New("dep").Use(
		bulkhead.New(bulkhead.Config{}),
		breaker.New(breaker.Config{ConsecutiveFailures: 1}),
		retry.New(retry.Config{Delay: firstDelay, NoJitter: true}),
		timeout.Attempt(attemptTimeout),
	).Replace(s.policies...).Observe(r.recorder))
	r.breaker, _ = pipeline.Find[*breaker.Breaker](r.pipeline)
	r.bulkhead, _ = pipeline.Find[*bulkhead.Bulkhead](r.pipeline)
	r.connect(t, cmp.Or(s.target, "passthrough:///service"), s.options, s.dial...)
	return r
}

func (r *rig) connect(t *testing.T, target string, options []seawallgrpc.Option, dial ...grpc.DialOption) {
	r.conn = r.dialTarget(t, target, append([]grpc.DialOption{
		grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(r.pipeline, options...)),
		grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(r.pipeline, options...)),
	}, dial...)...)
	r.TestServiceClient = pb.NewTestServiceClient(r.conn)
}

func (r *rig) call(ctx context.Context, options ...grpc.CallOption) error {
	_, err := r.UnaryCall(ctx, &pb.SimpleRequest{}, options...)
	return err
}

// A sender makes a call to its end.
type sender func(context.Context, *rig) error

func unary(ctx context.Context, r *rig) error { return r.call(ctx) }

// everyResendable runs f for the two kinds of call that can be sent again.
func everyResendable(t *testing.T, f func(*testing.T, sender)) {
	testkit.Virtually(t, "unary", func(t *testing.T) { f(t, unary) })
	testkit.Virtually(t, "server stream", func(t *testing.T) {
		f(t, func(ctx context.Context, r *rig) error {
			_, err := r.stream(ctx, "server")
			return err
		})
	})
}

func neverOpens() pipeline.Policy { return breaker.New(breaker.Config{ConsecutiveFailures: 1000}) }

func oneAttempt() pipeline.Policy { return retry.New(retry.Config{MaxAttempts: 1}) }

// standard is a rig whose pipeline is the Standard preset.
func standard(t *testing.T, s *service, options ...seawallgrpc.Option) *rig {
	r := &rig{service: s, pipeline: testkit.Build(t, policies.Standard("dep"))}
	r.connect(t, "passthrough:///service", options)
	return r
}

func (r *rig) circuitIs(t *testing.T, want breaker.State) {
	t.Helper()
	synctest.Wait()
	testkit.Equal(t, "circuit", r.breaker.State(), want)
}

func (r *rig) slotsInUse(t *testing.T, want int64) {
	t.Helper()
	synctest.Wait()
	testkit.Equal(t, "slots in use", testkit.Level(t, r.bulkhead, "active"), want)
}

func (r *rig) retried(t *testing.T, want int) {
	t.Helper()
	testkit.Equal(t, "retries", r.recorder.Count("retry.retried"), want)
}

func hasCode(t *testing.T, err error, want codes.Code) {
	t.Helper()
	if got := status.Code(err); got != want {
		t.Fatalf("got %v (%v), want %v", got, err, want)
	}
}

func answers(ss grpc.ServerStream, _ int) error { return ss.SendMsg(&pb.Empty{}) }

func hangs(ss grpc.ServerStream, _ int) error { return testkit.Hang(ss.Context()) }

func fails(err error) handler { return func(grpc.ServerStream, int) error { return err } }

func pushesBack(err error, values ...string) handler {
	return func(ss grpc.ServerStream, _ int) error {
		ss.SetTrailer(metadata.MD{pushback: values})
		return err
	}
}

// inTurn gives each run the next handler, and the last one all that remain.
func inTurn(handlers ...handler) handler {
	return func(ss grpc.ServerStream, run int) error { return handlers[min(run, len(handlers))-1](ss, run) }
}

func withRetryInfo(code codes.Code, wait time.Duration) error {
	st, _ := status.New(code, "come back").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)})
	return st.Err()
}

func pause(ctx context.Context, d time.Duration) error { return testkit.After(d, nil)(ctx) }

// drain returns how many messages came, and the status.
func drain(stream grpc.ClientStream) (n int, err error) {
	for ; ; n++ {
		if err := stream.RecvMsg(new(pb.Empty)); err == io.EOF { //nolint:errorlint // it must be the bare value
			return n, nil
		} else if err != nil {
			return n, err
		}
	}
}

// finishes records the calls of a grpc.OnFinish option.
type finishes struct {
	mu    sync.Mutex
	codes []codes.Code
}

func (f *finishes) option() grpc.CallOption {
	return grpc.OnFinish(func(err error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.codes = append(f.codes, status.Code(err))
	})
}

func (f *finishes) onceWith(t *testing.T, want codes.Code) {
	t.Helper()
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.codes) != 1 || f.codes[0] != want {
		t.Fatalf("OnFinish got %v, want only %v", f.codes, want)
	}
}
