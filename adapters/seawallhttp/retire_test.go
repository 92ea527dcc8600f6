package seawallhttp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// A markedConn is one that was dialled before something changed.
type markedConn struct {
	net.Conn
	write func(net.Conn, []byte) (int, error)
}

func (c markedConn) Write(p []byte) (int, error) { return c.write(c.Conn, p) }

// afterChange returns a function after which the connections dialled so far
// write through write.
func (r *rig) afterChange(write func(net.Conn, []byte) (int, error)) (change func()) {
	var changed atomic.Bool
	dial := r.base.DialContext
	r.base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil || changed.Load() {
			return conn, err
		}
		return markedConn{conn, func(conn net.Conn, p []byte) (int, error) {
			if changed.Load() {
				return write(conn, p)
			}
			return conn.Write(p)
		}}, nil
	}
	return func() { changed.Store(true) }
}

// failures sends n requests, gap apart, and counts those that do not get a 200.
func (r *rig) failures(n int, gap time.Duration, request func() *http.Request) int32 {
	var failed atomic.Int32
	var calls sync.WaitGroup
	for range n {
		calls.Go(func() {
			if r.do(request()).status != http.StatusOK {
				failed.Add(1)
			}
		})
		time.Sleep(gap)
	}
	calls.Wait()
	return failed.Load()
}

func (r *rig) useOnly(policies ...pipeline.Policy) {
	r.pipeline = testkit.Build(r.t, pipeline.New("dep").Use(policies...))
	r.through(r.base)
}

func TestADeadHTTP2ConnectionIsReplaced(t *testing.T) {
	for _, whose := range []string{"our timeout", "the caller's deadline"} {
		t.Run(whose, func(t *testing.T) {
			inMemoryOver(t, http2, func(t *testing.T, r *rig) {
				r.handler = ok
				forget := r.afterChange(func(_ net.Conn, p []byte) (int, error) { return len(p), nil })
				if r.useOnly(timeout.Attempt(2 * time.Second)); whose != "our timeout" {
					r.client.Timeout = time.Second
				}
				r.expect(r.get(), 200, "ok")
				forget()
				if failed := r.failures(60, time.Second, r.post); failed > 5 {
					t.Errorf("%d of 60 calls failed", failed)
				}
				if n := r.connections.Load(); n > 4 {
					t.Errorf("%d connections", n)
				}
			})
		})
	}
}

// A lateContext is what http.Client's Timeout can leave a transport with: the
// request is cancelled at its deadline, but its context has yet to end.
type lateContext struct {
	context.Context
	deadline time.Time
}

func (c lateContext) Deadline() (time.Time, bool) { return c.deadline, true }

func TestADeadlineIsEvidenceBeforeItsContextEnds(t *testing.T) {
	inMemoryOver(t, http2, func(t *testing.T, r *rig) {
		r.handler = ok
		forget := r.afterChange(func(_ net.Conn, p []byte) (int, error) { return len(p), nil })
		r.useOnly(timeout.Attempt(2 * time.Second))
		r.expect(r.get(), 200, "ok")
		forget()
		failed := r.failures(10, 1100*time.Millisecond, func() *http.Request {
			req := r.post().WithContext(lateContext{t.Context(), time.Now().Add(time.Second)})
			cancel := make(chan struct{})
			time.AfterFunc(time.Second, func() { close(cancel) })
			req.Cancel = cancel //nolint:staticcheck // as http.Client does
			return req
		})
		testkit.Equal(t, "failures", failed, 3)
	})
}

func TestConnectionsToAnAddressThatHasMovedAreReplaced(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		type era struct{}
		var moved atomic.Bool
		r.server.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, era{}, moved.Load())
		}
		r.handler = after(100*time.Millisecond, func(w http.ResponseWriter, req *http.Request) {
			if req.Context().Value(era{}) != moved.Load() {
				http.Error(w, "no backends", http.StatusServiceUnavailable)
			}
		})
		r.base.MaxIdleConnsPerHost = 20
		r.useOnly(bulkhead.New(bulkhead.Config{}))
		testkit.Equal(t, "failures before", r.failures(50, 11*time.Millisecond, r.get), 0)
		moved.Store(true)
		r.failures(500, 11*time.Millisecond, r.get)
		testkit.Equal(t, "failures after five seconds", r.failures(100, 11*time.Millisecond, r.get), 0)
	})
}

func TestRetiringAConnectionCutsNoRequestOnIt(t *testing.T) {
	inMemoryOver(t, http2, func(t *testing.T, r *rig) {
		r.useOnly()
		r.script(then(answer(200, ""), trickle(3, time.Minute)), answer(503, ""))
		healthy := r.open(r.get())
		r.failures(5, time.Second, r.get)
		testkit.Equal(t, "it was retired", r.connections.Load() > 1, true)
		body, err := io.ReadAll(healthy.Body)
		testkit.Is(t, err)
		testkit.Equal(t, "body", string(body), "...")
	})
}

func TestOrdinaryFailuresCostNoConnection(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.useOnly()
		r.handler = func(w http.ResponseWriter, _ *http.Request) {
			if r.hits.Load()%4 != 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}
		r.failures(100, 100*time.Millisecond, r.get)
		r.handler = answer(429, "")
		r.failures(20, time.Second, r.get)
		testkit.Equal(t, "connections", r.connections.Load(), 1)
	})
}

func TestAnOutageCostsAtMostTenConnectionsASecond(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.useOnly()
		r.handler = answer(503, "")
		r.failures(400, 10*time.Millisecond, r.get)
		if n := r.connections.Load(); n > 40 {
			t.Errorf("%d connections in four seconds", n)
		}
	})
}
