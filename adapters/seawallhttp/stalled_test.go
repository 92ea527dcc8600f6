package seawallhttp_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

func TestAStalledUploadLosesItsSlotAtTheTotalTimeout(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"reads":   func(_ http.ResponseWriter, req *http.Request) { _, _ = io.ReadAll(req.Body) },
		"answers": answer(400, "bad upload"),
		"closes":  func(_ http.ResponseWriter, req *http.Request) { _ = req.Body.Close() },
		"flushes": func(w http.ResponseWriter, _ *http.Request) { flush(w) },
		"writes":  func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 10_000)) },
		"copies": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.CopyN(w, bytes.NewReader(make([]byte, 10_000)), 10_000)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, r *rig) {
				r.use(timeout.Total(time.Second))
				r.guard(handler)
				body, stalled := io.Pipe()
				defer stalled.Close()
				result := r.inBackground(r.request(http.MethodPost, io.MultiReader(strings.NewReader("abc"), body)))
				time.Sleep(time.Second)
				synctest.Wait()
				testkit.Equal(t, "requests at the server", r.hits.Load(), 1)
				testkit.Equal(t, "slots in use", r.slotsInUse(), 0)
				_ = stalled.Close()
				testkit.Is(t, (<-result).err)
			})
		})
	}
}

func TestAStalledUploadIsAnsweredBehindAWriterThatHidesTheConnection(t *testing.T) {
	r := &rig{t: t, protocol: http1}
	r.use(timeout.Total(50 * time.Millisecond))
	readErr := make(chan error, 1)
	r.guard(func(_ http.ResponseWriter, req *http.Request) {
		_, err := io.ReadAll(req.Body)
		readErr <- err
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.handler(struct{ http.ResponseWriter }{w}, req)
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	testkit.Is(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\nabc")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.Is(t, err)
	defer resp.Body.Close()
	testkit.Equal(t, "status", resp.StatusCode, 504)
	testkit.Is(t, <-readErr, timeout.ErrExceeded)
	testkit.Equal(t, "slots in use", r.slotsInUse(), 0)
}

func TestAWholeUploadAndALateAnswerLeaveTheConnectionFit(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(time.Second))
		r.guard(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(io.MultiReader(io.LimitReader(iotest.OneByteReader(req.Body), 5000), req.Body))
			time.Sleep(time.Minute)
			_, _ = w.Write(body)
		})
		payload := strings.Repeat("0123456789", 30_000)
		for range 2 {
			r.expect(r.request(http.MethodPost, strings.NewReader(payload)), 200, payload)
		}
		testkit.Equal(t, "connections", r.connections.Load(), 1)
	})
}

func TestAClientThatStopsReadingLosesItsSlot(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(2 * time.Second))
		r.guard(answer(200, strings.Repeat("x", 8<<20)))
		resp := r.open(r.get())
		time.Sleep(2 * time.Second)
		synctest.Wait()
		testkit.Equal(t, "slots in use", r.slotsInUse(), 0)
		_, err := io.ReadAll(resp.Body)
		testkit.Equal(t, "the body is seen to be cut", err != nil, true)
	})
}

func TestASlowReaderGetsAllOfALateAnswer(t *testing.T) {
	const size = 8 << 20
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(2 * time.Second))
		r.guard(answer(200, strings.Repeat("x", size)))
		testkit.Equal(t, "bytes", readSlowly(t, r.open(r.get()).Body, 128<<10, time.Second), size)
	})
}

func TestAnExemptRequestIsAnsweredByAFullServer(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.guard(after(time.Minute, ok), seawallhttp.WithExempt(func(req *http.Request) bool { return req.URL.Path == "/healthz" }))
		first := r.inBackground(r.get())
		r.expect(r.get(), 503, unavailable)
		r.url += "/healthz"
		r.expect(r.get(), 200, "ok")
		<-first
	})
}

func TestAMuxsPatternReachesHandlersFurtherOut(t *testing.T) {
	mux := http.NewServeMux()
	guarded := seawallhttp.Middleware(testkit.Build(t, usual()))(mux)
	served, shed := httptest.NewRequest(http.MethodGet, "/orders/1", nil), httptest.NewRequest(http.MethodGet, "/orders/2", nil)
	mux.HandleFunc("GET /orders/{id}", func(http.ResponseWriter, *http.Request) { guarded.ServeHTTP(httptest.NewRecorder(), shed) })
	guarded.ServeHTTP(httptest.NewRecorder(), served)
	testkit.Equal(t, "served", served.Pattern, "GET /orders/{id}")
	testkit.Equal(t, "shed", shed.Pattern, "GET /orders/{id}")
}
