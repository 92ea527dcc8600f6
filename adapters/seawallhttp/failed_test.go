package seawallhttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// explanations are bodies for a failed response: sized and not, small and not.
func explanations() map[string]http.HandlerFunc {
	all := map[string]http.HandlerFunc{}
	for _, size := range []int{7, 100_000, 2_000_000} {
		sized, chunked := strings.Repeat("s", size), strings.Repeat("c", size)
		all[sized] = answer(500, sized, "Content-Length", strconv.Itoa(size))
		all[chunked] = then(answer(500, chunked), trickle(0, 0))
	}
	return all
}

func TestTheLastFailedResponseIsReadableAndHoldsNoSlot(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for want, handler := range explanations() {
			r.use(timeout.Total(5 * time.Second))
			open := r.countOpenBodies()
			r.handler = handler
			resp := r.open(r.get())
			r.settled(3, breaker.Open)
			testkit.Equal(t, "open bodies", open.Load(), 1)
			time.Sleep(time.Hour)
			body, err := io.ReadAll(resp.Body)
			testkit.Is(t, err)
			testkit.Equal(t, "the explanation is whole", string(body) == want, true)
		}
	})
}

func TestAFailedResponseMayTrickleButNotStall(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, headers := range [][]string{nil, {"Content-Length", "20"}} {
			r.use()
			r.handler = then(answer(503, "", headers...), trickle(20, 900*time.Millisecond))
			r.expect(r.get(), 503, strings.Repeat(".", 20))

			r.use()
			r.handler = then(answer(503, "half", headers...), hang)
			got := r.do(r.get())
			testkit.Is(t, got.err, timeout.ErrExceeded)
			testkit.Equal(t, "body", got.body, "half")
		}
	})
}

func TestRetriesShareOneConnection(t *testing.T) {
	test := func(t *testing.T, r *rig) {
		r.base.MaxConnsPerHost = 1
		r.use(retry.New(retry.Config{MaxAttempts: 4, Delay: time.Millisecond}), timeout.Attempt(time.Minute))
		page := strings.Repeat("x", 30_000)
		r.script(answer(503, "busy"), answer(503, page), answer(503, page, "Content-Length", "30000"), ok)
		r.expect(r.get(), 200, "ok")
		testkit.Equal(t, "connections", r.connections.Load(), 1)
	}
	inMemory(t, test)
	onLoopback(t, test)
}

func TestOthersCanUseTheConnectionDuringTheWait(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.base.MaxConnsPerHost = 1
		r.use(bulkhead.New(bulkhead.Config{MaxConcurrent: 2}))
		r.script(answer(503, "busy", "Retry-After", "9"), ok)
		waiting := make(chan reply)
		go func() { waiting <- r.do(r.get()) }()
		time.Sleep(time.Second)
		testkit.Equal(t, "time", r.expect(r.get(), 200, "ok").took, 0)
		testkit.Equal(t, "status", (<-waiting).status, 200)
		testkit.Equal(t, "connections", r.connections.Load(), 1)
	})
}

func TestDrainingIsBoundedAndCostsTheNextAttemptNothing(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 32<<10))
		}
	}
	for name, failure := range map[string]http.HandlerFunc{
		"endless":       then(answer(503, ""), endless),
		"trickling":     then(answer(503, ""), trickle(1e6, 10*time.Millisecond)),
		"silent":        then(answer(503, ""), hang),
		"silent, sized": then(answer(503, "", "Content-Length", "10"), hang),
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, r *rig) {
				r.base.MaxConnsPerHost = 1
				r.use(timeout.Attempt(50 * time.Millisecond))
				open := r.countOpenBodies()
				r.script(failure, ok)
				if took := r.expect(r.get(), 200, "ok").took; took > 300*time.Millisecond {
					t.Fatalf("took %v, more than the wait and the limit on draining", took)
				}
				testkit.Equal(t, "attempts", r.attempts(), 2)
				testkit.Equal(t, "open bodies", open.Load(), 0)
			})
		})
	}
}

func TestTheResponseStandsIfTheRetryIsRefusedAfterTheWait(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		for want, handler := range explanations() {
			r.handler = handler

			r.use()
			time.AfterFunc(50*time.Millisecond, r.breaker().ForceOpen)
			r.expect(r.get(), 500, want)
			r.settled(1, breaker.Open)

			r.use(ratelimit.New(ratelimit.Config{PerSecond: 1}))
			r.expect(r.get(), 500, want)
			r.settled(1, breaker.Open)
		}
	})
}

func TestTheResponseStandsIfTheWaitWouldOutlastTheDeadline(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		r.handler = answer(503, "busy", "Retry-After", "5")
		testkit.Equal(t, "time", r.expect(r.get().WithContext(ctx), 503, "busy").took, 0)
	})
}

func TestCancellingDuringTheWaitClosesTheResponse(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		open := r.countOpenBodies()
		r.handler = answer(503, "busy", "Retry-After", "5")
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		got := r.do(r.get().WithContext(ctx))
		testkit.Is(t, got.err, context.Canceled)
		status, _ := errors.AsType[*seawallhttp.StatusError](got.err)
		testkit.Equal(t, "last error", status.Error(), "HTTP 503 Service Unavailable")
		testkit.Equal(t, "time", got.took, time.Second)
		testkit.Equal(t, "open bodies", open.Load(), 0)
	})
}

func TestAnErrorAfterAFailedResponseIsWhatTheCallerGets(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		open := r.countOpenBodies()
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			r.refusals.Store(2)
			answer(503, "busy", "Connection", "close")(w, req)
		}
		testkit.Is(t, r.do(r.get()).err, syscall.ECONNREFUSED, retry.ErrExhausted)
		testkit.Equal(t, "open bodies", open.Load(), 0)
	})
}
