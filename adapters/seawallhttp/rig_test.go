package seawallhttp_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	http1 = "HTTP1"
	http2 = "HTTP2"
)

// A rig is net/http's own client and server, with a pipeline between them.
// Unless a test says otherwise it has one slot, a circuit that one failed call
// opens, three attempts 100 ms and 200 ms apart, and a timeout of a second.
type rig struct {
	t        *testing.T
	protocol string
	url      string
	base     *http.Transport
	server   *http.Server // if in memory
	client   *http.Client
	handler  http.HandlerFunc

	pipeline *pipeline.Pipeline
	events   *pipelinetest.Recorder

	hits, connections atomic.Int32
	// refusals is how many more dials fail.
	refusals atomic.Int32
}

// inMemory runs test in virtual time, once for each protocol.
func inMemory(t *testing.T, test func(*testing.T, *rig)) {
	for _, protocol := range []string{http1, http2} {
		t.Run(protocol, func(t *testing.T) { inMemoryOver(t, protocol, test) })
	}
}

func inMemoryOver(t *testing.T, protocol string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, protocol: protocol, url: "http://dep.test"}
		protocols := new(http.Protocols)
		protocols.SetHTTP1(protocol == http1)
		protocols.SetUnencryptedHTTP2(protocol == http2)
		listener := &pipeListener{make(chan net.Conn), make(chan struct{})}
		server := &http.Server{Handler: r, Protocols: protocols, ErrorLog: log.New(io.Discard, "", 0)}
		r.server = server
		go server.Serve(listener) //nolint:errcheck // it ends with ErrServerClosed
		r.base = &http.Transport{Protocols: protocols, DialContext: func(context.Context, string, string) (net.Conn, error) {
			if r.refusals.Add(-1) >= 0 {
				return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
			}
			r.connections.Add(1)
			return listener.dial()
		}}
		r.use()
		t.Cleanup(func() {
			_ = server.Close()
			r.base.CloseIdleConnections()
			time.Sleep(24 * time.Hour) // for handlers that are asleep
		})
		test(t, r)
	})
}

// onLoopback runs test over sockets and TLS, once for each protocol.
func onLoopback(t *testing.T, test func(*testing.T, *rig)) {
	for _, protocol := range []string{http1, http2} {
		t.Run(protocol, func(t *testing.T) {
			r := &rig{t: t, protocol: protocol}
			server := httptest.NewUnstartedServer(r)
			server.EnableHTTP2 = protocol == http2
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			server.Config.ConnState = func(_ net.Conn, s http.ConnState) {
				if s == http.StateNew {
					r.connections.Add(1)
				}
			}
			server.StartTLS()
			t.Cleanup(server.Close)
			r.url = server.URL
			r.base, _ = server.Client().Transport.(*http.Transport)
			r.use(timeout.Attempt(time.Minute))
			test(t, r)
		})
	}
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if (req.ProtoMajor == 2) != (r.protocol == http2) {
		r.t.Errorf("the server spoke %s, want %s", req.Proto, r.protocol)
	}
	r.hits.Add(1)
	r.handler(w, req)
}

// use starts afresh, with policies in place of the usual ones of their kinds.
func (r *rig) use(policies ...pipeline.Policy) {
	r.events = new(pipelinetest.Recorder)
	r.pipeline = testkit.Build(r.t, usual().Replace(policies...).Observe(r.events))
	r.hits.Store(0)
	r.through(r.base)
}

func usual() *pipeline.Builder {
	return pipeline.New("dep").Use(
		bulkhead.New(bulkhead.Config{MaxConcurrent: 1}),
		breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour}),
		retry.New(retry.Config{NoJitter: true}),
		timeout.Attempt(time.Second),
	)
}

func (r *rig) through(base http.RoundTripper, opts ...seawallhttp.Option) {
	r.client = &http.Client{Transport: seawallhttp.NewTransport(r.pipeline, base, opts...)}
}

// script answers each request with the next handler, and stays with the last.
func (r *rig) script(handlers ...http.HandlerFunc) {
	var served atomic.Int32
	r.handler = func(w http.ResponseWriter, req *http.Request) {
		handlers[min(int(served.Add(1)), len(handlers))-1](w, req)
	}
}

func (r *rig) request(method string, body io.Reader) *http.Request {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url, body)
	testkit.Is(r.t, err)
	return req
}

func (r *rig) get() *http.Request  { return r.request(http.MethodGet, nil) }
func (r *rig) post() *http.Request { return r.request(http.MethodPost, strings.NewReader("pay")) }

// open returns a response whose body is closed when the test ends.
func (r *rig) open(req *http.Request) opened {
	r.t.Helper()
	resp, err := r.client.Do(req)
	testkit.Is(r.t, err)
	r.t.Cleanup(func() { _ = resp.Body.Close() })
	return opened{resp}
}

type opened struct{ *http.Response }

// A reply is all that came of a request.
type reply struct {
	status int
	header http.Header
	body   string
	err    error
	took   time.Duration
}

func (r *rig) do(req *http.Request) reply {
	start := time.Now()
	resp, err := r.client.Do(req)
	if err != nil {
		return reply{err: err, took: time.Since(start)}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(body), err, time.Since(start)}
}

func (r *rig) expect(req *http.Request, status int, body string) reply {
	r.t.Helper()
	got := r.do(req)
	testkit.Is(r.t, got.err)
	testkit.Equal(r.t, "status", got.status, status)
	if got.body != body {
		r.t.Fatalf("got a body of %d bytes, %.40q; want %d, %.40q", len(got.body), got.body, len(body), body)
	}
	return got
}

func (r *rig) breaker() *breaker.Breaker {
	b, _ := pipeline.Find[*breaker.Breaker](r.pipeline)
	return b
}

func (r *rig) slotsInUse() int64 {
	b, _ := pipeline.Find[*bulkhead.Bulkhead](r.pipeline)
	return testkit.Level(r.t, b, "active")
}

// settled checks where things stand once a request is over.
func (r *rig) settled(hits int32, state breaker.State) {
	r.t.Helper()
	testkit.Equal(r.t, "requests at the server", r.hits.Load(), hits)
	testkit.Equal(r.t, "circuit", r.breaker().State(), state)
	testkit.Equal(r.t, "slots in use", r.slotsInUse(), 0)
}

func (r *rig) attempts() int { return len(r.events.Events(pipeline.AttemptEnded)) }

// answer takes the whole request, and replies. headers are names and values.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

var ok = answer(http.StatusOK, "ok")

func hang(_ http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	<-req.Context().Done()
}

func hangUp(_ http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	panic(http.ErrAbortHandler)
}

// then sends what first has written, and goes on with next.
func then(first, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		first(w, req)
		flush(w)
		next(w, req)
	}
}

// trickle writes n dots, each after a gap.
func trickle(n int, gap time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		for i := 0; i < n && req.Context().Err() == nil; i++ {
			time.Sleep(gap)
			_, _ = io.WriteString(w, ".")
			flush(w)
		}
	}
}

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// A spy is a body that tells what was done with it.
type spy struct {
	io.Reader
	reads, closes atomic.Int32
}

func (s *spy) Read(p []byte) (int, error) {
	s.reads.Add(1)
	return s.Reader.Read(p)
}

func (s *spy) Close() error {
	s.closes.Add(1)
	return nil
}

// countOpenBodies puts a base in the rig that counts responses not yet closed.
func (r *rig) countOpenBodies() *atomic.Int32 {
	open := new(atomic.Int32)
	r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
		resp, err := r.base.RoundTrip(req)
		if err == nil {
			open.Add(1)
			resp.Body = counted{resp.Body, open}
		}
		return resp, err
	}))
	return open
}

type counted struct {
	io.ReadCloser
	open *atomic.Int32
}

func (c counted) Close() error {
	c.open.Add(-1)
	return c.ReadCloser.Close()
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) dial() (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
