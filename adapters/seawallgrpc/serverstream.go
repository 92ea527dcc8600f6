package seawallgrpc

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/internal/guard"
	"github.com/seawall-go/seawall/timeout"
)

var deadlineExceeded = status.FromContextError(context.DeadlineExceeded)

// A serverStream is a handler's stream. It stops once the total timeout has
// passed, even for a handler that never looks at its context, or that is blocked
// on a client that neither sends nor reads.
type serverStream struct {
	grpc.ServerStream
	ctx     context.Context
	ender   statusWriter // nil if nothing can wake a blocked send
	waiting atomic.Int32 // sends and receives in progress
}

// A statusWriter can end a stream while its handler runs. gRPC's transport
// stream is one, though its interface does not say so.
type statusWriter interface{ WriteStatus(*status.Status) error }

func newServerStream(ctx context.Context, ss grpc.ServerStream) *serverStream {
	s := &serverStream{ServerStream: ss, ctx: ctx}
	// Under Server.ServeHTTP, a status would queue behind the blocked send.
	if ctx.Value(http.LocalAddrContextKey) == nil {
		s.ender, _ = grpc.ServerTransportStreamFromContext(ctx).(statusWriter)
	}
	return s
}

func (s *serverStream) Context() context.Context { return s.ctx }

func (s *serverStream) SendMsg(m any) error { return s.transfer(grpc.ServerStream.SendMsg, m) }

func (s *serverStream) RecvMsg(m any) error { return s.transfer(grpc.ServerStream.RecvMsg, m) }

func (s *serverStream) SendHeader(md metadata.MD) error {
	return s.transfer(func(ss grpc.ServerStream, _ any) error { return ss.SendHeader(md) }, nil)
}

func (s *serverStream) transfer(move func(grpc.ServerStream, any) error, m any) error {
	s.waiting.Add(1) // first, so that interrupt cannot miss it
	defer s.waiting.Add(-1)
	if err := s.ctx.Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	if s.ender == nil {
		return s.transferUntilDeadline(move, m)
	}
	err := move(s.ServerStream, m)
	if err != nil && s.timedOut() {
		return deadlineExceeded.Err()
	}
	return err
}

// transferUntilDeadline costs a goroutine for each message, so it is only for a
// stream that cannot be interrupted.
func (s *serverStream) transferUntilDeadline(move func(grpc.ServerStream, any) error, m any) error {
	var err error
	if guard.Await(s.ctx, func() { err = move(s.ServerStream, m) }) != nil {
		return deadlineExceeded.Err()
	}
	return err
}

func (s *serverStream) timedOut() bool { return errors.Is(context.Cause(s.ctx), timeout.ErrExceeded) }

// interrupt wakes the sends and receives that the total timeout finds blocked.
func (s *serverStream) interrupt() {
	if s.ender != nil && s.waiting.Load() > 0 && s.timedOut() {
		_ = s.ender.WriteStatus(deadlineExceeded) // fails only if the client has gone
	}
}
