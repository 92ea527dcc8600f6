package seawallgrpc

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/internal/guard"
	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// UnaryServerInterceptor runs each handler, at most once, through p's bulkhead,
// total timeout and rate limit; it uses no other policy. It refuses a call with
// Unavailable, or ResourceExhausted for the rate limit, and tells the client
// when to come back, in the grpc-retry-pushback-ms trailer. Calls to the health
// service bypass p, so that a busy server is not taken for a dead one.
func UnaryServerInterceptor(p *pipeline.Pipeline) grpc.UnaryServerInterceptor {
	return server{guard.New(source.Fixed[RPC](p))}.unary
}

// StreamServerInterceptor is [UnaryServerInterceptor] for streams. A stream
// holds its slot until its handler returns, and the total timeout bounds all of
// it: leave that out for streams that are meant to last.
func StreamServerInterceptor(p *pipeline.Pipeline) grpc.StreamServerInterceptor {
	return server{guard.New(source.Fixed[RPC](p))}.stream
}

// KeyedUnaryServerInterceptor is [UnaryServerInterceptor] with a pipeline for
// each key, such as a method or a tenant.
func KeyedUnaryServerInterceptor(g *keyed.Group, key func(RPC) string) grpc.UnaryServerInterceptor {
	return server{guard.New(source.Keyed(g, key))}.unary
}

// KeyedStreamServerInterceptor is [StreamServerInterceptor] with a pipeline for
// each key, such as a method or a tenant.
func KeyedStreamServerInterceptor(g *keyed.Group, key func(RPC) string) grpc.StreamServerInterceptor {
	return server{guard.New(source.Keyed(g, key))}.stream
}

type server struct{ guard *guard.Guard[RPC] }

func (s server) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	if isHealthCheck(info.FullMethod) {
		return handler(ctx, request)
	}
	err = s.serve(ctx, info.FullMethod, func(ctx context.Context) (err error) {
		reply, err = handler(ctx, request)
		return err
	})
	return reply, err
}

func (s server) stream(service any, ss grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if isHealthCheck(info.FullMethod) {
		return handler(service, ss)
	}
	return s.serve(ss.Context(), info.FullMethod, func(ctx context.Context) error {
		guarded := newServerStream(ctx, ss)
		defer context.AfterFunc(ctx, guarded.interrupt)()
		return handler(service, guarded)
	})
}

func isHealthCheck(method string) bool { return strings.HasPrefix(method, "/grpc.health.v1.Health/") }

func (s server) serve(ctx context.Context, method string, handler func(context.Context) error) error {
	var handlerErr error
	result := s.guard.Serve(ctx, RPC{Context: ctx, Method: method}, func(ctx context.Context) error {
		if handlerErr = handler(ctx); handlerErr == nil {
			return nil
		}
		st := statusOf(handlerErr)
		return mark.As(&attemptError{statusError{st, handlerErr}}, classByCode(st.Code()))
	})
	// What a client is told names no pipeline, key or setting.
	switch result.Verdict {
	case guard.Overloaded:
		return refuse(ctx, result, codes.Unavailable, "server is overloaded")
	case guard.Limited:
		return refuse(ctx, result, codes.ResourceExhausted, "rate limit exceeded")
	case guard.Abandoned:
		return &statusError{status.FromContextError(result.Err), result.Err}
	case guard.Misconfigured:
		return &statusError{status.New(codes.Internal, "server is misconfigured"), result.Err}
	default:
		return served(ctx, handlerErr, result.Err)
	}
}

// refuse sends pushback in a trailer, which a client takes as proof that the
// call did not run. RetryInfo would prove nothing, since it gets passed on.
func refuse(ctx context.Context, r guard.Result, code codes.Code, message string) error {
	_ = grpc.SetTrailer(ctx, retryTrailer(r.RetryAfter)) // fails only if nobody is there to read it
	return &statusError{status.New(code, message), r.Err}
}

// served is the error of a handler that ran. explained is the pipeline's.
func served(ctx context.Context, err, explained error) error {
	if err == nil {
		return nil
	}
	st, hasStatus := status.FromError(err)
	timedOut := errors.Is(explained, timeout.ErrExceeded)
	// Either would read as "try again", though this server's work may be done.
	if relaysRetryInfo(err) || timedOut && isBusy(st.Code()) {
		_ = grpc.SetTrailer(ctx, stopTrailer())
	}
	switch {
	case timedOut && !hasStatus:
		return &statusError{deadlineExceeded, explained}
	case errors.Is(err, pipeline.ErrRejected): // the refusal of a call that the handler made
		return &statusError{statusOf(err), pipeline.Ran(err)}
	}
	return err
}

// relaysRetryInfo reports whether err holds some other server's RetryInfo.
func relaysRetryInfo(err error) bool {
	relayed, ok := errors.AsType[*attemptError](err)
	return ok && readRetryInfo(relayed.status).retry
}
