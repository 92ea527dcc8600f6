package seawallgrpc_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestWhatEachCodeMeans(t *testing.T) {
	type meaning struct {
		runsIfIdempotent int
		counts           string
	}
	meanings := map[codes.Code]meaning{
		codes.Unavailable: {3, "failure"}, codes.DeadlineExceeded: {3, "failure"},
		codes.Internal: {3, "failure"}, codes.Unknown: {3, "failure"}, codes.DataLoss: {1, "failure"},
		codes.ResourceExhausted: {1, "nothing"}, codes.Canceled: {1, "nothing"},
	}
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		want, ok := meanings[code]
		if !ok {
			want = meaning{1, "success"}
		}
		testkit.Virtually(t, "a write is sent once/"+code.String(), func(t *testing.T) {
			r := newRig(t, setup{}, fails(status.Error(code, "no")))
			hasCode(t, r.call(t.Context()), code)
			r.ran(t, 1)
		})
		testkit.Virtually(t, "idempotent/"+code.String(), func(t *testing.T) {
			r := newRig(t, with(idempotent), fails(status.Error(code, "no")))
			hasCode(t, r.call(t.Context()), code)
			r.ran(t, want.runsIfIdempotent)
		})
		testkit.Virtually(t, "counts/"+code.String(), func(t *testing.T) {
			testkit.Equal(t, "counts as", countsAs(t, nil, fails(status.Error(code, "no"))), want.counts)
		})
	}
}

// countsAs puts one call between two failures, where two in a row open the
// circuit, and tells what the call counted as.
func countsAs(t *testing.T, options []seawallgrpc.Option, h handler) string {
	r := newRig(t, setup{options: options, policies: []pipeline.Policy{
		breaker.New(breaker.Config{ConsecutiveFailures: 2}), retry.New(retry.Config{MaxAttempts: 1}),
	}}, inTurn(fails(errUnavailable), h, fails(errUnavailable)))
	_, _ = r.call(t.Context()), r.call(t.Context())
	if r.breaker.State() == breaker.Open {
		return "failure"
	}
	if _ = r.call(t.Context()); r.breaker.State() == breaker.Open {
		return "nothing"
	}
	return "success"
}

func TestAThousandNotFoundLeaveTheCircuitClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, with(idempotent), fails(status.Error(codes.NotFound, "no such thing")))
		for range 1000 {
			hasCode(t, r.call(t.Context()), codes.NotFound)
		}
		r.ran(t, 1000)
		r.circuitIs(t, breaker.Closed)
	})
}

func TestAWriteThatMayHaveRunIsNotRepeated(t *testing.T) {
	testkit.Virtually(t, "timed out", func(t *testing.T) {
		r := newRig(t, setup{}, hangs)
		testkit.Is(t, r.call(t.Context()), timeout.ErrExceeded)
		r.ran(t, 1)
	})
	testkit.Virtually(t, "connection lost", func(t *testing.T) {
		r := newRig(t, setup{}, hangs)
		time.AfterFunc(time.Second, r.server.Stop)
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.retried(t, 0)
	})
	testkit.Virtually(t, "an inner interceptor drops the call options", func(t *testing.T) {
		drop := func(ctx context.Context, m string, in, out any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, _ ...grpc.CallOption) error {
			return invoke(ctx, m, in, out, cc)
		}
		r := newRig(t, setup{dial: []grpc.DialOption{grpc.WithChainUnaryInterceptor(drop)}}, fails(errUnavailable))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.ran(t, 1)
	})
	testkit.Virtually(t, "gRPC's own retry finds no connection", func(t *testing.T) {
		r := newRig(t, setup{dial: []grpc.DialOption{grpcRetries(2)}}, hangs)
		time.AfterFunc(time.Second, r.server.Stop)
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.retried(t, 0)
	})
	testkit.Virtually(t, "by a classifier", func(t *testing.T) {
		retryAll := seawallgrpc.WithClassifier(func(*status.Status) pipeline.Class { return pipeline.ClassFailure })
		r := newRig(t, with(retryAll), fails(errUnavailable))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.ran(t, 1)
	})
	testkit.Virtually(t, "by a pipeline further out", func(t *testing.T) {
		r := newRig(t, setup{}, fails(errUnavailable))
		outer, _ := testkit.Recorded(t, retry.New(retry.Config{}))
		err := outer.Do(t.Context(), func(ctx context.Context) error { return r.call(ctx) })
		testkit.Is(t, err, errUnavailable)
		testkit.IsNot(t, err, breaker.ErrOpen)
		r.ran(t, 1)
	})
}

func TestAWriteThatNeverLeftIsResent(t *testing.T) {
	patient := setup{policies: []pipeline.Policy{retry.New(retry.Config{Delay: 2 * time.Second, NoJitter: true})}}
	testkit.Virtually(t, "connection refused", func(t *testing.T) {
		r := newRig(t, patient, answers)
		r.down.Store(true)
		time.AfterFunc(time.Millisecond, func() { r.down.Store(false) })
		testkit.Is(t, r.call(t.Context()))
		r.retried(t, 1)
		r.ran(t, 1)
	})
	testkit.Virtually(t, "timed out waiting for a connection", func(t *testing.T) {
		r := newRig(t, patient, answers)
		r.down.Store(true)
		time.AfterFunc(attemptTimeout, func() { r.down.Store(false) })
		testkit.Is(t, r.call(t.Context(), grpc.WaitForReady(true)))
		r.retried(t, 1)
		r.ran(t, 1)
	})
}

// registerStock does what generated code would, for a file whose methods have
// each idempotency level.
var registerStock = sync.OnceValue(func() error {
	service := &descriptorpb.ServiceDescriptorProto{Name: new("Stock")}
	for name, options := range map[string]*descriptorpb.MethodOptions{
		"Get":     {IdempotencyLevel: descriptorpb.MethodOptions_NO_SIDE_EFFECTS.Enum()},
		"Put":     {IdempotencyLevel: descriptorpb.MethodOptions_IDEMPOTENT.Enum()},
		"Reserve": {IdempotencyLevel: descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN.Enum()},
		"Order":   nil,
	} {
		service.Method = append(service.Method, &descriptorpb.MethodDescriptorProto{
			Name: &name, InputType: new(".grpc.testing.Empty"), OutputType: new(".grpc.testing.Empty"), Options: options,
		})
	}
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: new("shop/stock.proto"), Package: new("shop"), Syntax: new("proto3"),
		Dependency: []string{pb.File_grpc_testing_empty_proto.Path()}, Service: []*descriptorpb.ServiceDescriptorProto{service},
	}, protoregistry.GlobalFiles)
	if err != nil {
		return err
	}
	return protoregistry.GlobalFiles.RegisterFile(file)
})

func TestWhatMakesACallIdempotent(t *testing.T) {
	testkit.Is(t, registerStock())
	named := with(seawallgrpc.WithIdempotent("/a.Named/Get", "/a.Whole/*"))
	for method, runs := range map[string]int{
		"/shop.Stock/Get": 3, "/shop.Stock/Put": 3, "/shop.Stock/Reserve": 1, "/shop.Stock/Order": 1, "/shop/Stock": 1,
		"/a.Named/Get": 3, "/a.Named/GetAndDelete": 1, "/a.Whole/Any": 3, "/a.WholeOther/Any": 1,
	} {
		testkit.Virtually(t, method, func(t *testing.T) {
			r := newRig(t, named, fails(errUnavailable))
			hasCode(t, r.conn.Invoke(t.Context(), method, new(pb.Empty), new(pb.Empty)), codes.Unavailable)
			r.ran(t, runs)
		})
	}
	testkit.Virtually(t, "the call's option", func(t *testing.T) {
		r := newRig(t, setup{}, inTurn(hangs, answers))
		testkit.Is(t, r.call(t.Context(), seawallgrpc.IdempotentCall()))
		r.ran(t, 2)
	})
}

func TestAMistypedMethodNameIsRefusedAtOnce(t *testing.T) {
	p, _ := testkit.Recorded(t)
	for _, name := range []string{"", "Get", "shop.Stock/Get", "/shop.Stock/", "/shop.Stock/Get*", "/*/Get", "/shop.Stock/Get "} {
		got := testkit.Panics(func() { seawallgrpc.UnaryClientInterceptor(p, seawallgrpc.WithIdempotent(name)) })
		if !strings.Contains(fmt.Sprint(got), fmt.Sprintf("%q", name)) {
			t.Errorf("%q: got %v, want a panic that names it", name, got)
		}
	}
}

func TestAMalformedCallIsNeitherResentNorCounted(t *testing.T) {
	for name, call := range map[string]func(context.Context, *rig) error{
		"metadata": func(ctx context.Context, r *rig) error {
			return r.call(metadata.AppendToOutgoingContext(ctx, "user", "two\nlines"))
		},
		"compressor": func(ctx context.Context, r *rig) error { return r.call(ctx, grpc.UseCompressor("none such")) },
		"not UTF-8": func(ctx context.Context, r *rig) error {
			_, err := r.UnaryCall(ctx, &pb.SimpleRequest{ResponseStatus: &pb.EchoStatus{Message: "\xff"}})
			return err
		},
		"oversized": func(ctx context.Context, r *rig) error {
			_, err := r.UnaryCall(ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: make([]byte, 100)}}, grpc.MaxCallSendMsgSize(10))
			return err
		},
		"closed connection": func(ctx context.Context, r *rig) error {
			r.conn.Close()
			return r.call(ctx)
		},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			r := newRig(t, with(idempotent), hangs)
			if call(t.Context(), r) == nil {
				t.Fatal("the call succeeded")
			}
			r.retried(t, 0)
			r.circuitIs(t, breaker.Closed)
		})
	}
}

func TestAClassifierChangesWhatAStatusMeans(t *testing.T) {
	classifier := seawallgrpc.WithClassifier(func(st *status.Status) pipeline.Class {
		return map[codes.Code]pipeline.Class{codes.Aborted: pipeline.ClassFailure, codes.Unknown: pipeline.ClassExpected}[st.Code()]
	})
	for code, want := range map[codes.Code]string{codes.Aborted: "failure", codes.Unknown: "success", codes.Internal: "failure"} {
		testkit.Virtually(t, code.String(), func(t *testing.T) {
			testkit.Equal(t, "counts as", countsAs(t, []seawallgrpc.Option{classifier}, fails(status.Error(code, ""))), want)
		})
	}
	testkit.Virtually(t, "resent", func(t *testing.T) {
		r := newRig(t, with(classifier, idempotent), inTurn(fails(status.Error(codes.Aborted, "")), answers))
		testkit.Is(t, r.call(t.Context()))
	})
}

func TestUnderAPresetWhatIsSafeIsStillResent(t *testing.T) {
	t.Run("an idempotent call that timed out", func(t *testing.T) {
		everyResendable(t, func(t *testing.T, send sender) {
			r := standard(t, serve(t, inTurn(hangs, answers)), idempotent, boundedSilence)
			testkit.Is(t, send(t.Context(), r))
			r.ran(t, 2)
		})
	})
	testkit.Virtually(t, "a write that timed out waiting for a connection", func(t *testing.T) {
		r := standard(t, serve(t, answers))
		r.down.Store(true)
		time.AfterFunc(10*time.Second-time.Millisecond, func() { r.down.Store(false) })
		testkit.Is(t, r.call(t.Context(), grpc.WaitForReady(true)))
		r.ran(t, 1)
	})
}

func TestAPipelineFurtherOutRepeatsNoWrite(t *testing.T) {
	// tries counts the runs of a function that does work and then fails.
	tries := func(t *testing.T, work func(context.Context) error) (n int) {
		outer, _ := testkit.Recorded(t, retry.New(retry.Config{}))
		_ = outer.Do(t.Context(), func(ctx context.Context) error {
			n++
			return cmp.Or(work(ctx), testkit.ErrDown)
		})
		return n
	}
	for name, c := range map[string]struct {
		setup
		h    handler
		down bool
		want int
	}{
		"that succeeded":        {h: answers, want: 1},
		"that failed":           {h: fails(errUnavailable), want: 1},
		"unless it was shed":    {h: pushesBack(errUnavailable, "1"), want: 3},
		"unless it never left":  {down: true, want: 3},
		"unless it is harmless": {setup: with(idempotent), h: answers, want: 3},
	} {
		for _, kind := range []string{"unary", "server", "client", "two-way"} {
			testkit.Virtually(t, name+"/"+kind, func(t *testing.T) {
				c.policies = []pipeline.Policy{neverOpens()}
				r := newRig(t, c.setup, c.h)
				r.down.Store(c.down)
				got := tries(t, func(ctx context.Context) error {
					if kind == "unary" {
						_ = r.call(ctx)
					} else {
						_, _ = r.stream(ctx, kind)
					}
					return nil // whatever became of it
				})
				testkit.Equal(t, "tries", got, c.want)
			})
		}
	}
	t.Run("for the sake of a read that failed after it", func(t *testing.T) {
		everyKind(t, func(t *testing.T, kind string) {
			r := newRig(t, setup{}, inTurn(answers, fails(errUnavailable)))
			testkit.Equal(t, "tries", tries(t, func(ctx context.Context) error {
				testkit.Is(t, r.call(ctx))
				_, err := r.stream(ctx, kind, seawallgrpc.IdempotentCall())
				return err
			}), 1)
		})
	})
}

func TestARetryFromFurtherOutGetsOneAttemptAndNoPromise(t *testing.T) {
	for _, key := range []string{"x-retry-attempt", "x-retry-attempty"} {
		t.Run(key, func(t *testing.T) {
			everyResendable(t, func(t *testing.T, send sender) {
				r := newRig(t, with(idempotent), fails(errUnavailable))
				ctx := metadata.AppendToOutgoingContext(t.Context(), key, "1")
				testkit.Is(t, send(ctx, r), errUnavailable)
				r.ran(t, 1)

				err := send(ctx, r)
				hasCode(t, err, codes.Unavailable)
				testkit.Is(t, err, breaker.ErrOpen)
				testkit.IsNot(t, err, pipeline.ErrRejected)
			})
		})
	}
}
