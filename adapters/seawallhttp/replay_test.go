package seawallhttp_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	h2 "golang.org/x/net/http2"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// A framed is an answer to a stream, in frames that net/http's server cannot be
// made to send.
type framed func(f *h2.Framer, stream uint32)

func framedOK(f *h2.Framer, stream uint32) {
	const status200 = "\x88" // in HPACK
	_ = f.WriteHeaders(h2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte(status200), EndHeaders: true, EndStream: true})
}

func protocolError(f *h2.Framer, stream uint32) { _ = f.WriteRSTStream(stream, h2.ErrCodeProtocol) }

func hintsThenProtocolError(f *h2.Framer, stream uint32) {
	const status103 = "\x08\x03103"
	_ = f.WriteHeaders(h2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte(status103), EndHeaders: true})
	protocolError(f, stream)
}

func refusedStream(f *h2.Framer, stream uint32) {
	_ = f.WriteRSTStream(stream, h2.ErrCodeRefusedStream)
}

func goAway(f *h2.Framer, _ uint32) { _ = f.WriteGoAway(0, h2.ErrCodeNo, nil) }

// overFrames answers each whole request with the next of script, and stays with
// the last. It notes their bodies.
func overFrames(t *testing.T, script ...framed) (*rig, *testkit.Journal) {
	r, bodies := &rig{t: t}, new(testkit.Journal)
	serve := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(h2.ClientPreface)))
		f := h2.NewFramer(conn, conn)
		_ = f.WriteSettings()
		for frame, err := f.ReadFrame(); err == nil; frame, err = f.ReadFrame() {
			if data, ok := frame.(*h2.DataFrame); ok && len(data.Data()) > 0 {
				bodies.Add(string(data.Data()))
			}
			if last, ok := frame.(interface{ StreamEnded() bool }); ok && last.StreamEnded() {
				script[min(int(r.hits.Add(1)), len(script))-1](f, frame.Header().StreamID)
			}
		}
	}
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){h2.NextProtoTLS: serve}
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.url = server.URL
	r.base, _ = server.Client().Transport.(*http.Transport)
	r.use(timeout.Attempt(time.Minute))
	return r, bodies
}

func TestAWriteWhoseStreamIsResetIsSentOnce(t *testing.T) {
	for name, write := range map[string]func(*rig) *http.Request{
		"in memory": (*rig).post,
		"no body":   func(r *rig) *http.Request { return r.request(http.MethodPost, nil) },
		"one-shot":  func(r *rig) *http.Request { return r.request(http.MethodPost, &spy{Reader: strings.NewReader("pay")}) },
		"own GetBody": func(r *rig) *http.Request {
			req := r.post()
			req.Body = &spy{Reader: req.Body}
			return req
		},
		"wrapped base": func(r *rig) *http.Request {
			r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
				return r.base.RoundTrip(req.Clone(req.Context()))
			}))
			return r.post()
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, reset := range []framed{protocolError, hintsThenProtocolError} {
				r, _ := overFrames(t, framedOK, reset, framedOK)
				r.expect(r.get(), 200, "")
				err := r.do(write(r)).err
				r.settled(2, breaker.Open)
				testkit.IsNot(t, err, pipeline.ErrRejected, retry.ErrExhausted)
				if err == nil || !strings.Contains(err.Error(), "may have run") {
					t.Fatalf("got %v, want an error that says that the write may have run", err)
				}
			}
		})
	}
}

func TestAnIdempotentRequestWhoseStreamIsResetIsResent(t *testing.T) {
	r, bodies := overFrames(t, protocolError, framedOK)
	r.expect(r.request(http.MethodPut, strings.NewReader("data")), 200, "")
	testkit.Equal(t, "bodies", bodies.Words(), "data data")
}

func TestAWriteThatTheServerDeclinedToRunIsResent(t *testing.T) {
	for name, decline := range map[string]framed{"refused stream": refusedStream, "GOAWAY": goAway} {
		t.Run(name, func(t *testing.T) {
			r, bodies := overFrames(t, decline, framedOK)
			r.expect(r.post(), 200, "")
			testkit.Equal(t, "bodies", bodies.Words(), "pay pay")
			testkit.Equal(t, "attempts", r.attempts(), 1)

			r, _ = overFrames(t, decline, decline, framedOK)
			r.expect(r.post(), 200, "")
			testkit.Equal(t, "attempts, as a pipeline with no retry needs", r.attempts(), 1)
			r.settled(3, breaker.Closed)

			r, _ = overFrames(t, decline)
			r.use(timeout.Attempt(100 * time.Millisecond))
			testkit.Is(t, r.do(r.post()).err, timeout.ErrExceeded)

			r, _ = overFrames(t, decline, protocolError, framedOK)
			r.do(r.post())
			r.settled(2, breaker.Open)
		})
	}
}

func TestABaseMayAnswerAChallengeToAWrite(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(answer(401, ""), func(w http.ResponseWriter, req *http.Request) { _, _ = io.Copy(w, req.Body) })
		r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
			challenge, err := r.base.RoundTrip(req)
			testkit.Is(t, err)
			_ = challenge.Body.Close()
			req = req.Clone(req.Context())
			req.Body, _ = req.GetBody()
			return r.base.RoundTrip(req)
		}))
		r.expect(r.post(), 200, "pay")
	})
}

func TestAWriteWithAnEmptyKeyIsSentOnceOnAUsedConnection(t *testing.T) {
	onLoopback(t, func(t *testing.T, r *rig) {
		var keys atomic.Int32
		r.script(ok, func(w http.ResponseWriter, req *http.Request) {
			keys.Add(int32(len(req.Header["Idempotency-Key"])))
			hangUp(w, req)
		})
		r.expect(r.get(), 200, "ok")
		req := r.post()
		req.Header.Set("Idempotency-Key", "")
		r.do(req)
		r.settled(2, breaker.Open)
		testkit.Equal(t, "keys at the server", keys.Load(), 1)
		testkit.Equal(t, "the caller's keys", len(req.Header["Idempotency-Key"]), 1)
	})
}

// xNetMinorVersion differs between the workspace and the module's own go.mod.
func xNetMinorVersion(t *testing.T) (minor int) {
	t.Helper()
	entry := reflect.ValueOf(h2.NewFramer).Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	_, version, _ := strings.Cut(file, "x/net@")
	_, err := fmt.Sscanf(version, "v0.%d.", &minor)
	testkit.Is(t, err)
	return minor
}

//nolint:staticcheck // the client of x/net is deprecated, and still in use
func TestAWriteOverXNetIsResentOnlyIfDeclined(t *testing.T) {
	for name, body := range map[string]func() io.Reader{
		"no body": func() io.Reader { return nil },
		"a body":  func() io.Reader { return strings.NewReader("pay") },
	} {
		t.Run(name, func(t *testing.T) {
			over := func(script ...framed) *rig {
				r, _ := overFrames(t, script...)
				base := &h2.Transport{TLSClientConfig: r.base.TLSClientConfig}
				r.through(roundTripper(func(req *http.Request) (*http.Response, error) { return base.RoundTrip(req.Clone(req.Context())) }))
				return r
			}
			for _, decline := range []framed{goAway, refusedStream} {
				r := over(decline, framedOK)
				if xNetMinorVersion(t) < 60 { // it replays what may have run too, so nothing is proved
					r.do(r.request(http.MethodPost, body()))
					r.settled(1, breaker.Open)
					continue
				}
				r.expect(r.request(http.MethodPost, body()), 200, "")
				r.settled(2, breaker.Closed)
			}
			r := over(protocolError, framedOK)
			r.do(r.request(http.MethodPost, body()))
			r.settled(1, breaker.Open)
		})
	}
}

// A resetConn has been reset by its peer, which only a write finds out.
type resetConn struct {
	net.Conn
	reset *atomic.Bool
}

func (c resetConn) Write(p []byte) (int, error) {
	if c.reset.Swap(false) {
		return 0, &net.OpError{Op: "write", Err: syscall.ECONNRESET}
	}
	return c.Conn.Write(p)
}

func TestAWriteSurvivesTheResetOfAnIdleTLSConnection(t *testing.T) {
	server := httptest.NewTLSServer(ok)
	defer server.Close()
	r, reset := &rig{t: t, url: server.URL}, new(atomic.Bool)
	r.base, _ = server.Client().Transport.(*http.Transport)
	r.base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return resetConn{conn, reset}, err
	}
	r.use(timeout.Attempt(time.Minute))
	for range 3 {
		r.expect(r.post(), 200, "ok")
		reset.Store(true)
	}
	testkit.Equal(t, "attempts", r.attempts(), 3)
}

func TestAWriteIsResentIfItsConnectionClosedBeforeItWasTaken(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		conns := make(chan net.Conn, 2)
		r.server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
			conns <- conn
			return ctx
		}
		r.handler = ok
		r.expect(r.get(), 200, "ok")
		closing := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
			if got.Reused {
				_ = (<-conns).Close()
				synctest.Wait()
			}
		}})
		r.expect(r.post().WithContext(closing), 200, "ok")
		r.settled(2, breaker.Closed)
	})
}
