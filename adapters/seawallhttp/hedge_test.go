package seawallhttp_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func hedged() *hedge.Hedge { return hedge.New(hedge.Config{Delay: 50 * time.Millisecond}) }

func after(d time.Duration, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(d)
		next(w, req)
	}
}

func TestAWinningHedgesBodyIsWholeAndOnlyTheLoserIsCancelled(t *testing.T) {
	const size = 8 << 20
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(hedged())
		cancelled := make(chan struct{}, 1)
		r.script(func(w http.ResponseWriter, req *http.Request) {
			hang(w, req)
			cancelled <- struct{}{}
		}, answer(200, strings.Repeat("x", size)))
		resp := r.open(r.get())
		synctest.Wait()
		testkit.Equal(t, "losers cancelled", len(cancelled), 1)
		testkit.Equal(t, "slots in use", r.slotsInUse(), 1)
		testkit.Equal(t, "bytes", readSlowly(t, resp.Body, 1<<20, time.Minute), size)
		r.settled(2, breaker.Closed)
	})
}

func TestALosersBodyIsClosed(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, status := range []int{200, 503} {
			for _, arrives := range []time.Duration{60 * time.Millisecond, 900 * time.Millisecond} {
				if status == 200 && arrives < 100*time.Millisecond {
					continue // that would win
				}
				r.use(hedged())
				loser := &spy{Reader: strings.NewReader("late")}
				r.handler = after(50*time.Millisecond, ok)
				r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
					if seawallhttp.Attempt(req) > 1 {
						return r.base.RoundTrip(req)
					}
					time.Sleep(arrives)
					return &http.Response{StatusCode: status, ContentLength: -1, Body: loser}, nil
				}))
				r.expect(r.get(), 200, "ok")
				time.Sleep(time.Second)
				testkit.Equal(t, "closes", loser.closes.Load(), 1)
				r.settled(1, breaker.Closed)
			}
		}
	})
}

func TestWhenEveryHedgeFailsTheCallerReadsOneResponse(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(hedged())
		open := r.countOpenBodies()
		r.handler = after(80*time.Millisecond, answer(503, "busy"))
		r.expect(r.get(), 503, "busy")
		testkit.Equal(t, "open bodies", open.Load(), 0)
		r.settled(6, breaker.Open)
	})
}

func TestEachHedgeHasItsOwnBodyAndHeaders(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(hedged())
		var seen testkit.Journal
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			seen.Add(string(body) + strings.Join(req.Header["Signed"], ""))
			after(80*time.Millisecond, ok)(w, req)
		}
		r.through(roundTripper(func(req *http.Request) (*http.Response, error) {
			req.Header.Add("Signed", "!") // against the rules, and common
			return r.base.RoundTrip(req)
		}))
		r.expect(r.request(http.MethodPut, strings.NewReader("data")), 200, "ok")
		testkit.Equal(t, "requests", seen.Words(), "data! data!")
	})
}

func TestOnlyWhatIsSafeToRepeatIsHedged(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.use(hedged())
		r.handler = after(900*time.Millisecond, ok)
		r.expect(r.post(), 200, "ok")
		r.expect(r.request(http.MethodPut, &spy{Reader: strings.NewReader("once")}), 200, "ok")
		r.settled(2, breaker.Closed)
	})
}

func TestAHedgeDoesNotWinWithAConflictOverItsOwnKey(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.use(hedged())
		r.script(after(500*time.Millisecond, answer(201, "paid")), answer(409, "in progress"))
		req := r.post()
		req.Header.Set("Idempotency-Key", "k")
		r.expect(req, 201, "paid")
		r.expect(r.get(), 409, "in progress")
		r.settled(3, breaker.Closed)
	})
}
