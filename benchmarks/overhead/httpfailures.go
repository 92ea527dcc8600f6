package overhead

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

//nolint:bodyclose // only type arguments
func init() {
	const group = "HTTP failures"
	add(Row{group, "a refusal by the circuit", []Contender{
		{Seawall, func(tb testing.TB) Op {
			return failing(tb, httpGetOp(tb, seawallhttp.NewTransport(openSeawall(tb), cannedTransport{}), cannedURL, 0), breaker.ErrOpen)
		}},
		{Failsafe, func(tb testing.TB) Op {
			transport := failsafehttp.NewRoundTripperWithExecutor(cannedTransport{}, openFailsafe[*http.Response]())
			return failing(tb, httpGetOp(tb, transport, cannedURL, 0), circuitbreaker.ErrOpen)
		}},
	}})

	retrying := func(name string, job func(testing.TB, httpStack) Op) Row {
		with := func(stack httpStack) func(testing.TB) Op { return func(tb testing.TB) Op { return job(tb, stack) } }
		return Row{group, name, []Contender{
			{Seawall, with(func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
				return seawallhttp.NewTransport(tirelessSeawall(tb), base)
			})},
			{Bare, with(func(_ testing.TB, base http.RoundTripper) http.RoundTripper { return loopingTransport{base} })},
			{Failsafe, with(func(_ testing.TB, base http.RoundTripper) http.RoundTripper {
				return failsafehttp.NewRoundTripperWithExecutor(base, tirelessFailsafeWith(failsafehttp.NewRetryPolicyBuilder()))
			})},
			{Retryable, with(func(_ testing.TB, base http.RoundTripper) http.RoundTripper {
				client := retryableClient(base)
				client.RetryWaitMin, client.RetryWaitMax = 0, 0
				return &retryablehttp.RoundTripper{Client: client}
			})},
		}}
	}
	add(retrying("a 503 over loopback, retried", httpRetried503), retrying("a refused dial, three times", httpRefusedDial))
}

// httpRetried503 is for one goroutine: the server fails every other request.
func httpRetried503(tb testing.TB, stack httpStack) Op {
	var requests atomic.Int64
	send := httpLoopback(tb, stack, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return func(ctx context.Context) error { return send(ctx, http.MethodGet, nil, 0) }
}

func httpRefusedDial(tb testing.TB, stack httpStack) Op {
	return failing(tb, httpGetOp(tb, stack(tb, new(http.Transport)), "http://"+refusingAddr(tb), 0), syscall.ECONNREFUSED)
}

// refusingAddr returns an address at which nothing listens. It is one end of a
// connection, so that no other program can take the port meanwhile.
func refusingAddr(tb testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Is(tb, err)
	tb.Cleanup(func() { listener.Close() })
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", listener.Addr().String())
	testkit.Is(tb, err)
	tb.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// A loopingTransport is the least that a retry can be.
type loopingTransport struct{ base http.RoundTripper }

func (t loopingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	for range attempts - 1 {
		if resp, err := t.base.RoundTrip(req); err == nil {
			if resp.StatusCode != http.StatusServiceUnavailable {
				return resp, nil
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
	}
	return t.base.RoundTrip(req)
}
