package seawallhttp_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

func readSlowly(t *testing.T, body io.Reader, piece int64, gap time.Duration) (total int) {
	t.Helper()
	for {
		time.Sleep(gap)
		n, err := io.CopyN(io.Discard, body, piece)
		if total += int(n); errors.Is(err, io.EOF) {
			return total
		}
		testkit.Is(t, err)
	}
}

func TestALargeBodyReadSlowlyIsWhole(t *testing.T) {
	const size = 8 << 20
	inMemory(t, func(t *testing.T, r *rig) {
		for _, status := range []int{200, 404} {
			r.use(timeout.Total(2 * time.Second))
			r.handler = answer(status, strings.Repeat("x", size))
			resp := r.open(r.get())
			testkit.Equal(t, "slots in use", r.slotsInUse(), 1)
			testkit.Equal(t, "bytes", readSlowly(t, resp.Body, 1<<20, time.Minute), size)
			r.settled(1, breaker.Closed)
		}
	})
}

func TestAFlowingDownloadOutlivesBothTimeouts(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.use(timeout.Total(2 * time.Second))
		r.handler = trickle(100, 999*time.Millisecond)
		r.expect(r.get(), 200, strings.Repeat(".", 100))
		r.settled(1, breaker.Closed)
	})
}

func TestAnIdleBodyFailsTheReadAndFreesTheSlot(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = then(answer(200, ""), hang)
		resp := r.open(r.get())
		time.Sleep(time.Minute)
		start := time.Now()
		for range 2 {
			_, err := resp.Body.Read(make([]byte, 1))
			testkit.Is(t, err, timeout.ErrExceeded, context.DeadlineExceeded)
			testkit.IsNot(t, err, context.Canceled)
		}
		testkit.Equal(t, "time", time.Since(start), time.Second)
		testkit.Equal(t, "timeouts reported", r.events.Count("timeout.exceeded"), 1)
		r.settled(1, breaker.Open)
	})
}

func TestAnUnfinishedBodyHoldsItsSlot(t *testing.T) {
	for name, finish := range map[string]func(io.ReadCloser, context.CancelFunc){
		"closed":    func(body io.ReadCloser, _ context.CancelFunc) { _ = body.Close() },
		"read":      func(body io.ReadCloser, _ context.CancelFunc) { _, _ = io.ReadAll(body) },
		"cancelled": func(_ io.ReadCloser, cancel context.CancelFunc) { cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, r *rig) {
				r.handler = ok
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				resp := r.open(r.get().WithContext(ctx))
				time.Sleep(time.Hour)
				testkit.Is(t, r.do(r.get()).err, bulkhead.ErrFull, pipeline.ErrRejected)
				finish(resp.Body, cancel)
				synctest.Wait()
				r.expect(r.get(), 200, "ok")
				testkit.Is(t, resp.Body.Close())
				r.settled(2, breaker.Closed)
			})
		})
	}
}

func TestAForgottenBodyIsClosedWhenItIsCollected(t *testing.T) {
	onLoopback(t, func(t *testing.T, r *rig) {
		open := r.countOpenBodies()
		r.handler = then(ok, hang)
		resp, err := r.client.Do(r.get()) //nolint:bodyclose // the mistake under test
		testkit.Is(t, err)
		body := resp.Body
		runtime.GC()
		runtime.GC()
		testkit.Is(t, r.do(r.get()).err, bulkhead.ErrFull)
		runtime.KeepAlive(body)
		testkit.Eventually(t, "the slot and the connection", func() bool {
			runtime.GC()
			return r.slotsInUse() == 0 && open.Load() == 0
		})
		r.settled(1, breaker.Closed)
	})
}

func TestAForgottenBodyDoesNotCrashAVirtualTimeTest(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = ok
		for _, age := range []time.Duration{0, 100 * 365 * 24 * time.Hour} { // before and after today
			time.Sleep(age)
			r.use()
			_, err := r.client.Do(r.get()) //nolint:bodyclose // the mistake under test
			testkit.Is(t, err)
			for range 10 {
				runtime.GC()
			}
			testkit.Equal(t, "slots in use", r.slotsInUse(), 1)
		}
	})
	runtime.GC()
	runtime.GC()
}

func TestAResponseWithNoBodyFreesItsSlotAtOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(answer(204, ""), answer(304, ""), answer(200, ""), then(answer(204, ""), trickle(0, 0)), ok)
		for _, method := range []string{"GET", "GET", "POST", "GET", "HEAD"} {
			resp := r.open(r.request(method, nil))
			testkit.Equal(t, "slots in use", r.slotsInUse(), 0)
			body, err := io.ReadAll(resp.Body)
			testkit.Is(t, err)
			testkit.Equal(t, "bytes", len(body), 0)
		}
		testkit.Equal(t, "connections", r.connections.Load(), 1)
	})
}

func TestBodiesThatAreAllCutShortOpenTheCircuit(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = then(answer(200, "half", "Content-Length", "100"), hangUp)
		for _, rule := range []breaker.Config{{}, {ConsecutiveFailures: 20}, {WindowTime: time.Minute}} {
			r.use(breaker.New(rule))
			for range 20 {
				if got := r.do(r.get()); got.status != 200 || got.err == nil {
					t.Fatalf("got %+v, want a 200 that is cut short", got)
				}
			}
			r.settled(20, breaker.Open)
		}
	})
}

// endsOnCancel is the body of a handler that returns when its client hangs up.
type endsOnCancel struct{ ctx context.Context }

func (b endsOnCancel) Read([]byte) (int, error) {
	<-b.ctx.Done()
	return 0, io.EOF
}

func TestAServersReactionToOurTimeoutIsNoSuccess(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		for _, beforeHeaders := range []bool{true, false} {
			r.use()
			r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
				resp := &http.Response{StatusCode: http.StatusOK, ProtoMajor: 1, TLS: new(tls.ConnectionState)}
				if beforeHeaders {
					<-req.Context().Done()
				} else {
					resp.ContentLength, resp.Body = -1, io.NopCloser(endsOnCancel{req.Context()})
				}
				return resp, nil
			}))
			testkit.Is(t, r.do(r.post()).err, timeout.ErrExceeded)
			r.settled(0, breaker.Open)
		}
	})
}

func TestABodyThatHasEndedStaysEnded(t *testing.T) {
	onLoopback(t, func(t *testing.T, r *rig) {
		r.handler = trickle(3, 0)
		body := r.open(r.get()).Body
		testkit.Equal(t, "bytes", readSlowly(t, body, 1, 0), 3)
		testkit.Equal(t, "further bytes", readSlowly(t, body, 1, 0), 0)
	})
}

func TestACallerThatStopsReadingIsNoFailure(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = then(ok, hang)
		for _, byClosing := range []bool{true, false} {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			resp := r.open(r.get().WithContext(ctx))
			if byClosing {
				stop = func() { _ = resp.Body.Close() }
			}
			time.AfterFunc(time.Millisecond, stop)
			_, err := io.ReadAll(resp.Body)
			testkit.Equal(t, "the read failed", err != nil, true)
			testkit.IsNot(t, err, timeout.ErrExceeded)
			synctest.Wait()
		}
		r.settled(2, breaker.Closed)
	})
}

func TestTrailersReachTheCaller(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			handler http.HandlerFunc
			name    string
		}{
			{answer(200, "ok", "Trailer", "Sum"), "Sum"},
			{then(ok, trickle(0, 0)), http.TrailerPrefix + "Sum"},
			{answer(200, ""), http.TrailerPrefix + "Sum"},
			{answer(500, "no", "Trailer", "Sum"), "Sum"},
		} {
			r.use()
			r.handler = func(w http.ResponseWriter, req *http.Request) {
				w.Header().Set(c.name, "0")
				c.handler(w, req)
				w.Header().Set(c.name, "42")
			}
			resp := r.open(r.get())
			readSlowly(t, resp.Body, 1, 0)
			testkit.Equal(t, "trailer", resp.Trailer.Get("Sum"), "42")
		}
	})
}

func TestServerSentEventsMayBeQuiet(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.use(timeout.Total(2 * time.Second))
		r.handler = then(answer(200, "", "Content-Type", "Text/Event-Stream; charset=utf-8"), trickle(3, time.Hour))
		r.expect(r.get(), 200, "...")
		r.settled(1, breaker.Closed)
	})
}

func TestAUserNamesOtherQuietBodies(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.through(r.base, seawallhttp.WithQuietBodies(func(resp *http.Response) bool { return resp.Request.URL.Path == "/watch" }))
		r.handler = then(answer(200, ""), trickle(2, time.Hour))
		watch := r.get()
		watch.URL.Path = "/watch"
		r.expect(watch, 200, "..")
		testkit.Is(t, r.do(r.get()).err, timeout.ErrExceeded)
	})
}

// echoLines switches protocols, and sends each line back an hour later.
func echoLines(w http.ResponseWriter, _ *http.Request) {
	conn, buffered, err := w.(http.Hijacker).Hijack()
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
	for lines := bufio.NewScanner(buffered); lines.Scan(); {
		time.Sleep(time.Hour)
		_, _ = io.WriteString(conn, lines.Text())
	}
}

func (r *rig) upgrade() *http.Request {
	req := r.get()
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	return req
}

func TestAnUpgradedConnectionWorksAndMayBeQuiet(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		r.script(answer(503, ""), echoLines)
		conn := r.open(r.upgrade()).Body.(io.ReadWriteCloser)
		time.Sleep(time.Hour)
		_, err := io.WriteString(conn, "ping\n")
		testkit.Is(t, err)
		echo := make([]byte, 4)
		_, err = io.ReadFull(conn, echo)
		testkit.Is(t, err)
		testkit.Equal(t, "echo", string(echo), "ping")
		testkit.Equal(t, "slots in use", r.slotsInUse(), 1)
		testkit.Is(t, conn.Close())
		r.settled(2, breaker.Closed)
	})
}

func TestAnUpgradedConnectionCanBeHalfClosed(t *testing.T) {
	onLoopback(t, func(t *testing.T, r *rig) {
		if r.protocol == http2 {
			t.Skip("HTTP/2 has no upgrades")
		}
		r.handler = echoLines
		conn := r.open(r.upgrade()).Body
		testkit.Is(t, conn.(interface{ CloseWrite() error }).CloseWrite())
		_, err := io.ReadAll(conn)
		testkit.Is(t, err)
		r.settled(1, breaker.Closed)
	})
}
