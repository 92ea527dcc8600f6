package overhead

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	fsbulkhead "github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/failsafegrpc"
	fstimeout "github.com/failsafe-go/failsafe-go/timeout"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

func init() {
	seawall := func(tb testing.TB) grpc.UnaryClientInterceptor {
		return seawallgrpc.UnaryClientInterceptor(testkit.Build(tb, fourPolicies()))
	}
	failsafe := func() grpc.UnaryClientInterceptor {
		return failsafegrpc.NewUnaryClientInterceptorWithExecutor(failsafeFour[*pb.SimpleResponse]())
	}
	add(Row{"gRPC", "no-op invoker", []Contender{
		{Seawall, func(tb testing.TB) Op { return noInvokerOp(seawall(tb)) }},
		{Failsafe, func(testing.TB) Op { return noInvokerOp(failsafe()) }},
	}})
	for _, size := range []struct {
		name  string
		bytes int
	}{{"loopback, 100 B", 100}, {"loopback, 1 MB", 1 << 20}} {
		add(Row{"gRPC", size.name, []Contender{
			{Seawall, func(tb testing.TB) Op { return grpcEchoOp(tb, size.bytes, seawall(tb)) }},
			{Bare, func(tb testing.TB) Op { return grpcEchoOp(tb, size.bytes, nil) }},
			{WithTimeout, func(tb testing.TB) Op { return grpcEchoOp(tb, size.bytes, deadlineAlone) }},
			{Failsafe, func(tb testing.TB) Op { return grpcEchoOp(tb, size.bytes, failsafe()) }},
		}})
	}
	add(Row{"gRPC", "loopback, server stream of one message", []Contender{
		{Seawall, func(tb testing.TB) Op {
			return grpcStreamOp(tb, seawallgrpc.StreamClientInterceptor(testkit.Build(tb, fourPolicies())))
		}},
		{Bare, func(tb testing.TB) Op { return grpcStreamOp(tb, nil) }},
	}}, Row{"gRPC", "a server's bulkhead and timeout, no-op handler", []Contender{
		{Seawall, func(tb testing.TB) Op {
			return grpcServeOp(seawallgrpc.UnaryServerInterceptor(testkit.Build(tb, fourPolicies().Use(timeout.Total(attemptTimeout)))))
		}},
		{Failsafe, func(testing.TB) Op {
			return grpcServeOp(failsafegrpc.NewUnaryServerInterceptor(fstimeout.New[*pb.SimpleResponse](attemptTimeout), fsbulkhead.New[*pb.SimpleResponse](slots)))
		}},
	}})
}

// deadlineAlone shows what gRPC itself charges for a deadline, which it sends to
// the server. Seawall's timeout is one; failsafe-go's is a cancellation.
func deadlineAlone(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return invoke(ctx, method, request, reply, cc, options...)
}

func noInvokerOp(intercept grpc.UnaryClientInterceptor) Op {
	request, reply := new(pb.SimpleRequest), new(pb.SimpleResponse)
	invoke := func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error { return nil }
	return func(ctx context.Context) error {
		return intercept(ctx, pb.BenchmarkService_UnaryCall_FullMethodName, request, reply, nil, invoke)
	}
}

type grpcEcho struct {
	pb.UnimplementedBenchmarkServiceServer
}

func (grpcEcho) UnaryCall(_ context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Payload: r.GetPayload()}, nil
}

func (grpcEcho) StreamingFromServer(r *pb.SimpleRequest, stream pb.BenchmarkService_StreamingFromServerServer) error {
	return stream.Send(&pb.SimpleResponse{Payload: r.GetPayload()})
}

// grpcEchoOp sends size bytes to a server over loopback, and gets them back.
func grpcEchoOp(tb testing.TB, size int, intercept grpc.UnaryClientInterceptor) Op {
	tb.Helper()
	return grpcUnaryOp(dialGRPCEcho(tb, grpc.WithUnaryInterceptor(intercept)), size)
}

func grpcUnaryOp(client pb.BenchmarkServiceClient, size int) Op {
	request := grpcRequest(size)
	return func(ctx context.Context) error {
		_, err := client.UnaryCall(ctx, request)
		return err
	}
}

// grpcStreamOp reads the shortest of server streams to its end, which is the
// most that the cost of opening one can show.
func grpcStreamOp(tb testing.TB, intercept grpc.StreamClientInterceptor) Op {
	tb.Helper()
	client, request := dialGRPCEcho(tb, grpc.WithStreamInterceptor(intercept)), grpcRequest(100)
	return func(ctx context.Context) error {
		stream, err := client.StreamingFromServer(ctx, request)
		for err == nil {
			_, err = stream.Recv()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
}

func grpcRequest(size int) *pb.SimpleRequest {
	return &pb.SimpleRequest{Payload: &pb.Payload{Body: make([]byte, size)}}
}

func serveGRPCEcho(tb testing.TB, options ...grpc.ServerOption) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Is(tb, err)
	server := grpc.NewServer(options...)
	pb.RegisterBenchmarkServiceServer(server, grpcEcho{})
	go func() { _ = server.Serve(listener) }()
	tb.Cleanup(server.Stop)
	return listener.Addr().String()
}

func dialGRPC(tb testing.TB, addr string, interceptor grpc.DialOption) pb.BenchmarkServiceClient {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), interceptor)
	testkit.Is(tb, err)
	tb.Cleanup(func() { conn.Close() })
	return pb.NewBenchmarkServiceClient(conn)
}

// dialGRPCEcho returns a client that is already connected.
func dialGRPCEcho(tb testing.TB, interceptor grpc.DialOption) pb.BenchmarkServiceClient {
	client := dialGRPC(tb, serveGRPCEcho(tb), interceptor)
	testkit.Is(tb, grpcUnaryOp(client, 0)(tb.Context()))
	return client
}

func grpcServeOp(intercept grpc.UnaryServerInterceptor) Op {
	request, reply := new(pb.SimpleRequest), new(pb.SimpleResponse)
	info := &grpc.UnaryServerInfo{FullMethod: pb.BenchmarkService_UnaryCall_FullMethodName}
	return func(ctx context.Context) error {
		_, err := intercept(ctx, request, info, func(context.Context, any) (any, error) { return reply, nil })
		return err
	}
}
