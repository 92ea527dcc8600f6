package seawallgrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/internal/panics"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// StreamClientInterceptor sends each stream through p. A stream holds its slot
// until it ends, and one that ends in a failure counts against the circuit.
//
// No timeout cuts a stream that flows. The attempt timeout bounds the opening
// and, on a client stream, each blocked send and the wait for the reply; see
// [WithBoundedSilence] for the other kinds.
//
// A stream that never left is opened again. A server stream may also be resent
// as a unary call is, until its first message. Nothing else is ever replayed.
func StreamClientInterceptor(p *pipeline.Pipeline, options ...Option) grpc.StreamClientInterceptor {
	return newClient(source.Fixed[RPC](p), options).stream
}

// KeyedStreamClientInterceptor is [StreamClientInterceptor] with a pipeline for
// each key, such as [ByMethod] or [ByTarget].
func KeyedStreamClientInterceptor(g *keyed.Group, key func(RPC) string, options ...Option) grpc.StreamClientInterceptor {
	return newClient(source.Keyed(g, key), options).stream
}

func (cl *client) stream(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string,
	streamer grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	s := &stream{
		call: cl.newCall(ctx, cc, method, slices.Clone(options)), desc: desc, streamer: streamer,
		bounded: !desc.ServerStreams || cl.boundedSilence.has(method),
		done:    func(error) {}, openErr: errPanicked,
	}
	p, err := cl.source.Pipeline(RPC{ctx, method, cc})
	if err != nil {
		s.cancel()
		return nil, s.conclude(nil, misconfigured(err))
	}
	s.settled = make(chan struct{})
	if s.resendable() {
		s.openResendable(p)
	} else {
		s.openOnce(p)
	}
	if s.current.Load() == nil {
		return nil, s.end(nil)
	}
	return s, nil
}

// errPanicked is what a stream is left with if its opening, or the classifier,
// never returns.
var errPanicked = pipeline.NoRetry(status.Error(codes.Internal, "panic or runtime.Goexit in a stream"))

// backgroundPanics logs the panics that have no caller to go to.
var backgroundPanics panics.Logger

// A stream is the caller's side of a streaming call.
type stream struct {
	call
	desc     *grpc.StreamDesc
	streamer grpc.Streamer
	bounded  bool // whether silence is bounded by the attempt timeout

	current atomic.Pointer[streamAttempt] // the latest that opened
	replay  replayState

	// settled is closed when pipeline.Open has returned, with what follows.
	settled chan struct{}
	last    *attempt
	done    func(error)
	openErr error

	ending sync.Once
	final  error
}

// A streamAttempt is one try at a stream.
type streamAttempt struct {
	grpc.ClientStream
	attempt
	idle    idleTimeout
	reading atomic.Bool
	outcome atomic.Pointer[error] // once gRPC has finished with it
}

func (s *stream) openOnce(p *pipeline.Pipeline) {
	defer close(s.settled)
	s.last, s.done, s.openErr = pipeline.Open(s.ctx, p, s.openAttempt)
}

func (s *stream) openAttempt(ctx context.Context) (*attempt, error) {
	a := &streamAttempt{idle: idleTimeout{
		watchdog: pipeline.WatchdogOf(ctx), bounded: s.bounded,
		mustClose: !s.desc.ServerStreams && s.desc.ClientStreams,
	}}
	ctx, _ = s.withConfigDeadline(ctx) // the pipeline cancels its parent
	options := s.begin(&a.attempt, func(err error) { s.onFinish(a, err) })

	var err error
	if a.ClientStream, err = s.streamer(ctx, s.desc, s.cc, s.method, options...); err != nil {
		return &a.attempt, s.judge(&a.attempt, a.timeoutOr(err))
	}
	s.current.Store(a)
	return &a.attempt, nil
}

// timeoutOr corrects the error of a stream that a timeout ended by cancelling it.
func (a *streamAttempt) timeoutOr(err error) error {
	if a.idle.watchdog.Err() != nil && statusOf(err).Code() == codes.Canceled {
		return deadlineExceeded.Err()
	}
	return err
}

// onFinish sees to the ends that a caller need not come back to read: a timeout
// during a send, a deadline set further in, as by a service config, the end of
// its context, and the closing of the connection.
func (s *stream) onFinish(a *streamAttempt, err error) {
	a.outcome.Store(&err)
	a.finished.Store(true)
	timedOut := s.current.Load() == a &&
		(!s.resendable() && a.idle.watchdog.Err() != nil || !a.reading.Load() && status.Code(err) == codes.DeadlineExceeded)
	if timedOut || s.ctx.Err() != nil || errors.Is(err, grpc.ErrClientConnClosing) { //nolint:staticcheck // its code alone is ambiguous
		go func() { // gRPC may be calling from inside openAttempt
			defer backgroundPanics.Recover("the end of a gRPC stream")
			_ = s.end(err)
		}()
	}
}

// end gives up the slot, and returns the call's error. Only the first counts.
func (s *stream) end(err error) error {
	s.ending.Do(func() {
		defer s.cancel()
		s.commit()
		outcome := errPanicked // which stands if the classifier panics
		defer func() {
			defer s.done(outcome)
			s.final = s.finalError(s.blameSilence(outcome))
			_ = s.conclude(s.last, s.final)
		}()
		if s.openErr != nil || err == nil {
			outcome = s.openErr
		} else {
			a := s.current.Load()
			outcome = pipeline.Ran(s.judgeLate(&a.attempt, a.timeoutOr(err)))
		}
	})
	return s.final
}

// blameSilence adds the timeout, if any, that ended an open stream.
func (s *stream) blameSilence(err error) error {
	if err == nil || s.openErr != nil {
		return err
	}
	if silent := s.current.Load().idle.watchdog.Err(); silent != nil {
		return fmt.Errorf("%w: %w", silent, err)
	}
	return err
}

func (s *stream) SendMsg(m any) error {
	err := s.send(m)
	if err == nil || err == io.EOF { //nolint:errorlint // a bare EOF leaves the status to RecvMsg
		return err
	}
	return cmp.Or(s.end(err), err)
}

func (s *stream) send(m any) error {
	if s.resendable() {
		s.replay.mu.Lock()
		defer s.replay.mu.Unlock()
		s.replay.keep(m)
	}
	a := s.current.Load()
	a.idle.set(sending, true)
	defer a.idle.set(sending, false)
	return a.SendMsg(m)
}

func (s *stream) CloseSend() error {
	if s.resendable() {
		s.replay.mu.Lock()
		defer s.replay.mu.Unlock()
		s.replay.closed = true
	}
	a := s.current.Load()
	a.idle.set(closed, true)
	return a.CloseSend()
}

func (s *stream) RecvMsg(m any) error {
	for {
		a := s.current.Load()
		err := a.receive(m)
		switch {
		case err == nil && s.desc.ServerStreams:
			s.commit()
			return nil
		case err == nil || err == io.EOF: //nolint:errorlint // gRPC's contract is the bare value
			_ = s.end(nil)
			return err
		case !s.resent(a, err):
			return cmp.Or(s.end(err), err)
		}
	}
}

func (a *streamAttempt) receive(m any) error {
	a.reading.Store(true)
	defer a.reading.Store(false)
	a.idle.set(receiving, true)
	defer a.idle.set(receiving, false)
	return a.RecvMsg(m)
}

func (s *stream) Header() (metadata.MD, error) {
	s.commit()
	a := s.current.Load()
	a.idle.set(awaitingHeader, true)
	header, err := a.Header()
	a.idle.set(awaitingHeader, false)
	if outcome := a.outcome.Load(); header == nil && outcome != nil { // it ended without one
		_ = s.end(*outcome)
	}
	return header, err
}

func (s *stream) Trailer() metadata.MD { return s.current.Load().Trailer() }

func (s *stream) Context() context.Context {
	s.commit()
	return s.current.Load().Context()
}
