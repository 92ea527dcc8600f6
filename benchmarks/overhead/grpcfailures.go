package overhead

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/failsafegrpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
)

func init() {
	const group = "gRPC failures"
	add(Row{group, "a refusal by the circuit", []Contender{
		{Seawall, func(tb testing.TB) Op {
			return failing(tb, noInvokerOp(seawallgrpc.UnaryClientInterceptor(openSeawall(tb))), breaker.ErrOpen)
		}},
		{Failsafe, func(tb testing.TB) Op {
			intercept := failsafegrpc.NewUnaryClientInterceptorWithExecutor(openFailsafe[*pb.SimpleResponse]())
			return failing(tb, noInvokerOp(intercept), circuitbreaker.ErrOpen)
		}},
	}})

	retrying := func(name string, job func(testing.TB, grpc.UnaryClientInterceptor) Op) Row {
		return Row{group, name, []Contender{
			{Seawall, func(tb testing.TB) Op {
				idempotent := seawallgrpc.WithIdempotent(pb.BenchmarkService_UnaryCall_FullMethodName)
				return job(tb, seawallgrpc.UnaryClientInterceptor(tirelessSeawall(tb), idempotent))
			}},
			{Bare, func(tb testing.TB) Op { return job(tb, loopingInterceptor) }},
			{Failsafe, func(tb testing.TB) Op {
				e := tirelessFailsafeWith(failsafegrpc.NewRetryPolicyBuilder[*pb.SimpleResponse]().ReturnLastFailure())
				return job(tb, failsafegrpc.NewUnaryClientInterceptorWithExecutor(e))
			}},
		}}
	}
	add(retrying("Unavailable over loopback, retried", grpcRetriedOp), retrying("a refused dial, three times", grpcRefusedDialOp))
}

// loopingInterceptor is the least that a retry can be.
func loopingInterceptor(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) (err error) {
	for range attempts {
		if err = invoke(ctx, method, request, reply, cc, options...); status.Code(err) != codes.Unavailable {
			break
		}
	}
	return err
}

// grpcRetriedOp is for one goroutine: the server fails every other call.
func grpcRetriedOp(tb testing.TB, intercept grpc.UnaryClientInterceptor) Op {
	var calls atomic.Int64
	addr := serveGRPCEcho(tb, grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if calls.Add(1)%2 == 1 {
			return nil, status.Error(codes.Unavailable, "down")
		}
		return handle(ctx, request)
	}))
	return grpcUnaryOp(dialGRPC(tb, addr, grpc.WithUnaryInterceptor(intercept)), 100)
}

func grpcRefusedDialOp(tb testing.TB, intercept grpc.UnaryClientInterceptor) Op {
	op := grpcUnaryOp(dialGRPC(tb, refusingAddr(tb), grpc.WithUnaryInterceptor(intercept)), 100)
	return func(ctx context.Context) error {
		if err := op(ctx); status.Code(err) != codes.Unavailable {
			return errors.Join(fmt.Errorf("want %v", codes.Unavailable), err)
		}
		return nil
	}
}
