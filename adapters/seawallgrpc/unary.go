package seawallgrpc

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// UnaryClientInterceptor sends each unary call through p. Interceptors chained
// after it run for each attempt. If p has a hedge policy, idempotent calls with
// protobuf messages are hedged.
func UnaryClientInterceptor(p *pipeline.Pipeline, options ...Option) grpc.UnaryClientInterceptor {
	return newClient(source.Fixed[RPC](p), options).unary
}

// KeyedUnaryClientInterceptor is [UnaryClientInterceptor] with a pipeline for
// each key, such as [ByMethod] or [ByTarget].
func KeyedUnaryClientInterceptor(g *keyed.Group, key func(RPC) string, options ...Option) grpc.UnaryClientInterceptor {
	return newClient(source.Keyed(g, key), options).unary
}

func (cl *client) unary(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	c := cl.newCall(ctx, cc, method, options)
	defer c.cancel()
	p, err := cl.source.Pipeline(RPC{ctx, method, cc})
	if err != nil {
		return c.conclude(nil, misconfigured(err))
	}
	if c.idempotent && p.Races() && !c.isCallersRetry() {
		in, inIsProto := request.(proto.Message)
		out, outIsProto := reply.(proto.Message)
		if inIsProto && outIsProto {
			return c.hedge(p, in, out, invoke)
		}
	}
	last, err := pipeline.Get(c.ctx, p, func(ctx context.Context) (*attempt, error) {
		return c.try(ctx, request, reply, invoke)
	})
	return c.conclude(last, c.finalError(err))
}

// try makes one attempt at a unary call.
func (c *call) try(ctx context.Context, request, reply any, invoke grpc.UnaryInvoker) (*attempt, error) {
	ctx, cancel := c.withConfigDeadline(ctx)
	defer cancel()
	a := new(attempt)
	options := c.begin(a, func(error) { a.finished.Store(true) })
	return a, c.judge(a, invoke(ctx, c.method, request, reply, c.cc, options...))
}

// hedge races attempts, each with a reply of its own. Losers outlive the call,
// so they are given nothing that the caller may change afterwards.
func (c call) hedge(p *pipeline.Pipeline, request, reply proto.Message, invoke grpc.UnaryInvoker) error {
	type result struct {
		attempt *attempt
		reply   proto.Message
	}
	request, c.options = proto.Clone(request), slices.Clone(c.options)
	replyType := reply.ProtoReflect().Type()
	best, err := pipeline.Race(c.ctx, p, func(ctx context.Context) (result, error) {
		reply := replyType.New().Interface()
		a, err := c.try(ctx, request, reply, invoke)
		return result{a, reply}, err
	}, nil)
	if err == nil {
		proto.Reset(reply)
		proto.Merge(reply, best.reply)
	}
	return c.conclude(best.attempt, c.finalError(err))
}
