package seawallgrpc

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/seawall-go/seawall/pipeline"
)

// defaultResendWindow is for how long a server stream can be resent, in a
// pipeline with no attempt timeout.
const defaultResendWindow = time.Second

// A replayState lets a server stream be resent until its first message. The
// caller needs the stream at once, yet the pipeline must hear of a failure inside
// the attempt: so the attempt waits, on a goroutine of its own, for the result of
// the caller's first receive.
type replayState struct {
	opened    chan struct{}
	firstRecv chan error
	panicked  any

	mu      sync.Mutex // held to send, and through a resend
	request any
	closed  bool
}

// resendable reports whether the stream has just one request, which can be kept.
func (s *stream) resendable() bool { return s.desc.ServerStreams && !s.desc.ClientStreams }

// openResendable returns once an attempt has opened, or none will.
func (s *stream) openResendable(p *pipeline.Pipeline) {
	s.replay.opened, s.replay.firstRecv = make(chan struct{}, 1), make(chan error)
	go func() {
		defer close(s.settled)
		defer func() { s.replay.panicked = recover() }()
		growStack()
		s.last, s.done, s.openErr = pipeline.Open(s.ctx, p, s.tryUntilFirstMessage)
	}()
	s.awaitOpen()
}

// growStack gives a new goroutine the stack that opening a stream needs, while
// there is nothing on it to copy. Growing by steps, deep inside gRPC, costs more
// than all of the pipeline's work.
//
//go:noinline
func growStack() {
	var frame [12 << 10]byte
	runtime.KeepAlive(&frame)
}

func (s *stream) tryUntilFirstMessage(ctx context.Context) (*attempt, error) {
	last, err := s.openAttempt(ctx)
	if err != nil {
		return last, err
	}
	a := s.current.Load()
	watchdog := a.idle.watchdog
	watchdog.Pause()

	// A stream that may be quiet passes by lasting. It must not be a probe for ever.
	var lasted <-chan time.Time
	if !s.bounded || watchdog.Timeout() == 0 {
		timer := time.NewTimer(cmp.Or(watchdog.Timeout(), defaultResendWindow))
		defer timer.Stop()
		lasted = timer.C
	}
	s.replay.opened <- struct{}{}
	select {
	case err = <-s.replay.firstRecv:
	case <-lasted:
	case <-s.ctx.Done():
	}
	// A caller that left unanswered has seen no success. But a deadline is one of
	// the usual ways for a stream that may be quiet to end.
	switch left := s.ctx.Err(); {
	case err != nil:
		return last, s.judge(last, a.timeoutOr(err))
	case left != nil && (s.bounded || errors.Is(left, context.Canceled)):
		return last, pipeline.NoRetry(left)
	}
	return last, nil
}

// awaitOpen repeats, on the caller's goroutine, a panic in the pipeline's.
func (s *stream) awaitOpen() {
	select {
	case <-s.replay.opened:
	case <-s.settled:
		if s.replay.panicked != nil {
			panic(s.replay.panicked)
		}
	}
}

// commit makes the current attempt the last.
func (s *stream) commit() {
	select {
	case <-s.settled:
	default:
		s.report(nil)
		<-s.settled
	}
}

// report hands the result of a first receive to the attempt, and tells whether
// one was still waiting for it.
func (s *stream) report(err error) bool {
	select {
	case s.replay.firstRecv <- err: // a nil channel, if the stream is not resendable
		return true
	case <-s.settled:
		return false
	}
}

// resent tells the pipeline that an attempt failed, and reports whether another
// has taken its place.
func (s *stream) resent(failed *streamAttempt, err error) bool {
	r := &s.replay
	r.mu.Lock()
	defer r.mu.Unlock()
	if !s.report(err) {
		return false
	}
	s.awaitOpen()
	next := s.current.Load()
	if next == failed {
		return false
	}
	if r.request != nil {
		_ = next.SendMsg(r.request) // RecvMsg gets any error too
	}
	if r.closed {
		_ = next.CloseSend()
	}
	return true
}

// keep copies the request for a resend, since the caller may reuse it.
func (r *replayState) keep(request any) {
	if m, ok := request.(proto.Message); ok {
		request = proto.Clone(m)
	}
	r.request = request
}
