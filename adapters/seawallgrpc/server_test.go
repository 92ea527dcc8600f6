package seawallgrpc_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// worker does the same work for a unary method and for a stream.
type worker struct {
	pb.UnimplementedTestServiceServer
	*service
	work func(context.Context) error
}

func (w worker) UnaryCall(ctx context.Context, _ *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	w.runs.Add(1)
	return new(pb.SimpleResponse), w.work(ctx)
}

func (w worker) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	w.runs.Add(1)
	return w.work(stream.Context())
}

func serveWork(t *testing.T, work func(context.Context) error, options ...grpc.ServerOption) *service {
	s, server := new(service), grpc.NewServer(options...)
	pb.RegisterTestServiceServer(server, worker{service: s, work: work})
	return s.start(t, server)
}

func guardedBy(t *testing.T, policies ...pipeline.Policy) []grpc.ServerOption {
	p, _ := testkit.Recorded(t, policies...)
	return []grpc.ServerOption{
		grpc.UnaryInterceptor(seawallgrpc.UnaryServerInterceptor(p)),
		grpc.StreamInterceptor(seawallgrpc.StreamServerInterceptor(p)),
	}
}

// A caller makes a call with a bare client.
type caller func(context.Context, pb.TestServiceClient, ...grpc.CallOption) error

func unaryAndStream(t *testing.T, f func(*testing.T, caller)) {
	testkit.Virtually(t, "unary", func(t *testing.T) {
		f(t, func(ctx context.Context, c pb.TestServiceClient, options ...grpc.CallOption) error {
			_, err := c.UnaryCall(ctx, new(pb.SimpleRequest), options...)
			return err
		})
	})
	testkit.Virtually(t, "stream", func(t *testing.T) {
		f(t, func(ctx context.Context, c pb.TestServiceClient, options ...grpc.CallOption) error {
			stream, err := c.FullDuplexCall(ctx, options...)
			if err == nil {
				_, err = drain(stream)
			}
			return err
		})
	})
}

func (s *service) bare(t *testing.T) pb.TestServiceClient { return pb.NewTestServiceClient(s.dial(t)) }

func TestAServerRefusesAndSaysWhenToComeBack(t *testing.T) {
	for name, c := range map[string]struct {
		policy   func() pipeline.Policy
		want     error
		pushback string
	}{
		"overloaded": {
			func() pipeline.Policy { return bulkhead.New(bulkhead.Config{MaxConcurrent: 1}) },
			status.Error(codes.Unavailable, "server is overloaded"), "1000",
		},
		"limited": {
			func() pipeline.Policy { return ratelimit.New(ratelimit.Config{PerSecond: 0.3}) },
			status.Error(codes.ResourceExhausted, "rate limit exceeded"), "3334",
		},
	} {
		t.Run(name, func(t *testing.T) {
			unaryAndStream(t, func(t *testing.T, call caller) {
				s := serveWork(t, testkit.After(time.Second, nil), guardedBy(t, c.policy())...)
				client := s.bare(t)
				go func() { _ = call(t.Context(), client) }()
				s.ran(t, 1)

				var trailer metadata.MD
				testkit.Is(t, call(t.Context(), client, grpc.Trailer(&trailer)), c.want)
				testkit.Equal(t, "pushback", trailer.Get(pushback)[0], c.pushback)
				s.ran(t, 1)

				time.Sleep(3334 * time.Millisecond)
				testkit.Is(t, call(t.Context(), client))
			})
		})
	}
}

func TestAServerNeverRunsAHandlerTwiceNorOpensACircuit(t *testing.T) {
	unaryAndStream(t, func(t *testing.T, call caller) {
		s := serveWork(t, testkit.After(time.Second, errUnavailable), guardedBy(t,
			retry.New(retry.Config{}), breaker.New(breaker.Config{ConsecutiveFailures: 1}), timeout.Attempt(time.Millisecond))...)
		client := s.bare(t)
		for range 3 {
			testkit.Is(t, call(t.Context(), client), errUnavailable)
		}
		s.ran(t, 3)
	})
}

func TestAServersTotalTimeoutEndsTheHandlersContext(t *testing.T) {
	unaryAndStream(t, func(t *testing.T, call caller) {
		s := serveWork(t, func(ctx context.Context) error {
			<-ctx.Done()
			return testkit.ErrDown
		}, guardedBy(t, timeout.Total(time.Second))...)
		began := time.Now()
		var trailer metadata.MD
		hasCode(t, call(t.Context(), s.bare(t), grpc.Trailer(&trailer)), codes.DeadlineExceeded)
		testkit.Equal(t, "time", time.Since(began), time.Second)
		testkit.Equal(t, "pushback", len(trailer.Get(pushback)), 0)
	})
}

func TestAServersTotalTimeoutStopsAStreamThatIgnoresItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, func(ss grpc.ServerStream, run int) (err error) {
			for ; err == nil; err = answers(ss, run) {
				time.Sleep(300 * time.Millisecond)
			}
			return err
		}, guardedBy(t, timeout.Total(time.Second))...)
		stream, _ := s.bare(t).FullDuplexCall(t.Context())
		n, err := drain(stream)
		hasCode(t, err, codes.DeadlineExceeded)
		testkit.Equal(t, "messages", n, 3)
	})
}

func TestAServersTotalTimeoutStopsAnEndlessUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, func(ss grpc.ServerStream, _ int) (err error) {
			for err == nil {
				err = ss.RecvMsg(new(pb.Empty))
			}
			return err
		}, guardedBy(t, timeout.Total(time.Second))...)
		stream, _ := s.bare(t).StreamingInputCall(t.Context())
		for stream.Send(new(pb.StreamingInputCallRequest)) == nil {
			time.Sleep(300 * time.Millisecond)
		}
		_, err := stream.CloseAndRecv()
		hasCode(t, err, codes.DeadlineExceeded)
	})
}

func TestACallerThatLeavesTheQueueIsNeverServed(t *testing.T) {
	unaryAndStream(t, func(t *testing.T, call caller) {
		b := bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1})
		s := serveWork(t, testkit.After(time.Second, nil), guardedBy(t, b)...)
		client := s.bare(t)
		go func() { _ = call(t.Context(), client) }()
		s.ran(t, 1)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		hasCode(t, call(ctx, client), codes.Canceled)
		time.Sleep(time.Minute)
		s.ran(t, 1)
		testkit.Equal(t, "idle", b.Idle(), true)
	})
}

func TestOurClientResendsAWriteThatOurServerRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := setup{}.rig(t, serveWork(t, testkit.Succeed, guardedBy(t, ratelimit.New(ratelimit.Config{PerSecond: 1}))...))
		began := time.Now()
		testkit.Is(t, r.call(t.Context()))
		testkit.Is(t, r.call(t.Context()))
		testkit.Equal(t, "time", time.Since(began), time.Second)
		r.ran(t, 2)
	})
}

func TestPushbackIsNotPassedOnToRepeatAWrite(t *testing.T) {
	testkit.Virtually(t, "from our server", func(t *testing.T) {
		last := serveWork(t, testkit.Succeed, guardedBy(t, ratelimit.New(ratelimit.Config{PerSecond: 1}))...).bare(t)
		middle := setup{}.rig(t, serveWork(t, func(ctx context.Context) error {
			_, _ = last.UnaryCall(ctx, new(pb.SimpleRequest))
			_, err := last.UnaryCall(ctx, new(pb.SimpleRequest))
			return err
		}))
		hasCode(t, middle.call(t.Context()), codes.ResourceExhausted)
		middle.ran(t, 1)
	})
	testkit.Virtually(t, "through our server", func(t *testing.T) {
		last := newRig(t, setup{}, fails(withRetryInfo(codes.Unavailable, 0)))
		middle := setup{}.rig(t, serveWork(t, func(ctx context.Context) error { return last.call(ctx) }, guardedBy(t)...))
		hasCode(t, middle.call(t.Context()), codes.Unavailable)
		middle.ran(t, 1)
	})
	testkit.Virtually(t, "through a server without our interceptors", func(t *testing.T) {
		last := serve(t, fails(withRetryInfo(codes.Unavailable, 0))).bare(t)
		middle := setup{}.rig(t, serveWork(t, func(ctx context.Context) error {
			_, err := last.UnaryCall(ctx, new(pb.SimpleRequest))
			return err
		}))
		hasCode(t, middle.call(t.Context()), codes.Unavailable)
		middle.ran(t, 1)
	})
	testkit.Virtually(t, "but a handler's own RetryInfo stands for a read", func(t *testing.T) {
		r := with(idempotent).rig(t, serveWork(t, testkit.After(0, withRetryInfo(codes.Unavailable, 0)), guardedBy(t)...))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.ran(t, 3)
	})
}

func TestAHandlerThatOutlastsTheTotalTimeoutInvitesNoRepeat(t *testing.T) {
	for name, late := range map[string]func(context.Context) error{
		"Unavailable": func(context.Context) error { return errUnavailable },
		"pushback": func(ctx context.Context) error {
			_ = grpc.SetTrailer(ctx, metadata.Pairs(pushback, "1"))
			return errUnavailable
		},
		"pushback and no status": func(ctx context.Context) error {
			_ = grpc.SetTrailer(ctx, metadata.Pairs(pushback, "1"))
			return testkit.ErrDown
		},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			s := serveWork(t, func(ctx context.Context) error {
				<-ctx.Done()
				return late(ctx)
			}, guardedBy(t, timeout.Total(time.Second))...)
			_ = setup{}.rig(t, s).call(t.Context())
			s.ran(t, 1)
			_, _ = pb.NewTestServiceClient(s.dial(t, grpcRetries(3))).UnaryCall(t.Context(), new(pb.SimpleRequest))
			s.ran(t, 2)
		})
	}
}

func TestAHandlerThatRanIsNeverReportedAsRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := newRig(t, setup{}, answers)
		last.breaker.ForceOpen()
		p, _ := testkit.Recorded(t)
		_, err := seawallgrpc.UnaryServerInterceptor(p)(t.Context(), nil, &grpc.UnaryServerInfo{FullMethod: unaryMethod},
			func(ctx context.Context, _ any) (any, error) { return nil, last.call(ctx) })
		hasCode(t, err, codes.Unavailable)
		testkit.Is(t, err, breaker.ErrOpen)
		testkit.IsNot(t, err, pipeline.ErrRejected)
	})
}

func TestAFullServerAnswersHealthChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(service)
		server := grpc.NewServer(guardedBy(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1}), timeout.Total(time.Second))...)
		pb.RegisterTestServiceServer(server, worker{service: s, work: testkit.Hang})
		statuses := health.NewServer()
		healthpb.RegisterHealthServer(server, statuses)
		conn := s.start(t, server).dial(t)
		client, checker := pb.NewTestServiceClient(conn), healthpb.NewHealthClient(conn)
		_, _ = client.FullDuplexCall(t.Context())
		s.ran(t, 1)
		_, err := client.UnaryCall(t.Context(), new(pb.SimpleRequest))
		hasCode(t, err, codes.Unavailable)

		_, err = checker.Check(t.Context(), new(healthpb.HealthCheckRequest))
		testkit.Is(t, err)
		watch, _ := checker.Watch(t.Context(), new(healthpb.HealthCheckRequest))
		_, err = watch.Recv()
		testkit.Is(t, err)

		time.Sleep(time.Minute) // a watch outlasts the total timeout too
		statuses.Shutdown()
		update, err := watch.Recv()
		testkit.Is(t, err)
		testkit.Equal(t, "status", update.GetStatus(), healthpb.HealthCheckResponse_NOT_SERVING)
	})
}

func keyedBy(t *testing.T, key func(seawallgrpc.RPC) string, policies func(string) []pipeline.Policy) []grpc.ServerOption {
	g := group(t, policies)
	return []grpc.ServerOption{
		grpc.UnaryInterceptor(seawallgrpc.KeyedUnaryServerInterceptor(g, key)),
		grpc.StreamInterceptor(seawallgrpc.KeyedStreamServerInterceptor(g, key)),
	}
}

func TestEachTenantHasItsOwnLimit(t *testing.T) {
	unaryAndStream(t, func(t *testing.T, call caller) {
		client := serveWork(t, testkit.Succeed, keyedBy(t,
			func(r seawallgrpc.RPC) string { return metadata.ValueFromIncomingContext(r.Context, "tenant")[0] },
			func(string) []pipeline.Policy {
				return []pipeline.Policy{ratelimit.New(ratelimit.Config{PerSecond: 1})}
			})...).bare(t)
		as := func(tenant string) error {
			return call(metadata.AppendToOutgoingContext(t.Context(), "tenant", tenant), client)
		}
		testkit.Is(t, as("a"))
		hasCode(t, as("a"), codes.ResourceExhausted)
		testkit.Is(t, as("b"))
	})
}

func TestAServerKeepsItsMistakesToItself(t *testing.T) {
	unaryAndStream(t, func(t *testing.T, call caller) {
		s := serveWork(t, testkit.Succeed, keyedBy(t, seawallgrpc.ByMethod, brokenForMethods)...)
		testkit.Is(t, call(t.Context(), s.bare(t)), status.Error(codes.Internal, "server is misconfigured"))
		s.ran(t, 0)
	})
}

// hidesTransportStream wraps gRPC's transport stream, as middleware that records
// trailers does.
func hidesTransportStream(service any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	type wrapped struct{ grpc.ServerTransportStream }
	ctx := grpc.NewContextWithServerTransportStream(ss.Context(), wrapped{grpc.ServerTransportStreamFromContext(ss.Context())})
	return handler(service, streamWithContext{ss, ctx})
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }

// serveOverHTTP is serve through Server.ServeHTTP.
func serveOverHTTP(t *testing.T, h handler, options ...grpc.ServerOption) *service {
	s := serve(t, h, options...)
	s.listener = bufconn.Listen(1 << 16)
	server := &http.Server{Handler: s.server, Protocols: new(http.Protocols)}
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(s.listener) }()
	t.Cleanup(func() { server.Close() })
	return s
}

func TestAServersTotalTimeoutFreesTheSlotOfABlockedStream(t *testing.T) {
	servers := map[string]func(*testing.T, handler, grpc.StreamServerInterceptor) *service{
		"gRPC's transport": func(t *testing.T, h handler, guard grpc.StreamServerInterceptor) *service {
			return serve(t, h, grpc.StreamInterceptor(guard))
		},
		"a wrapped transport stream": func(t *testing.T, h handler, guard grpc.StreamServerInterceptor) *service {
			return serve(t, h, grpc.ChainStreamInterceptor(hidesTransportStream, guard))
		},
		"ServeHTTP": func(t *testing.T, h handler, guard grpc.StreamServerInterceptor) *service {
			return serveOverHTTP(t, h, grpc.StreamInterceptor(guard))
		},
	}
	for name, block := range map[string]func(grpc.ServerStream) error{
		"the client is silent": func(ss grpc.ServerStream) error { return ss.RecvMsg(new(pb.Empty)) },
		"the client does not read": func(ss grpc.ServerStream) error {
			return ss.SendMsg(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: make([]byte, 100_000)}})
		},
	} {
		for transport, start := range servers {
			testkit.Virtually(t, name+"/"+transport, func(t *testing.T) {
				b, handlerGot := bulkhead.New(bulkhead.Config{}), make(chan error, 1)
				p, _ := testkit.Recorded(t, b, timeout.Total(time.Second))
				s := start(t, func(ss grpc.ServerStream, _ int) (err error) {
					for err == nil {
						err = block(ss)
					}
					handlerGot <- err
					return err
				}, seawallgrpc.StreamServerInterceptor(p))
				stream, _ := s.bare(t).FullDuplexCall(t.Context())
				time.Sleep(time.Second)
				synctest.Wait()
				if !b.Idle() {
					t.Fatal("the slot is still in use")
				}
				hasCode(t, <-handlerGot, codes.DeadlineExceeded)
				_, err := drain(stream)
				hasCode(t, err, codes.DeadlineExceeded)
			})
		}
	}
}

func TestAStreamsHandlerThatIsNotBlockedMayAnswerLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, func(grpc.ServerStream, int) error {
			time.Sleep(time.Minute)
			return nil
		}, guardedBy(t, timeout.Total(time.Second))...)
		stream, _ := s.bare(t).FullDuplexCall(t.Context())
		_, err := drain(stream)
		testkit.Is(t, err)
	})
}
