package parity_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/e2e/internal/cutproxy"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

const (
	grpcCalls       = 30
	grpcMessageSize = 2000
	// grpcWindow is fixed, which turns off the pings by which gRPC tunes it. They
	// would set off a cut at a different point in each run.
	grpcWindow = 1 << 20
)

func TestGRPCIsNoWorseThanABareClient(t *testing.T) {
	for name, c := range map[string]struct {
		call grpcCall
		read bool
	}{
		"unary write":         {call: grpcUnary},
		"unary read":          {call: grpcUnary, read: true},
		"server stream write": {call: grpcServerStream},
		"server stream read":  {call: grpcServerStream, read: true},
		"client stream write": {call: grpcClientStream},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var options []seawallgrpc.Option
			if c.read {
				options = append(options, seawallgrpc.WithIdempotent("/grpc.testing.TestService/*"))
			}
			p := testkit.Build(t, policies.Standard("parity"))
			protected := []grpc.DialOption{
				grpc.WithChainUnaryInterceptor(seawallgrpc.UnaryClientInterceptor(p, options...)),
				grpc.WithChainStreamInterceptor(seawallgrpc.StreamClientInterceptor(p, options...)),
			}

			server := startGRPCServer(t)
			var servedBare, servedStandard int
			for _, cut := range cutproxy.Plan(1, grpcCalls, grpcMessageSize) {
				bareRuns, bareErr := server.callThrough(t, cut, c.call)
				runs, err := server.callThrough(t, cut, c.call, protected...)
				if !c.read && runs > 1 {
					t.Errorf("%+v: the write ran %d times, and %d bare", cut, runs, bareRuns)
				}
				if err == nil {
					servedStandard++
				}
				if bareErr == nil {
					servedBare++
					if err != nil {
						t.Errorf("%+v: it succeeds bare, and got %v", cut, err)
					}
				}
			}
			t.Logf("of %d calls, a bare client served %d and Standard %d", grpcCalls, servedBare, servedStandard)
			if servedBare == 0 || servedStandard <= servedBare {
				t.Error("want some served bare, and more by Standard")
			}
		})
	}
}

type grpcCall func(context.Context, pb.TestServiceClient) error

func grpcPayload() *pb.Payload { return &pb.Payload{Body: make([]byte, grpcMessageSize)} }

func grpcUnary(ctx context.Context, client pb.TestServiceClient) error {
	_, err := client.UnaryCall(ctx, &pb.SimpleRequest{Payload: grpcPayload()})
	return err
}

func grpcServerStream(ctx context.Context, client pb.TestServiceClient) error {
	stream, err := client.StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{Payload: grpcPayload()})
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func grpcClientStream(ctx context.Context, client pb.TestServiceClient) error {
	stream, err := client.StreamingInputCall(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(&pb.StreamingInputCallRequest{Payload: grpcPayload()}) // the status comes with the reply
	_, err = stream.CloseAndRecv()
	return err
}

// A grpcServer counts the requests that reach it whole, behind a proxy.
type grpcServer struct {
	pb.UnimplementedTestServiceServer
	proxy *cutproxy.Proxy
	roots *x509.CertPool
	runs  atomic.Int32
}

func startGRPCServer(t *testing.T) *grpcServer {
	t.Helper()
	certified := httptest.NewTLSServer(nil) // for its certificate alone
	certified.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Is(t, err)
	s := &grpcServer{proxy: cutproxy.Start(t, listener.Addr().String()), roots: x509.NewCertPool()}
	s.roots.AddCert(certified.Certificate())

	server := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&certified.TLS.Certificates[0])),
		grpc.StaticStreamWindowSize(grpcWindow), grpc.StaticConnWindowSize(grpcWindow))
	pb.RegisterTestServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

// callThrough makes one call that meets cut, on a channel that has just served
// another, and returns how often it ran.
func (s *grpcServer) callThrough(t *testing.T, cut cutproxy.Cut, call grpcCall, options ...grpc.DialOption) (int32, error) {
	t.Helper()
	conn, err := grpc.NewClient(s.proxy.Addr(), append(options, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: s.roots})),
		grpc.WithStaticStreamWindowSize(grpcWindow), grpc.WithStaticConnWindowSize(grpcWindow))...)
	testkit.Is(t, err)
	defer conn.Close()
	defer s.proxy.Arm(cutproxy.Cut{}) // first, since closing sends bytes too
	client := pb.NewTestServiceClient(conn)
	testkit.Is(t, call(t.Context(), client))

	s.runs.Store(0)
	s.proxy.Arm(cut)
	if cut.Stage == cutproxy.Idle || cut.Stage == cutproxy.Connecting {
		// A call that beats the news is one cut on the way, which is a stage of its own.
		conn.WaitForStateChange(t.Context(), connectivity.Ready)
	}
	err = call(t.Context(), client)
	return s.runs.Load(), err
}

func (s *grpcServer) UnaryCall(context.Context, *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	s.runs.Add(1)
	return &pb.SimpleResponse{Payload: grpcPayload()}, nil
}

func (s *grpcServer) StreamingOutputCall(_ *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer) error {
	s.runs.Add(1)
	return stream.Send(&pb.StreamingOutputCallResponse{Payload: grpcPayload()})
}

func (s *grpcServer) StreamingInputCall(stream pb.TestService_StreamingInputCallServer) error {
	_, err := stream.Recv()
	if err == nil {
		_, err = stream.Recv()
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	s.runs.Add(1)
	// The reply is too small for a cut to fall in. HPACK would index a shorter trailer.
	stream.SetTrailer(metadata.Pairs("padding", strings.Repeat("~", 3*grpcMessageSize)))
	return stream.SendAndClose(new(pb.StreamingInputCallResponse))
}
