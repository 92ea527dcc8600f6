//go:build llm

package llm_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	standInURL = "http://model.test"
	fakeKey    = "fake"
)

// A vendor is an SDK, and what its API sends.
type vendor struct {
	answer, event string
	// status returns that of the SDK's own error, or zero for any other.
	status func(error) int
	// connect follows the recipe, or with no pipeline gives the bare SDK. If
	// retries is not zero, the SDK makes that many of its own.
	connect func(p *pipeline.Pipeline, retries int) model
}

type model struct {
	ask         func(context.Context) (string, error)
	stream      func(context.Context) (events int, err error)
	createBatch func(context.Context) error
}

// eachVendor runs test in virtual time.
func eachVendor(t *testing.T, test func(*testing.T, vendor)) {
	for name, v := range map[string]vendor{"OpenAI": openAI, "Anthropic": anthropicAPI} {
		testkit.Virtually(t, name, func(t *testing.T) { test(t, v) })
	}
}

type stream interface {
	Next() bool
	Err() error
	Close() error
}

func count(s stream) (events int, err error) {
	defer s.Close()
	for s.Next() {
		events++
	}
	return events, s.Err()
}

// serve starts a stand-in in memory, and returns its count of requests. Until the
// test ends the default transport, which bare SDKs copy, leads only there.
func serve(t *testing.T, handler http.HandlerFunc) *atomic.Int32 {
	requests, listener := new(atomic.Int32), bufconn.Listen(1<<16)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, req.Body)
		handler(w, req)
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with ErrServerClosed
	before := http.DefaultTransport
	http.DefaultTransport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return listener.DialContext(ctx)
	}}
	t.Cleanup(func() {
		http.DefaultTransport = before
		_ = server.Close()
		time.Sleep(time.Hour) // for handlers that are asleep
	})
	return requests
}

func (v vendor) answerAfter(d time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(d)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, v.answer)
	}
}

// failFor answers with status for d from now, and then well.
func (v vendor) failFor(d time.Duration, status int, headers ...string) http.HandlerFunc {
	back := time.Now().Add(d)
	return func(w http.ResponseWriter, req *http.Request) {
		if !time.Now().Before(back) {
			v.answerAfter(time.Second)(w, req)
			return
		}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"type":"error","error":{"type":"api_error","message":"no"}}`)
	}
}

// events sends n of them, gap apart, and then stalls if it is to.
func (v vendor) events(n int, gap time.Duration, stall bool) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for range n {
			time.Sleep(gap)
			_, _ = io.WriteString(w, v.event+"\n\n")
			_ = http.NewResponseController(w).Flush()
		}
		if stall {
			hang(w, req)
		}
	}
}

func hang(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }
