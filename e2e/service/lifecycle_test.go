package service_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func withReadiness(running context.Context, p *pipeline.Pipeline, api http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", seawallhttp.Middleware(p)(api))
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if running.Err() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return mux
}

func serve(running context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-running.Done():
	}
	time.Sleep(5 * time.Second) // for load balancers to see that it is not ready
	grace, cancel := context.WithTimeout(context.WithoutCancel(running), 20*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return errors.Join(err, server.Close()) // which ends the contexts of the calls that are left
	}
	return nil
}

// A service follows both recipes, in memory, and has one slot.
type service struct {
	stop    func()
	stopped chan error
	client  *http.Client
}

// start runs a service whose handler calls dependency through a preset.
func start(t *testing.T, dependency func(context.Context) error) *service {
	running, stop := context.WithCancel(t.Context())
	guard, _ := testkit.Recorded(t, bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
	p := testkit.Build(t, policies.Extend("background").Builder("dep"))
	api := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if p.Do(req.Context(), dependency) != nil {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	listener := bufconn.Listen(1 << 16)
	s := &service{stop, make(chan error, 1), &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	}}}
	go func() {
		s.stopped <- serve(running, &http.Server{Handler: withReadiness(running, guard, api)}, listener)
	}()
	return s
}

// begin returns once the request has got as far as it can.
func (s *service) begin(ctx context.Context, path string) <-chan int {
	status := make(chan int, 1)
	go func() { status <- get(ctx, s.client, "http://service.test"+path) }()
	synctest.Wait()
	return status
}

func TestAFullServerIsReadyAndShutdownLetsARetryFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(10 * time.Second)
		s := start(t, func(context.Context) error {
			if time.Now().Before(back) {
				return pipeline.RetryAfter(testkit.ErrDown, time.Until(back))
			}
			return nil
		})
		inFlight := s.begin(t.Context(), "/orders")
		testkit.Equal(t, "a second request", <-s.begin(t.Context(), "/orders"), http.StatusServiceUnavailable)
		testkit.Equal(t, "readiness when full", <-s.begin(t.Context(), "/readyz"), http.StatusOK)

		s.stop()
		testkit.Equal(t, "readiness when stopping", <-s.begin(t.Context(), "/readyz"), http.StatusServiceUnavailable)
		testkit.Equal(t, "the request in flight", <-inFlight, http.StatusOK)
		testkit.Is(t, <-s.stopped)
	})
}

func TestShutdownEndsACallThatOutlastsTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan error, 1)
		s, began := start(t, func(ctx context.Context) error {
			err := testkit.Hang(ctx)
			ended <- err
			return err
		}), time.Now()
		inFlight := s.begin(t.Context(), "/orders")
		s.stop()
		testkit.Is(t, <-s.stopped, context.DeadlineExceeded)
		testkit.Is(t, <-ended, context.Canceled)
		testkit.Equal(t, "time", time.Since(began), 25*time.Second)
		<-inFlight
	})
}
