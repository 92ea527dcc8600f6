package parity_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/e2e/internal/cutproxy"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

var httpSeeds = flag.Uint64("http.seeds", 1, "how many plans of cuts to try for each kind of HTTP request")

const (
	httpSize = 6000 // of each body: more than one buffer, and one TLS record
	httpCuts = 24   // in a plan
)

var httpPayload = bytes.Repeat([]byte("x"), httpSize)

// An httpKind is a kind of request, and of the base that it goes through.
type httpKind struct {
	name, method, header string
	body                 func() io.Reader
	write, wrappedBase   bool
}

func httpNoBody() io.Reader   { return nil }
func httpInMemory() io.Reader { return bytes.NewReader(httpPayload) }
func httpOneShot() io.Reader  { return struct{ io.Reader }{httpInMemory()} }

var httpKinds = []httpKind{
	{name: "GET", method: "GET", body: httpNoBody},
	{name: "PUT", method: "PUT", body: httpInMemory},
	{name: "keyed POST", method: "POST", header: "Idempotency-Key", body: httpInMemory},
	{name: "conditional PUT", method: "PUT", header: "If-None-Match", body: httpInMemory, write: true},
	{name: "POST", method: "POST", body: httpInMemory, write: true},
	{name: "empty POST", method: "POST", body: httpNoBody, write: true},
	{name: "streamed POST", method: "POST", body: httpOneShot, write: true},
	{name: "POST over a wrapper", method: "POST", body: httpInMemory, write: true, wrappedBase: true},
}

// An httpScene is a client and a server of its own, which counts each call's runs.
type httpScene struct {
	t      *testing.T
	kind   httpKind
	url    string
	server *httptest.Server
	base   *http.Transport
	client *http.Client
	runs   []atomic.Int32
	failed []error
}

func newHTTPScene(t *testing.T, protocol string, kind httpKind, guarded bool, calls int, before http.HandlerFunc) *httpScene {
	s := &httpScene{t: t, kind: kind, runs: make([]atomic.Int32, calls), failed: make([]error, calls)}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if (r.ProtoMajor == 2) != (protocol == "HTTP2") {
			t.Errorf("the server spoke %s", r.Proto)
		}
		if call, err := strconv.Atoi(r.URL.RawQuery); err == nil {
			s.runs[call].Add(1)
			before(w, r)
			_, _ = io.Copy(io.Discard, r.Body)
			_, _ = w.Write(httpPayload)
		}
	}))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.server.EnableHTTP2 = protocol == "HTTP2"
	if protocol == "HTTP1" {
		s.server.Start()
	} else {
		s.server.StartTLS()
	}
	t.Cleanup(s.server.Close)
	s.url = s.server.URL
	s.base, _ = s.server.Client().Transport.(*http.Transport)
	s.client = &http.Client{Transport: s.base}
	if kind.wrappedBase {
		s.client.Transport = struct{ http.RoundTripper }{s.base}
	}
	if guarded {
		s.client.Transport = seawallhttp.NewTransport(testkit.Build(t, policies.Standard("dep")), s.client.Transport)
	}
	return s
}

// call makes call number i, and notes its error.
func (s *httpScene) call(i int) {
	req, _ := http.NewRequest(s.kind.method, s.url+"?"+strconv.Itoa(i), s.kind.body())
	if s.kind.header != "" {
		req.Header.Set(s.kind.header, "*")
	}
	resp, err := s.client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		var body []byte
		if body, err = io.ReadAll(resp.Body); err == nil && !bytes.Equal(body, httpPayload) {
			s.t.Errorf("call %d: %s with a body of %d bytes, and no error", i, resp.Status, len(body))
		}
	}
	s.failed[i] = err
}

func (s *httpScene) failures() (n int32) {
	for _, err := range s.failed {
		if err != nil {
			n++
		}
	}
	return n
}

// httpUnderCuts makes a call for each cut, on a connection that has been used.
func httpUnderCuts(t *testing.T, protocol string, kind httpKind, guarded bool, cuts []cutproxy.Cut) *httpScene {
	s := newHTTPScene(t, protocol, kind, guarded, len(cuts), func(http.ResponseWriter, *http.Request) {})
	proxy, conns := cutproxy.Start(t, s.server.Listener.Addr().String()), new(httpConns)
	s.base.DialContext = conns.dial
	s.url = s.url[:len(s.url)-len(s.server.Listener.Addr().String())] + proxy.Addr()
	for i, cut := range cuts {
		proxy.Arm(cutproxy.Cut{Stage: cutproxy.Idle})
		testkit.Eventually(t, "the last call's connections to close", func() bool { return conns.open.Load() == 0 })
		for range 2 { // the second leaves nothing of the handshake in flight
			resp, err := s.client.Get(s.url)
			testkit.Is(t, err)
			_ = resp.Body.Close()
		}

		unaware := cut.Stage == cutproxy.Idle && i/len(cutproxy.Stages)%2 == 0
		conns.unaware.Store(unaware)
		proxy.Arm(cut)
		if cut.Stage == cutproxy.Idle || cut.Stage == cutproxy.Connecting {
			testkit.Eventually(t, "the cut to arrive", func() bool {
				return conns.healthy.Load() == 0 && (unaware || conns.open.Load() == 0)
			})
		}
		conns.unaware.Store(false)
		s.call(i)
	}
	s.server.Close() // which waits for handlers
	return s
}

func TestHTTPUnderCutsIsNeverWorseThanABareClient(t *testing.T) {
	for _, protocol := range []string{"HTTP1", "TLS", "HTTP2"} {
		t.Run(protocol, func(t *testing.T) {
			var bareFailed, guardedFailed atomic.Int32
			for seed := range *httpSeeds {
				var kinds sync.WaitGroup // all at once, since they mostly wait to retry
				for k, kind := range httpKinds {
					kinds.Go(func() {
						t.Run(fmt.Sprintf("%s, seed %d", kind.name, seed), func(t *testing.T) {
							cuts := cutproxy.Plan(seed<<8|uint64(k), httpCuts, httpSize)
							bare, guarded := httpUnderCuts(t, protocol, kind, false, cuts), httpUnderCuts(t, protocol, kind, true, cuts)
							httpCompare(t, cuts, bare, guarded)
							bareFailed.Add(bare.failures())
							guardedFailed.Add(guarded.failures())
						})
					})
				}
				kinds.Wait()
			}
			t.Logf("of %d calls, %d failed bare and %d under Standard", int(*httpSeeds)*len(httpKinds)*httpCuts, bareFailed.Load(), guardedFailed.Load())
		})
	}
}

func httpCompare(t *testing.T, cuts []cutproxy.Cut, bare, guarded *httpScene) {
	if bare.failures() == 0 {
		t.Error("the cuts did no harm")
	}
	for i, cut := range cuts {
		// Once is no repeat: a write that never left may be saved.
		if got, most := guarded.runs[i].Load(), max(bare.runs[i].Load(), 1); guarded.kind.write && got > most {
			t.Errorf("%+v: the write ran %d times, want at most %d", cut, got, most)
		}
		if err := guarded.failed[i]; err != nil && bare.failed[i] == nil {
			t.Errorf("%+v: it succeeds bare, and failed with %v", cut, err)
		}
	}
}

// A GOAWAY that crosses a write looks, in some cases, like a reset that comes
// when the work is done. Those writes fail, and the test logs how many.
func TestHTTP2WritesThroughRoutineGoAways(t *testing.T) {
	const callers, each, perConnection = 4, 100, 100
	for _, kind := range httpKinds {
		if kind.method != http.MethodPost || !kind.write {
			continue
		}
		t.Run(kind.name, func(t *testing.T) {
			run := func(guarded bool) *httpScene {
				var served, next atomic.Int32
				calls := callers * each * int(*httpSeeds)
				s := newHTTPScene(t, "HTTP2", kind, guarded, calls, func(w http.ResponseWriter, _ *http.Request) {
					if served.Add(1)%perConnection == 0 {
						w.Header().Set("Connection", "close") // which the server sends as GOAWAY
					}
				})
				var running sync.WaitGroup
				for range callers {
					running.Go(func() {
						for range calls / callers {
							s.call(int(next.Add(1)) - 1)
						}
					})
				}
				running.Wait()
				s.server.Close()
				return s
			}
			bare, guarded := run(false), run(true)
			t.Logf("of %d writes, %d failed bare and %d under Standard", len(bare.runs), bare.failures(), guarded.failures())
			for i, err := range guarded.failed {
				if runs := guarded.runs[i].Load(); runs > 1 || err != nil && kind.name == "POST" {
					t.Errorf("write %d ran %d times, and got error %v", i, runs, err)
				}
			}
		})
	}
}
