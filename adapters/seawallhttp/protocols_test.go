package seawallhttp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

func TestAProxysRefusalOfATunnelIsNotTheDependencysFailure(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		r.url, r.base.Proxy = "https://dep.test", http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
		for _, c := range []struct {
			status int
			hits   int32
			state  breaker.State
		}{{403, 1, breaker.Closed}, {407, 1, breaker.Closed}, {429, 3, breaker.Closed}, {502, 3, breaker.Open}} {
			for _, request := range []func() *http.Request{r.get, r.post} {
				r.use()
				r.handler = answer(c.status, "")
				if err := r.do(request()).err; err == nil || !strings.Contains(err.Error(), http.StatusText(c.status)) {
					t.Fatalf("got %v for a %d", err, c.status)
				}
				r.settled(c.hits, c.state)
			}
		}
	})
}

func TestAGRPCStatusCountsInHeadersAndInTrailers(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for code, state := range map[string]breaker.State{
			"0": breaker.Closed, "5": breaker.Closed, "8": breaker.Closed, "junk": breaker.Closed,
			"14": breaker.Open, "13": breaker.Open, "15": breaker.Open,
		} {
			r.use()
			r.handler = answer(200, "", "Content-Type", "application/grpc-web+proto", "Grpc-Status", code)
			testkit.Equal(t, "header", r.expect(r.post(), 200, "").header.Get("Grpc-Status"), code)
			r.settled(1, state)

			r.use()
			r.handler = then(answer(200, "message", "Content-Type", "application/grpc"), func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", code)
			})
			resp := r.open(r.post())
			_, err := io.ReadAll(resp.Body)
			testkit.Is(t, err)
			testkit.Equal(t, "trailer", resp.Trailer.Get("Grpc-Status"), code)
			r.settled(1, state)
		}

		r.use()
		r.script(answer(200, "", "Content-Type", "application/grpc", "Grpc-Status", "14"), ok)
		r.expect(r.keyedPost(), 200, "ok")
	})
}

func TestAQuietRPCStreamIsLeftAlone(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		for _, mediaType := range []string{"application/grpc", "application/grpc+proto", "application/grpc-web", "application/connect+json"} {
			r.use()
			r.handler = then(answer(200, "", "Content-Type", mediaType), trickle(2, time.Hour))
			r.expect(r.post(), 200, "..")
			r.settled(1, breaker.Closed)
		}
	})
}

func TestOneLargeChunkThatFlowsIsReadToItsEnd(t *testing.T) {
	const pieces, size = 200, 1 << 10
	for _, gap := range []time.Duration{10 * time.Millisecond, 400 * time.Millisecond} {
		inMemoryOver(t, http1, func(t *testing.T, r *rig) {
			r.use(timeout.Total(2 * time.Second))
			r.handler = func(w http.ResponseWriter, _ *http.Request) {
				conn, _, _ := http.NewResponseController(w).Hijack()
				defer conn.Close()
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n", pieces*size)
				for range pieces {
					time.Sleep(gap)
					_, _ = conn.Write(make([]byte, size))
				}
				fmt.Fprint(conn, "\r\n0\r\n\r\n")
			}
			_, err := io.ReadFull(r.open(r.get()).Body, make([]byte, pieces*size))
			testkit.Is(t, err)
			testkit.Equal(t, "circuit", r.breaker().State(), breaker.Closed)
		})
	}
}

func TestABaseNeedNotSetTheLengthOfABody(t *testing.T) {
	inMemoryOver(t, http1, func(_ *testing.T, r *rig) {
		for _, status := range []int{200, 503} {
			r.through(roundTripper(func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: status, ProtoMajor: 1, Body: io.NopCloser(strings.NewReader("body"))}, nil
			}))
			r.expect(r.get(), status, "body")
		}
	})
}
