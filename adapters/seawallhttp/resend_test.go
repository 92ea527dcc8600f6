package seawallhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestAWriteThatMayHaveRunIsSentOnce(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"500": answer(500, ""), "503": answer(503, "", "Retry-After", "1"), "429": answer(429, ""), "408": answer(408, ""),
		"timeout": hang, "hang-up": hangUp,
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, r *rig) {
				for _, method := range []string{http.MethodPost, http.MethodPatch, "LOCK"} {
					for _, body := range []io.Reader{nil, strings.NewReader("pay")} {
						r.use(hedge.New(hedge.Config{Delay: time.Millisecond}))
						r.script(ok, fault)
						r.expect(r.get(), 200, "ok") // so that the write meets a used connection
						testkit.IsNot(t, r.do(r.request(method, body)).err, pipeline.ErrRejected)
						synctest.Wait()
						testkit.Equal(t, method+" requests", r.hits.Load()-1, 1)
					}
				}
			})
		})
	}
}

func TestWhichRequestsAreResent(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = answer(500, "")
		for _, c := range []struct {
			method string
			header http.Header
			want   int32
		}{
			{"GET", nil, 3}, {"", nil, 3}, {"HEAD", nil, 3}, {"OPTIONS", nil, 3}, {"TRACE", nil, 3}, {"PUT", nil, 3}, {"DELETE", nil, 3},
			{"QUERY", nil, 3}, {"PROPFIND", nil, 3}, {"REPORT", nil, 3}, {"SEARCH", nil, 3},
			{"GET", http.Header{"If-None-Match": {`"v1"`}}, 3},
			{"PUT", http.Header{"If-None-Match": {"*"}}, 1},
			{"PUT", http.Header{"x-goog-if-generation-match": {"0"}}, 1},
			{"DELETE", http.Header{"If-Match": {`"v1"`}}, 1},
			{"PATCH", http.Header{"If-Unmodified-Since": {"a date"}, "Idempotency-Key": {"k"}}, 1},
			{"POST", nil, 1}, {"PATCH", nil, 1},
			{"POST", http.Header{"Idempotency-Key": {"k"}}, 3},
			{"PATCH", http.Header{"X-Idempotency-Key": {"k"}}, 3},
			{"POST", http.Header{"Idempotency-Key": nil}, 3},
			{"POST", http.Header{"Idempotency-Key": {""}}, 1},
		} {
			r.use()
			req := r.get()
			req.Method, req.Header = c.method, c.header
			r.expect(req, 500, "")
			testkit.Equal(t, fmt.Sprint(c.method, c.header), r.hits.Load(), c.want)
		}
	})
}

func TestAKeyedWriteIsResentWithTheSameBytes(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, payload := range []string{"pay", strings.Repeat("0123456789", 30_000)} {
			r.use()
			var whole atomic.Int32
			r.handler = func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				if string(body) == payload && req.Header.Get("Idempotency-Key") == "k" && whole.Add(1) < 3 {
					w.WriteHeader(http.StatusInternalServerError)
				}
			}
			req := r.request(http.MethodPost, strings.NewReader(payload))
			req.Header.Set("Idempotency-Key", "k")
			r.expect(req, 200, "")
			testkit.Equal(t, "whole copies", whole.Load(), 3)
			r.settled(3, breaker.Closed)
		}
	})
}

func TestABodyThatCannotBeReplayedIsNeverResent(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = answer(503, "")
		r.expect(r.request(http.MethodPut, &spy{Reader: strings.NewReader("once")}), 503, "")
		r.settled(1, breaker.Open)

		r.use()
		r.base.CloseIdleConnections()
		r.refusals.Store(1)
		testkit.Is(t, r.do(r.request(http.MethodPut, &spy{Reader: strings.NewReader("once")})).err, syscall.ECONNREFUSED)
		testkit.Equal(t, "attempts", r.attempts(), 1)
	})
}

func TestAWriteThatNeverLeftIsResent(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = func(w http.ResponseWriter, req *http.Request) { _, _ = io.Copy(w, req.Body) }
		r.refusals.Store(2)
		var sought atomic.Int32
		traced := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GetConn: func(string) { sought.Add(1) }})
		r.expect(r.post().WithContext(traced), 200, "pay")
		r.settled(1, breaker.Closed)
		testkit.Equal(t, "calls of the caller's own trace", sought.Load(), 3)
	})
}

func TestAWriteThatTimedOutWhileDiallingIsResentAndArrivesOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = ok
		var dials atomic.Int32
		dial := r.base.DialContext
		r.base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if dials.Add(1) == 1 {
				time.Sleep(time.Minute)
			}
			return dial(ctx, network, address)
		}
		testkit.Equal(t, "time", r.expect(r.post(), 200, "ok").took, 1100*time.Millisecond)
		time.Sleep(time.Hour)
		r.settled(1, breaker.Closed)
	})
}

func TestADialErrorAfterASendProvesNothing(t *testing.T) {
	// net/http replays a keyed request by itself when a used connection breaks.
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		r.through(r.base, seawallhttp.WithIdempotent(func(*http.Request) bool { return false }))
		r.script(ok, hangUp, ok)
		r.expect(r.get(), 200, "ok")
		r.refusals.Store(1)
		req := r.post()
		req.Header.Set("Idempotency-Key", "k")
		testkit.Is(t, r.do(req).err, syscall.ECONNREFUSED)
		r.settled(2, breaker.Open)
	})
}

func TestADialErrorFromAnUnknownBaseProvesNothing(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		r.through(roundTripper(func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		}))
		testkit.Is(t, r.do(r.post()).err, syscall.ECONNREFUSED)
		testkit.Equal(t, "attempts", r.attempts(), 1)
	})
}

func TestNoClassifierMakesAWriteSafe(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(answer(500, ""), hangUp)
		for range 2 {
			r.pipeline = testkit.Build(t, usual().Classify(func(error) pipeline.Class { return pipeline.ClassFailure }))
			r.through(r.base, seawallhttp.WithClassifier(func(*http.Response, error) pipeline.Class { return pipeline.ClassFailure }))
			r.do(r.post())
		}
		r.settled(2, breaker.Open)
	})
}

func TestAUserSaysWhichRequestsAreIdempotent(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.through(r.base, seawallhttp.WithIdempotent(func(req *http.Request) bool { return req.Method == http.MethodPost }))
		r.script(answer(500, ""), ok, answer(500, ""))
		r.expect(r.post(), 200, "ok")
		r.expect(r.get(), 500, "")
		r.settled(3, breaker.Open)
	})
}

func TestARefusedRedirectDoesNotPromiseThatNothingRan(t *testing.T) {
	for _, status := range []int{http.StatusSeeOther, http.StatusTemporaryRedirect} {
		inMemory(t, func(t *testing.T, r *rig) {
			r.handler = func(w http.ResponseWriter, req *http.Request) {
				r.breaker().ForceOpen()
				answer(status, "", "Location", "/receipt")(w, req)
			}
			err := r.do(r.post()).err
			testkit.Is(t, err, breaker.ErrOpen)
			testkit.IsNot(t, err, pipeline.ErrRejected)
			r.settled(1, breaker.Open)
			testkit.Is(t, r.do(r.post()).err, breaker.ErrOpen, pipeline.ErrRejected)
		})
	}
}

func TestAPipelineFurtherOutDoesNotRepeatAWrite(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, first := range []http.HandlerFunc{hangUp, answer(http.StatusSeeOther, "", "Location", "/receipt")} {
			var posts atomic.Int32
			r.handler = func(w http.ResponseWriter, req *http.Request) {
				if req.Method != http.MethodPost {
					hangUp(w, req)
				}
				posts.Add(1)
				first(w, req)
			}
			r.pipeline = testkit.Build(t, pipeline.New("inner"))
			r.through(r.base)
			outer, _ := testkit.Recorded(t, retry.New(retry.Config{}))
			if outer.Do(t.Context(), func(context.Context) error { return r.do(r.post()).err }) == nil {
				t.Fatal("the call succeeded")
			}
			testkit.Equal(t, "writes", posts.Load(), 1)
		}
	})
}

func TestEachAttemptHasItsOwnBodyAndAllAreClosed(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = answer(503, "")
		var bodies []*spy
		req := r.request(http.MethodPut, nil)
		req.GetBody = func() (io.ReadCloser, error) {
			bodies = append(bodies, &spy{Reader: strings.NewReader("data")})
			return bodies[len(bodies)-1], nil
		}
		req.Body, _ = req.GetBody()
		r.expect(req, 503, "")
		synctest.Wait()
		testkit.Equal(t, "bodies", len(bodies), 3)
		testkit.Equal(t, "the caller's Body", req.Body, io.ReadCloser(bodies[0]))
		for _, body := range bodies {
			testkit.Equal(t, "closes", body.closes.Load(), 1)
		}
	})
}

func TestAFailingGetBodyEndsTheCall(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = answer(503, "busy")
		open, gone := r.countOpenBodies(), errors.New("the file is gone")
		req := r.request(http.MethodPut, strings.NewReader("data"))
		req.GetBody = func() (io.ReadCloser, error) { return nil, gone }
		testkit.Is(t, r.do(req).err, gone)
		testkit.Equal(t, "attempts", r.attempts(), 2)
		testkit.Equal(t, "open bodies", open.Load(), 0)
	})
}
