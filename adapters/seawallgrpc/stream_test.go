package seawallgrpc_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

var kinds = map[string]*grpc.StreamDesc{
	"server":  {ServerStreams: true},
	"client":  {ClientStreams: true},
	"two-way": {ServerStreams: true, ClientStreams: true},
}

var boundedSilence = seawallgrpc.WithBoundedSilence(wholeService)

// open starts a stream of a kind, and sends its one message.
func (r *rig) open(ctx context.Context, kind string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := r.conn.NewStream(ctx, kinds[kind], unaryMethod, options...)
	if err != nil {
		return nil, err
	}
	_ = stream.SendMsg(new(pb.Empty))
	return stream, stream.CloseSend()
}

// stream runs a stream of a kind to its end.
func (r *rig) stream(ctx context.Context, kind string, options ...grpc.CallOption) (messages int, err error) {
	stream, err := r.open(ctx, kind, options...)
	if err != nil {
		return 0, err
	}
	return drain(stream)
}

func everyKind(t *testing.T, f func(t *testing.T, kind string)) {
	for kind := range kinds {
		testkit.Virtually(t, kind, func(t *testing.T) { f(t, kind) })
	}
}

// sends sends n messages, each after a gap, and then does as last does.
func sends(n int, gap time.Duration, last handler) handler {
	return func(ss grpc.ServerStream, run int) error {
		for range n {
			if err := errors.Join(pause(ss.Context(), gap), answers(ss, run)); err != nil {
				return err
			}
		}
		return last(ss, run)
	}
}

func TestAHealthyStreamOutlivesEveryTimeout(t *testing.T) {
	total := []pipeline.Policy{timeout.Total(3 * time.Second)}
	for _, kind := range []string{"server", "two-way"} {
		for name, c := range map[string]struct {
			setup
			gap time.Duration
		}{
			"quiet":   {setup{policies: total}, time.Hour},
			"bounded": {setup{policies: total, options: []seawallgrpc.Option{boundedSilence}}, attemptTimeout - 1},
		} {
			testkit.Virtually(t, kind+"/"+name, func(t *testing.T) {
				r := newRig(t, c.setup, sends(5, c.gap, fails(nil)))
				n, err := r.stream(t.Context(), kind)
				testkit.Is(t, err)
				testkit.Equal(t, "messages", n, 5)
				r.ran(t, 1)
				r.circuitIs(t, breaker.Closed)
				r.slotsInUse(t, 0)
			})
		}
	}
}

func TestASlowReaderIsNotCut(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		stream, err := newRig(t, with(boundedSilence), answers).open(t.Context(), kind)
		testkit.Is(t, err)
		time.Sleep(time.Hour)
		testkit.Is(t, stream.RecvMsg(new(pb.Empty)))
	})
}

func TestNothingIsReplayedAfterAMessage(t *testing.T) {
	for _, kind := range []string{"server", "two-way"} {
		testkit.Virtually(t, kind, func(t *testing.T) {
			r := newRig(t, with(idempotent), sends(2, 0, pushesBack(errUnavailable, "1")))
			n, err := r.stream(t.Context(), kind)
			testkit.Equal(t, "messages", n, 2)
			testkit.Equal(t, "message", status.Convert(err).Message(), "down for repairs")
			r.ran(t, 1)
			r.circuitIs(t, breaker.Open)
			r.slotsInUse(t, 0)
		})
	}
}

func TestAClientStreamWorksThroughRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, with(idempotent), func(ss grpc.ServerStream, _ int) error {
			var sum pb.StreamingInputCallResponse
			for in := new(pb.StreamingInputCallRequest); ss.RecvMsg(in) == nil; {
				sum.AggregatedPayloadSize += int32(len(in.GetPayload().GetBody()))
			}
			return ss.SendMsg(&sum)
		})
		stream, err := r.StreamingInputCall(t.Context())
		testkit.Is(t, err)
		var reading sync.WaitGroup
		var sum pb.StreamingInputCallResponse
		reading.Go(func() { err = stream.RecvMsg(&sum) }) // the reply is not due yet
		for range 5 {
			time.Sleep(time.Minute)
			testkit.Is(t, stream.Send(&pb.StreamingInputCallRequest{Payload: &pb.Payload{Body: make([]byte, 100_000)}}))
		}
		r.slotsInUse(t, 1)
		testkit.Is(t, stream.CloseSend())
		reading.Wait()
		testkit.Is(t, err)
		testkit.Equal(t, "bytes", sum.GetAggregatedPayloadSize(), 500_000)
		r.slotsInUse(t, 0)
		r.circuitIs(t, breaker.Closed)
	})
}

func TestATwoWayStreamWorksThroughRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, with(idempotent), func(ss grpc.ServerStream, _ int) error {
			for in := new(pb.StreamingOutputCallRequest); ss.RecvMsg(in) == nil; {
				_ = ss.SendMsg(&pb.StreamingOutputCallResponse{Payload: in.GetPayload()})
			}
			return pause(ss.Context(), time.Hour)
		})
		stream, err := r.FullDuplexCall(t.Context())
		testkit.Is(t, err)
		for _, word := range []string{"one", "two", "three"} {
			testkit.Is(t, stream.Send(&pb.StreamingOutputCallRequest{Payload: &pb.Payload{Body: []byte(word)}}))
			echo, err := stream.Recv()
			testkit.Is(t, err)
			testkit.Equal(t, "echo", string(echo.GetPayload().GetBody()), word)
			time.Sleep(time.Minute)
		}
		testkit.Is(t, stream.CloseSend())
		r.slotsInUse(t, 1) // CloseSend is not the end
		_, err = stream.Recv()
		testkit.Equal(t, "end", err, io.EOF)
		r.slotsInUse(t, 0)
	})
}

func TestAStreamThatMayHaveRunIsNotRepeated(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		r := newRig(t, setup{}, fails(errUnavailable))
		_, err := r.stream(t.Context(), kind)
		testkit.Is(t, err, errUnavailable)
		r.ran(t, 1)
		r.slotsInUse(t, 0)

		_, err = r.open(t.Context(), kind)
		hasCode(t, err, codes.Unavailable)
		testkit.Is(t, err, breaker.ErrOpen, pipeline.ErrRejected)
	})
}

func TestAStreamsAnswerLeavesTheCircuitClosed(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		r := newRig(t, with(idempotent), fails(status.Error(codes.NotFound, "")))
		_, err := r.stream(t.Context(), kind)
		hasCode(t, err, codes.NotFound)
		r.ran(t, 1)
		r.circuitIs(t, breaker.Closed)
	})
}

func TestAStreamThatNeverLeftIsOpenedAgain(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		r := newRig(t, setup{policies: []pipeline.Policy{retry.New(retry.Config{Delay: 2 * time.Second, NoJitter: true})}}, signed(answers))
		r.down.Store(true)
		time.AfterFunc(time.Millisecond, func() { r.down.Store(false) })
		var got targets
		_, err := r.stream(t.Context(), kind, got.options()...)
		testkit.Is(t, err)
		r.retried(t, 1)
		got.hold(t, "1", codes.OK)
	})
}

func TestTheAttemptTimeoutBoundsOpening(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		r := newRig(t, setup{}, answers)
		r.down.Store(true)
		var finished finishes
		_, err := r.open(t.Context(), kind, grpc.WaitForReady(true), finished.option())
		hasCode(t, err, codes.DeadlineExceeded)
		testkit.Is(t, err, timeout.ErrExceeded, retry.ErrExhausted)
		finished.onceWith(t, codes.DeadlineExceeded)
		r.circuitIs(t, breaker.Open)
	})
}

func TestAServerStreamIsResentBeforeItsFirstMessage(t *testing.T) {
	echoes := func(ss grpc.ServerStream, _ int) error {
		var in pb.StreamingOutputCallRequest
		if err := ss.RecvMsg(&in); err != nil {
			return err
		}
		return ss.SendMsg(&pb.StreamingOutputCallResponse{Payload: in.GetPayload()})
	}
	for name, c := range map[string]struct {
		setup
		first handler
	}{
		"idempotent": {with(idempotent), signed(fails(errUnavailable))},
		"shed":       {setup{}, pushesBack(errUnavailable, "5000")},
		"silent":     {with(idempotent, boundedSilence), hangs},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			r := newRig(t, c.setup, inTurn(c.first, c.first, signed(echoes)))
			var got targets
			request := &pb.StreamingOutputCallRequest{Payload: &pb.Payload{Body: []byte("mine")}}
			stream, err := r.StreamingOutputCall(t.Context(), request, got.options()...)
			testkit.Is(t, err)
			request.Reset()
			echo, err := stream.Recv()
			testkit.Is(t, err)
			testkit.Equal(t, "echo", string(echo.GetPayload().GetBody()), "mine")
			_, err = drain(stream)
			testkit.Is(t, err)
			got.hold(t, "3", codes.OK)
			testkit.Equal(t, "trailer", stream.Trailer().Get("run")[0], "3")
			r.circuitIs(t, breaker.Closed)
			r.slotsInUse(t, 0)
		})
	}
	testkit.Virtually(t, "until retries run out", func(t *testing.T) {
		r := newRig(t, with(idempotent), fails(errUnavailable))
		stream, _ := r.open(t.Context(), "server")
		for range 2 {
			testkit.Is(t, stream.RecvMsg(new(pb.Empty)), errUnavailable, retry.ErrExhausted)
		}
		r.ran(t, 3)
	})
	testkit.Virtually(t, "or the caller cancels", func(t *testing.T) {
		r := newRig(t, with(idempotent), fails(errUnavailable))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(firstDelay/2, cancel)
		_, err := r.stream(ctx, "server")
		hasCode(t, err, codes.Canceled)
		r.ran(t, 1)
		r.slotsInUse(t, 0)
	})
	testkit.Virtually(t, "but not once the caller has its context", func(t *testing.T) {
		r := newRig(t, with(idempotent), fails(errUnavailable))
		stream, _ := r.open(t.Context(), "server")
		testkit.Is(t, stream.Context().Err())
		testkit.Is(t, stream.RecvMsg(new(pb.Empty)), errUnavailable)
		r.ran(t, 1)
	})
	testkit.Virtually(t, "but not once the caller has its header", func(t *testing.T) {
		r := newRig(t, with(idempotent), signed(fails(errUnavailable)))
		stream, _ := r.open(t.Context(), "server")
		header, _ := stream.Header()
		testkit.Equal(t, "header", header.Get("run")[0], "1")
		testkit.Is(t, stream.RecvMsg(new(pb.Empty)), errUnavailable)
		r.ran(t, 1)
		r.circuitIs(t, breaker.Open)
	})
}

func TestSilenceIsATimeout(t *testing.T) {
	timedOut := func(t *testing.T, r *rig, began time.Time, err error) {
		t.Helper()
		hasCode(t, err, codes.DeadlineExceeded)
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "silence", time.Since(began), attemptTimeout)
		testkit.Equal(t, "reports", r.recorder.Count("timeout.exceeded"), 1)
		r.ran(t, 1)
		r.circuitIs(t, breaker.Open)
		r.slotsInUse(t, 0)
	}
	for name, c := range map[string]struct {
		setup
		kind string
		h    handler
	}{
		"for a client stream's reply": {setup{}, "client", hangs},
		"before a message":            {with(boundedSilence), "server", hangs},
		"after a message":             {with(boundedSilence), "server", sends(1, 0, hangs)},
		"on a two-way stream":         {with(boundedSilence), "two-way", sends(1, 0, hangs)},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			r, began := newRig(t, c.setup, c.h), time.Now()
			_, err := r.stream(t.Context(), c.kind)
			timedOut(t, r, began, err)
		})
	}
	testkit.Virtually(t, "in a blocked send", func(t *testing.T) {
		r, began := newRig(t, setup{}, hangs), time.Now()
		stream, err := r.StreamingInputCall(t.Context())
		for err == nil {
			err = stream.Send(&pb.StreamingInputCallRequest{Payload: &pb.Payload{Body: make([]byte, 100_000)}})
		}
		testkit.Equal(t, "send", err, io.EOF)
		r.slotsInUse(t, 0)
		_, err = stream.CloseAndRecv()
		timedOut(t, r, began, err)
	})
}

func TestAStreamThatIsNeverReadGivesBackItsSlot(t *testing.T) {
	for name, end := range map[string]func(*rig, context.CancelFunc){
		"cancelled":         func(_ *rig, cancel context.CancelFunc) { cancel() },
		"connection closed": func(r *rig, _ context.CancelFunc) { r.conn.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			everyKind(t, func(t *testing.T, kind string) {
				r := newRig(t, setup{}, hangs)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var finished finishes
				_, err := r.open(ctx, kind, finished.option())
				testkit.Is(t, err)
				r.slotsInUse(t, 1)
				end(r, cancel)
				r.slotsInUse(t, 0)
				r.circuitIs(t, breaker.Closed)
				finished.onceWith(t, codes.Canceled)
			})
		})
	}
}

func TestAMessageThatCannotBeSentEndsTheStreamUncounted(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		r := newRig(t, with(idempotent), hangs)
		stream, _ := r.conn.NewStream(t.Context(), kinds[kind], unaryMethod)
		hasCode(t, stream.SendMsg(&pb.EchoStatus{Message: "\xff"}), codes.Internal)
		r.slotsInUse(t, 0)
		r.circuitIs(t, breaker.Closed)
	})
}

func TestQuietStreamsWithDeadlinesLeaveTheCircuitClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{}, hangs)
		for range 5 {
			ctx, cancel := context.WithTimeout(t.Context(), attemptTimeout/2)
			_, err := r.stream(ctx, "server")
			cancel()
			hasCode(t, err, codes.DeadlineExceeded)
		}
		r.circuitIs(t, breaker.Closed)
	})
}

func TestAQuietStreamDoesNotStayAProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{policies: []pipeline.Policy{
			breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Minute, SuccessesToClose: 1}),
		}}, inTurn(fails(errUnavailable), hangs))
		_ = r.call(t.Context())
		time.Sleep(time.Minute)
		_, err := r.open(t.Context(), "server")
		testkit.Is(t, err)
		r.circuitIs(t, breaker.HalfOpen)
		time.Sleep(attemptTimeout)
		r.circuitIs(t, breaker.Closed)
	})
}

func TestAPanicInOpeningReachesTheCaller(t *testing.T) {
	everyKind(t, func(t *testing.T, kind string) {
		r := newRig(t, setup{dial: []grpc.DialOption{grpc.WithChainStreamInterceptor(
			func(context.Context, *grpc.StreamDesc, *grpc.ClientConn, string, grpc.Streamer, ...grpc.CallOption) (grpc.ClientStream, error) {
				panic("boom")
			})}}, answers)
		testkit.Equal(t, "panic", testkit.Panics(func() { _, _ = r.open(t.Context(), kind) }), "boom")
		r.slotsInUse(t, 0)
	})
}

func TestAStreamThatEndsUnreadGivesBackItsSlot(t *testing.T) {
	t.Run("as its header is awaited", func(t *testing.T) {
		everyKind(t, func(t *testing.T, kind string) {
			r := newRig(t, setup{}, fails(errUnavailable))
			var finished finishes
			stream, _ := r.open(t.Context(), kind, finished.option())
			header, err := stream.Header()
			testkit.Is(t, err)
			testkit.Equal(t, "has a header", header != nil, false)
			r.slotsInUse(t, 0)
			r.circuitIs(t, breaker.Open)
			finished.onceWith(t, codes.Unavailable)
			testkit.Is(t, stream.RecvMsg(new(pb.Empty)), errUnavailable)
		})
	})
	t.Run("by the service config's timeout", func(t *testing.T) {
		everyKind(t, func(t *testing.T, kind string) {
			r := newRig(t, setup{dial: []grpc.DialOption{
				grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "timeout": "1s"}]}`),
			}}, hangs)
			stream, _ := r.open(t.Context(), kind)
			time.Sleep(time.Second)
			r.slotsInUse(t, 0)
			hasCode(t, stream.RecvMsg(new(pb.Empty)), codes.DeadlineExceeded)
		})
	})
}

func TestAServerStreamThatIsCancelledUnansweredIsNotCounted(t *testing.T) {
	cancelAfter := func(t *testing.T, r *rig, d time.Duration) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(d, cancel)
		_, err := r.stream(ctx, "server")
		hasCode(t, err, codes.Canceled)
		r.slotsInUse(t, 0)
	}
	testkit.Virtually(t, "as a success", func(t *testing.T) {
		r := newRig(t, setup{policies: []pipeline.Policy{
			breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Minute, SuccessesToClose: 1}),
		}}, inTurn(fails(errUnavailable), hangs))
		_ = r.call(t.Context())
		time.Sleep(time.Minute)
		cancelAfter(t, r, time.Millisecond)
		r.circuitIs(t, breaker.HalfOpen)
	})
	testkit.Virtually(t, "as a failure", func(t *testing.T) {
		r := newRig(t, setup{}, hangs)
		for range 5 {
			cancelAfter(t, r, attemptTimeout-1)
		}
		r.circuitIs(t, breaker.Closed)
	})
}

func TestAHungStreamThatShouldNotBeSilentOpensTheCircuitUnderShortDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, with(boundedSilence), hangs)
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), attemptTimeout/2)
			_, _ = r.stream(ctx, "server")
			cancel()
		}
		r.circuitIs(t, breaker.Open)
	})
}

func TestAClassifierThatPanicsLeaksNothing(t *testing.T) {
	buggy := with(seawallgrpc.WithClassifier(func(*status.Status) pipeline.Class { panic("boom") }))
	t.Run("in a receive", func(t *testing.T) {
		everyKind(t, func(t *testing.T, kind string) {
			r := newRig(t, buggy, fails(errUnavailable))
			var finished finishes
			stream, _ := r.open(t.Context(), kind, finished.option())
			testkit.Equal(t, "panic", testkit.Panics(func() { _, _ = drain(stream) }), "boom")
			r.slotsInUse(t, 0)
			hasCode(t, stream.RecvMsg(new(pb.Empty)), codes.Internal)
			finished.onceWith(t, codes.Internal)
		})
	})
	t.Run("with no caller to go to", func(t *testing.T) {
		log := new(testkit.Journal)
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
		everyKind(t, func(t *testing.T, kind string) {
			r := newRig(t, buggy, hangs)
			_, err := r.open(t.Context(), kind)
			testkit.Is(t, err)
			r.conn.Close()
			r.slotsInUse(t, 0)
		})
		testkit.Equal(t, "logged", strings.Contains(log.String(), "panic=boom"), true)
	})
}
