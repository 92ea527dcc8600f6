package seawallgrpc_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestTheServersStatusAndDetailsReachTheCaller(t *testing.T) {
	for _, code := range []codes.Code{codes.NotFound, codes.Unavailable, codes.DeadlineExceeded, codes.Canceled} {
		testkit.Virtually(t, code.String(), func(t *testing.T) {
			want, _ := status.New(code, "out of stock").WithDetails(&errdetails.ErrorInfo{Reason: "EMPTY_SHELF"})
			err := newRig(t, with(idempotent), fails(want.Err())).call(t.Context())
			if got, ok := status.FromError(err); !ok || !proto.Equal(got.Proto(), want.Proto()) {
				t.Fatalf("got %v, want %v", got, want)
			}
			testkit.Is(t, err, want.Err())
			testkit.Equal(t, "type", pipeline.ErrorType(err), "grpc."+code.String())
		})
	}
}

func TestOurErrorsHaveACodeAndStillMatch(t *testing.T) {
	policies := func(p ...pipeline.Policy) setup { return setup{policies: p, options: []seawallgrpc.Option{idempotent}} }
	check := func(t *testing.T, err error, code codes.Code, targets ...error) {
		t.Helper()
		hasCode(t, err, code)
		testkit.Is(t, err, targets...)
	}
	testkit.Virtually(t, "circuit open", func(t *testing.T) {
		r := newRig(t, setup{}, fails(errUnavailable))
		_ = r.call(t.Context())
		err := r.call(t.Context())
		check(t, err, codes.Unavailable, breaker.ErrOpen, pipeline.ErrRejected)
		testkit.Equal(t, "details, which a server would pass on", len(status.Convert(err).Details()), 0)
		r.ran(t, 1)
	})
	testkit.Virtually(t, "bulkhead full", func(t *testing.T) {
		r := newRig(t, policies(bulkhead.New(bulkhead.Config{MaxConcurrent: 1})), answers)
		testkit.Start(t.Context(), r.pipeline)
		check(t, r.call(t.Context()), codes.Unavailable, bulkhead.ErrFull, pipeline.ErrRejected)
	})
	testkit.Virtually(t, "rate limit", func(t *testing.T) {
		r := newRig(t, policies(ratelimit.New(ratelimit.Config{PerSecond: 1})), answers)
		testkit.Is(t, r.call(t.Context()))
		check(t, r.call(t.Context()), codes.ResourceExhausted, ratelimit.ErrLimited, pipeline.ErrRejected)
	})
	testkit.Virtually(t, "a retry is refused", func(t *testing.T) {
		err := newRig(t, policies(ratelimit.New(ratelimit.Config{PerSecond: 1})), fails(errUnavailable)).call(t.Context())
		check(t, err, codes.Unavailable, ratelimit.ErrLimited, errUnavailable)
		testkit.IsNot(t, err, pipeline.ErrRejected)
	})
	testkit.Virtually(t, "attempt timeout", func(t *testing.T) {
		check(t, newRig(t, policies(), hangs).call(t.Context()),
			codes.DeadlineExceeded, timeout.ErrExceeded, context.DeadlineExceeded, retry.ErrExhausted)
	})
	testkit.Virtually(t, "total timeout", func(t *testing.T) {
		check(t, newRig(t, policies(timeout.Total(time.Second)), hangs).call(t.Context()), codes.DeadlineExceeded, timeout.ErrExceeded)
	})
	testkit.Virtually(t, "cancelled before the call", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		check(t, newRig(t, policies(), answers).call(ctx), codes.Canceled, context.Canceled)
	})
	testkit.Virtually(t, "cancelled between attempts", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(attemptTimeout+firstDelay/2, cancel)
		check(t, newRig(t, policies(), hangs).call(ctx), codes.Canceled, context.Canceled, timeout.ErrExceeded)
	})
	testkit.Virtually(t, "the caller's deadline", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		r := newRig(t, policies(), hangs)
		err := r.call(ctx)
		hasCode(t, err, codes.DeadlineExceeded)
		testkit.IsNot(t, err, timeout.ErrExceeded)
		r.circuitIs(t, breaker.Closed)
	})
	testkit.Virtually(t, "injected", func(t *testing.T) {
		r := newRig(t, policies(chaos.New(chaos.Config{ErrorRate: 1, Err: testkit.ErrDown})), answers)
		check(t, r.call(chaos.AllowContext(t.Context())), codes.Unavailable, testkit.ErrDown)
	})
}

func TestTheServerSeesTheAttemptsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{}, func(ss grpc.ServerStream, run int) error {
			if deadline, _ := ss.Context().Deadline(); time.Until(deadline) != attemptTimeout {
				t.Errorf("the server has %v", time.Until(deadline))
			}
			return answers(ss, run)
		})
		testkit.Is(t, r.call(t.Context()))
	})
}

func TestACancelledCallLeavesTheNextAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, with(idempotent), inTurn(hangs, answers))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		hasCode(t, r.call(ctx), codes.Canceled)
		testkit.Is(t, r.call(t.Context()))
		r.ran(t, 2)
	})
}

// signed has h name its run in the header and the trailer.
func signed(h handler) handler {
	return func(ss grpc.ServerStream, run int) error {
		_ = ss.SetHeader(metadata.Pairs("run", strconv.Itoa(run)))
		ss.SetTrailer(metadata.Pairs("run", strconv.Itoa(run)))
		return h(ss, run)
	}
}

type targets struct {
	header, trailer metadata.MD
	peer            peer.Peer
	finishes
}

func (g *targets) options() []grpc.CallOption {
	return []grpc.CallOption{grpc.Header(&g.header), grpc.Trailer(&g.trailer), grpc.Peer(&g.peer), g.option()}
}

func (g *targets) hold(t *testing.T, run string, code codes.Code) {
	t.Helper()
	g.onceWith(t, code)
	testkit.Equal(t, "header", strings.Join(g.header.Get("run"), ","), run)
	testkit.Equal(t, "trailer", strings.Join(g.trailer.Get("run"), ","), run)
	testkit.Equal(t, "has a peer", g.peer.Addr != nil, run != "")
}

func TestCallOptionsHearOnceOfTheLastAttempt(t *testing.T) {
	testkit.Virtually(t, "which succeeded", func(t *testing.T) {
		var got targets
		r := newRig(t, with(idempotent), signed(inTurn(fails(errUnavailable), answers)))
		testkit.Is(t, r.call(t.Context(), got.options()...))
		got.hold(t, "2", codes.OK)
	})
	testkit.Virtually(t, "which never left", func(t *testing.T) {
		var got targets
		r := newRig(t, with(idempotent), signed(fails(errUnavailable)))
		time.AfterFunc(firstDelay/2, r.server.Stop)
		hasCode(t, r.call(t.Context(), got.options()...), codes.Unavailable)
		got.hold(t, "", codes.Unavailable)
	})
	testkit.Virtually(t, "or of a refusal", func(t *testing.T) {
		var got targets
		r := newRig(t, setup{}, answers)
		r.breaker.ForceOpen()
		hasCode(t, r.call(t.Context(), got.options()...), codes.Unavailable)
		got.hold(t, "", codes.Unavailable)
	})
}

func TestTheCallersOptionsAreNotWrittenTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := append(make([]grpc.CallOption, 0, 8), grpc.WaitForReady(true))
		testkit.Is(t, newRig(t, setup{}, answers).conn.Invoke(t.Context(), unaryMethod, new(pb.Empty), new(pb.Empty), options...))
		testkit.Equal(t, "spare room", options[:2][1], nil)
	})
}

func TestAFallbackAnswersForAFailureAndNotForAnAnswer(t *testing.T) {
	for code, want := range map[codes.Code]bool{codes.Unavailable: true, codes.NotFound: false} {
		testkit.Virtually(t, code.String(), func(t *testing.T) {
			r := newRig(t, setup{}, fails(status.Error(code, "")))
			outer, _ := testkit.Recorded(t)
			fellBack, _ := pipeline.GetOr(t.Context(), outer,
				func(ctx context.Context) (bool, error) { return false, r.call(ctx) },
				func(context.Context, error) (bool, error) { return true, nil })
			testkit.Equal(t, "fell back", fellBack, want)
		})
	}
}

func TestHedging(t *testing.T) {
	hedged := func(options ...seawallgrpc.Option) setup {
		return setup{options: options, policies: []pipeline.Policy{hedge.New(hedge.Config{Delay: 50 * time.Millisecond})}}
	}
	// Each run replies at once, and then takes its time to end the call.
	takes := func(times ...time.Duration) handler {
		return signed(func(ss grpc.ServerStream, run int) error {
			_ = ss.SendMsg(&pb.SimpleResponse{Username: strconv.Itoa(run), Payload: &pb.Payload{Body: make([]byte, run)}})
			return pause(ss.Context(), times[run-1])
		})
	}
	for winner, h := range map[string]handler{"1": takes(time.Second, time.Second), "2": takes(time.Second, time.Millisecond)} {
		testkit.Virtually(t, "only the winner reaches the caller/"+winner, func(t *testing.T) {
			var got targets
			r, request, reply := newRig(t, hedged(idempotent), h), new(pb.SimpleRequest), &pb.SimpleResponse{Hostname: "stale"}
			testkit.Is(t, r.conn.Invoke(t.Context(), unaryMethod, request, reply, got.options()...))
			request.ResponseSize++ // the caller's again, though a loser may live on
			got.hold(t, winner, codes.OK)
			testkit.Equal(t, "reply", reply.GetUsername()+reply.GetHostname(), winner)
			r.ran(t, 2)
			r.slotsInUse(t, 0)
			r.circuitIs(t, breaker.Closed)
		})
	}
	testkit.Virtually(t, "a write is never hedged", func(t *testing.T) {
		r := newRig(t, hedged(), takes(time.Second, 0))
		testkit.Is(t, r.call(t.Context()))
		r.ran(t, 1)
	})
	testkit.Virtually(t, "an answer wins, with its own trailer", func(t *testing.T) {
		var got targets
		r := newRig(t, hedged(idempotent), signed(inTurn(hangs, fails(status.Error(codes.NotFound, "")))))
		hasCode(t, r.call(t.Context(), got.options()...), codes.NotFound)
		got.hold(t, "2", codes.NotFound)
	})
	testkit.Virtually(t, "other messages than protobuf's are not hedged", func(t *testing.T) {
		r := newRig(t, hedged(idempotent), takes(time.Second, 0))
		testkit.Is(t, r.conn.Invoke(t.Context(), unaryMethod, new([]byte), new([]byte), grpc.ForceCodec(rawCodec{})))
		r.ran(t, 1)
	})
}

type rawCodec struct{}

func (rawCodec) Name() string                { return "proto" }
func (rawCodec) Marshal(any) ([]byte, error) { return nil, nil }
func (rawCodec) Unmarshal([]byte, any) error { return nil }

func group(t *testing.T, policies func(key string) []pipeline.Policy) *keyed.Group {
	g, err := keyed.New(func(key string) *pipeline.Builder { return pipeline.New("dep").Use(policies(key)...) }, keyed.Config{})
	testkit.Is(t, err)
	return g
}

func touchy(string) []pipeline.Policy {
	return []pipeline.Policy{breaker.New(breaker.Config{ConsecutiveFailures: 1})}
}

func TestEachKeyHasItsOwnCircuit(t *testing.T) {
	testkit.Virtually(t, "by target", func(t *testing.T) {
		g := group(t, touchy)
		shared := []grpc.DialOption{
			grpc.WithUnaryInterceptor(seawallgrpc.KeyedUnaryClientInterceptor(g, seawallgrpc.ByTarget)),
			grpc.WithStreamInterceptor(seawallgrpc.KeyedStreamClientInterceptor(g, seawallgrpc.ByTarget)),
		}
		a := pb.NewTestServiceClient(serve(t, fails(errUnavailable)).dialTarget(t, "passthrough:///a", shared...))
		b := pb.NewTestServiceClient(serve(t, answers).dialTarget(t, "passthrough:///b", shared...))
		_, _ = a.EmptyCall(t.Context(), new(pb.Empty))
		_, err := a.FullDuplexCall(t.Context())
		testkit.Is(t, err, breaker.ErrOpen)
		_, err = b.EmptyCall(t.Context(), new(pb.Empty))
		testkit.Is(t, err)
	})
	testkit.Virtually(t, "by method", func(t *testing.T) {
		conn := serve(t, inTurn(fails(errUnavailable), answers)).dial(t,
			grpc.WithUnaryInterceptor(seawallgrpc.KeyedUnaryClientInterceptor(group(t, touchy), seawallgrpc.ByMethod)))
		call := func(method string) error { return conn.Invoke(t.Context(), method, new(pb.Empty), new(pb.Empty)) }
		testkit.Is(t, call("/s/A"), errUnavailable)
		testkit.Is(t, call("/s/A"), breaker.ErrOpen)
		testkit.Is(t, call("/s/B"))
	})
}

func brokenForMethods(key string) []pipeline.Policy {
	if strings.HasPrefix(key, "/") {
		return []pipeline.Policy{timeout.Attempt(-1)}
	}
	return nil
}

func TestAKeyWhosePipelineCannotBeBuiltIsAnInternalError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := group(t, brokenForMethods), serve(t, answers)
		client := pb.NewTestServiceClient(s.dial(t,
			grpc.WithUnaryInterceptor(seawallgrpc.KeyedUnaryClientInterceptor(g, seawallgrpc.ByMethod)),
			grpc.WithStreamInterceptor(seawallgrpc.KeyedStreamClientInterceptor(g, seawallgrpc.ByMethod))))
		_, unaryErr := client.EmptyCall(t.Context(), new(pb.Empty))
		_, streamErr := client.FullDuplexCall(t.Context())
		for _, err := range []error{unaryErr, streamErr} {
			hasCode(t, err, codes.Internal)
			_, ok := errors.AsType[*pipeline.BuildError](err)
			testkit.Equal(t, "is a BuildError", ok, true)
		}
		s.ran(t, 0)
	})
}

// stuckCredentials wait for a token that never comes.
type stuckCredentials struct{}

func (stuckCredentials) RequireTransportSecurity() bool { return false }

func (stuckCredentials) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	return nil, testkit.Hang(ctx)
}

func TestATimeoutIsDeadlineExceededWhateverItInterrupts(t *testing.T) {
	endsWith := func(err error) grpc.DialOption {
		return grpc.WithChainUnaryInterceptor(
			func(ctx context.Context, _ string, _, _ any, _ *grpc.ClientConn, _ grpc.UnaryInvoker, _ ...grpc.CallOption) error {
				<-ctx.Done()
				return err
			})
	}
	for name, c := range map[string]struct {
		dial grpc.DialOption
		want codes.Code
	}{
		"an interceptor":           {endsWith(testkit.ErrDown), codes.DeadlineExceeded},
		"credentials":              {grpc.WithPerRPCCredentials(stuckCredentials{}), codes.DeadlineExceeded},
		"but a late answer stands": {endsWith(status.Error(codes.NotFound, "")), codes.NotFound},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			hasCode(t, newRig(t, setup{dial: []grpc.DialOption{c.dial}}, answers).call(t.Context()), c.want)
		})
	}
}
