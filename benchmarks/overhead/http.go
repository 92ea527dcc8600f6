package overhead

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/failsafe-go/failsafe-go"
	fsbulkhead "github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	fstimeout "github.com/failsafe-go/failsafe-go/timeout"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

// An httpStack puts a contender's policies in front of a base transport.
type httpStack func(tb testing.TB, base http.RoundTripper) http.RoundTripper

var httpStacks = []struct {
	name  string
	stack httpStack
}{
	{Seawall, func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
		return seawallhttp.NewTransport(testkit.Build(tb, fourPolicies()), base)
	}},
	{Bare, func(_ testing.TB, base http.RoundTripper) http.RoundTripper { return base }},
	{WithTimeout, func(_ testing.TB, base http.RoundTripper) http.RoundTripper { return timedTransport{base} }},
	{Failsafe, func(_ testing.TB, base http.RoundTripper) http.RoundTripper {
		return failsafehttp.NewRoundTripperWithExecutor(base, failsafeFour[*http.Response]())
	}},
	// It has only retry, of the four policies.
	{Retryable, func(_ testing.TB, base http.RoundTripper) http.RoundTripper {
		return &retryablehttp.RoundTripper{Client: retryableClient(base)}
	}},
}

func retryableClient(base http.RoundTripper) *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.HTTPClient, client.RetryMax, client.Logger = &http.Client{Transport: base}, attempts-1, nil
	return client
}

func init() {
	add(
		httpRow("HTTP over loopback", "100-byte body", httpDownload(100)),
		httpRow("HTTP over loopback", "10 MB body", httpDownload(10e6)),
		httpRow("HTTP over loopback", "10 MB body, chunked", httpChunked(10e6)),
		httpRow("HTTP over loopback", "100-byte POST", httpPost(100)),
		httpRow("HTTP over a no-op base", "100-byte body", httpNoOp(100)),
		httpRow("HTTP upload", "1 MB", httpUpload(1e6)),
		httpRow("HTTP upload", "50 MB", httpUpload(50e6)),
		httpMiddlewareRow("bulkhead and timeout", 0),
		httpMiddlewareRow("the same, and a 1 kB upload", 1000),
	)
}

func httpMiddlewareRow(name string, upload int64) Row {
	return Row{"HTTP middleware", name, []Contender{
		{Seawall, func(tb testing.TB) Op {
			p := testkit.Build(tb, fourPolicies().Use(timeout.Total(attemptTimeout)))
			return httpServeOp(seawallhttp.Middleware(p), upload)
		}},
		{Failsafe, func(testing.TB) Op {
			//nolint:bodyclose // only a type argument
			e := failsafe.With[*http.Response](fstimeout.New[*http.Response](attemptTimeout), fsbulkhead.New[*http.Response](slots))
			return httpServeOp(func(next http.Handler) http.Handler { return failsafehttp.NewHandlerWithExecutor(next, e) }, upload)
		}},
	}}
}

func httpRow(group, name string, job func(testing.TB, httpStack) Op) Row {
	row := Row{Group: group, Name: name}
	for _, s := range httpStacks {
		row.Contenders = append(row.Contenders, Contender{s.name, func(tb testing.TB) Op { return job(tb, s.stack) }})
	}
	return row
}

func httpDownload(size int64) func(testing.TB, httpStack) Op {
	return func(tb testing.TB, stack httpStack) Op {
		body, length := make([]byte, size), strconv.FormatInt(size, 10)
		send := httpLoopback(tb, stack, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", length)
			_, _ = w.Write(body)
		})
		return func(ctx context.Context) error { return send(ctx, http.MethodGet, nil, size) }
	}
}

func httpChunked(size int64) func(testing.TB, httpStack) Op {
	return func(tb testing.TB, stack httpStack) Op {
		body := make([]byte, size)
		send := httpLoopback(tb, stack, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
		return func(ctx context.Context) error { return send(ctx, http.MethodGet, nil, size) }
	}
}

func httpPost(size int64) func(testing.TB, httpStack) Op {
	return func(tb testing.TB, stack httpStack) Op {
		body, send := make([]byte, size), httpLoopback(tb, stack, httpExpect(size))
		return func(ctx context.Context) error { return send(ctx, http.MethodPost, bytes.NewReader(body), 0) }
	}
}

// httpUpload sends a body that can be read only once, as from a pipe or a
// client. The bytes allocated show who keeps it in memory.
func httpUpload(size int64) func(testing.TB, httpStack) Op {
	return func(tb testing.TB, stack httpStack) Op {
		send := httpLoopback(tb, stack, httpExpect(size))
		return func(ctx context.Context) error { return send(ctx, http.MethodPost, io.LimitReader(zeroes{}, size), 0) }
	}
}

type zeroes struct{}

func (zeroes) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func httpExpect(size int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n, err := io.Copy(io.Discard, r.Body); err != nil || n != size {
			w.WriteHeader(http.StatusBadRequest)
		}
	}
}

// httpLoopback starts a server, and returns a way to send it a request whose
// response has want bytes.
func httpLoopback(tb testing.TB, stack httpStack, handler http.HandlerFunc) func(ctx context.Context, method string, body io.Reader, want int64) error {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	base := &http.Transport{MaxIdleConnsPerHost: slots}
	tb.Cleanup(base.CloseIdleConnections)
	client := &http.Client{Transport: stack(tb, base)}
	return func(ctx context.Context, method string, body io.Reader, want int64) error {
		req, err := http.NewRequestWithContext(ctx, method, server.URL, body)
		if err != nil {
			return err
		}
		return httpFetch(client.Do, req, want)
	}
}

func httpFetch(do func(*http.Request) (*http.Response, error), req *http.Request, want int64) error {
	resp, err := do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	n, err := io.Copy(io.Discard, resp.Body)
	if err == nil && (resp.StatusCode != http.StatusOK || n != want) {
		return fmt.Errorf("got status %d and %d bytes, want 200 and %d", resp.StatusCode, n, want)
	}
	return err
}

// httpNoOp leaves out the network and http.Client, to time the transport alone.
func httpNoOp(size int64) func(testing.TB, httpStack) Op {
	return func(tb testing.TB, stack httpStack) Op {
		return httpGetOp(tb, stack(tb, cannedTransport(make([]byte, size))), cannedURL, size)
	}
}

func httpGetOp(tb testing.TB, transport http.RoundTripper, url string, want int64) Op {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	testkit.Is(tb, err)
	return func(ctx context.Context) error { return httpFetch(transport.RoundTrip, req.WithContext(ctx), want) }
}

// A timedTransport is the least that a timeout can be: a deadline that lasts
// until the body is closed.
type timedTransport struct{ base http.RoundTripper }

func (t timedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), attemptTimeout)
	resp, err := t.base.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Body = cancellingBody{resp.Body, cancel}
	return resp, nil
}

type cancellingBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancellingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// cannedURL is never dialled.
const cannedURL = "http://bench.test/orders/7"

// A cannedTransport answers every request with itself, at once.
type cannedTransport []byte

func (body cannedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, Request: req,
		ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}

func httpServeOp(middleware func(http.Handler) http.Handler, upload int64) Op {
	handler := middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if upload > 0 {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	template := httptest.NewRequest(http.MethodGet, "/", nil)
	return func(ctx context.Context) error {
		req := template.WithContext(ctx)
		if upload > 0 {
			req.Method, req.ContentLength, req.Body = http.MethodPost, upload, io.NopCloser(io.LimitReader(zeroes{}, upload))
		}
		var w statusWriter
		if handler.ServeHTTP(&w, req); w != http.StatusNoContent {
			return fmt.Errorf("got status %d", w)
		}
		return nil
	}
}

// A statusWriter keeps a response's status, and drops the rest.
type statusWriter int

func (w *statusWriter) Header() http.Header         { return http.Header{} }
func (w *statusWriter) Write(p []byte) (int, error) { return len(p), nil }
func (w *statusWriter) WriteHeader(status int)      { *w = statusWriter(status) }
