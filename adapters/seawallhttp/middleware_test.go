package seawallhttp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/timeout"
)

// guard moves the rig's pipeline to the server, and counts the handler's runs.
func (r *rig) guard(handler http.HandlerFunc, opts ...seawallhttp.MiddlewareOption) *atomic.Int32 {
	runs := new(atomic.Int32)
	r.client = &http.Client{Transport: r.base}
	r.handler = seawallhttp.Middleware(r.pipeline, opts...)(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		runs.Add(1)
		handler(w, req)
	})).ServeHTTP
	return runs
}

func (r *rig) inBackground(req *http.Request) <-chan reply {
	result := make(chan reply, 1)
	go func() { result <- r.do(req) }()
	synctest.Wait()
	return result
}

const unavailable, tooMany = "Service Unavailable\n", "Too Many Requests\n"

func TestAFullServerAnswers503(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		runs := r.guard(after(time.Minute, ok))
		first := r.inBackground(r.get())
		testkit.Equal(t, "Retry-After", r.expect(r.get(), 503, unavailable).header.Get("Retry-After"), "1")
		testkit.Equal(t, "the first answer", (<-first).body, "ok")
		r.expect(r.get(), 200, "ok")
		testkit.Equal(t, "runs", runs.Load(), 2)
	})
}

func TestAServerOverItsRateAnswers429WithWhenToComeBack(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(ratelimit.New(ratelimit.Config{PerSecond: 0.4}))
		runs := r.guard(ok)
		r.expect(r.get(), 200, "ok")
		testkit.Equal(t, "Retry-After", r.expect(r.get(), 429, tooMany).header.Get("Retry-After"), "3")

		r.use() // a pipeline for the client; the server keeps its own
		testkit.Equal(t, "a transport's wait", r.expect(r.get(), 200, "ok").took, 3*time.Second)
		testkit.Equal(t, "runs", runs.Load(), 2)
	})
}

func TestAHandlerRunsOnceAndNoCircuitOpens(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(hedge.New(hedge.Config{Delay: time.Millisecond}))
		runs := r.guard(after(time.Minute, answer(500, "fault")))
		r.expect(r.get(), 500, "fault")
		r.expect(r.get(), 500, "fault")
		testkit.Equal(t, "runs", runs.Load(), 2)
		testkit.Equal(t, "failures", r.pipeline.Count(pipeline.Failure), 2)
		r.settled(2, breaker.Closed)
	})
}

func TestAHandlerThatGivesUpAtTheTotalTimeoutIsAnsweredFor(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(5 * time.Second))
		runs := r.guard(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Length", "1000")
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Cache-Control", "max-age=3600")
			w.Header().Set("Retry-After", "1")
			w.Header().Add("Vary", "Accept-Encoding")
			w.WriteHeader(http.StatusEarlyHints)
			hang(w, req)
		})
		guarded := r.handler
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Vary", "Origin")
			guarded(w, req)
		}
		r.client.Transport = seawallhttp.NewTransport(testkit.Build(t, usual().Replace(timeout.Attempt(time.Minute))), r.base)
		got := r.expect(r.get(), 504, "Gateway Timeout\n")
		testkit.Equal(t, "time", got.took, 5*time.Second)
		testkit.Equal(t, "runs, under a client that retries", runs.Load(), 1)
		testkit.Equal(t, "Retry-After", got.header.Get("Retry-After"), "")
		testkit.Equal(t, "Vary", fmt.Sprint(got.header["Vary"]), "[Origin]")
		testkit.Equal(t, "Cache-Control", got.header.Get("Cache-Control"), "no-store")
		testkit.Equal(t, "timeouts reported", r.events.Count("timeout.exceeded"), 1)
	})
}

func TestAHandlersOwnAnswerStandsEvenIfLate(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.use(timeout.Total(time.Second))
		for _, c := range []struct {
			write  http.HandlerFunc
			status int
			body   string
		}{
			{answer(201, "paid"), 201, "paid"},
			{answer(504, "late"), 504, "late"},
			{func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a") }, 200, "a"},
			{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "b") }, 200, "b"},
			{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, strings.NewReader("c"), 1) }, 200, "c"},
			{func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() }, 200, ""},
		} {
			r.guard(after(time.Minute, c.write))
			r.expect(r.get(), c.status, c.body)
		}
		r.guard(func(http.ResponseWriter, *http.Request) {})
		r.expect(r.get(), 200, "")
	})
}

func TestARequestThatTimesOutInTheQueueIsRefused(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Total(time.Second), bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}))
		runs := r.guard(after(time.Minute, ok))
		first := r.inBackground(r.get())
		r.expect(r.get(), 503, unavailable)
		<-first
		testkit.Equal(t, "runs", runs.Load(), 1)
	})
}

func TestARequestWhoseContextHasEndedIsNotAnswered200(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	w := httptest.NewRecorder()
	seawallhttp.Middleware(testkit.Build(t, usual()))(ok).ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	testkit.Equal(t, "status", w.Code, 503)
}

func TestAPanickingHandlerFreesItsSlot(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		runs := r.guard(hangUp)
		for range 2 {
			testkit.Equal(t, "it failed", r.do(r.post()).err != nil, true)
		}
		testkit.Equal(t, "runs", runs.Load(), 2)
		r.settled(2, breaker.Closed)
	})
}

func TestAGuardedHandlerCanStreamAndSetDeadlines(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.guard(func(w http.ResponseWriter, _ *http.Request) {
			if err := http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Hour)); err != nil {
				t.Error(err)
			}
			fmt.Fprint(w, "early")
			flush(w)
			<-w.(interface{ CloseNotify() <-chan bool }).CloseNotify()
		})
		body := r.open(r.get()).Body
		_, err := io.ReadFull(body, make([]byte, 5))
		testkit.Is(t, errors.Join(err, body.Close()))
		synctest.Wait()
		r.settled(1, breaker.Closed)
	})
}

func TestAGuardedHandlerCanUpgrade(t *testing.T) {
	inMemoryOver(t, http1, func(t *testing.T, r *rig) {
		r.use(timeout.Total(time.Second))
		r.guard(echoLines, seawallhttp.WithErrorHandler(func(http.ResponseWriter, *http.Request, int, error) {
			t.Error("the middleware answered on a connection that was taken over")
		}))
		resp := r.open(r.upgrade())
		testkit.Equal(t, "status", resp.StatusCode, 101)
		time.Sleep(time.Minute)
		testkit.Is(t, resp.Body.Close())
		synctest.Wait()
		r.settled(1, breaker.Closed)
	})
}

func TestAnUploadsTemporaryFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	files := func() int {
		entries, _ := os.ReadDir(dir)
		return len(entries)
	}
	inMemory(t, func(t *testing.T, r *rig) {
		r.guard(func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, req.ParseMultipartForm(0), files()) })
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		file, _ := form.CreateFormFile("f", "f")
		fmt.Fprint(file, "data")
		testkit.Is(t, form.Close())
		req := r.request(http.MethodPost, &body)
		req.Header.Set("Content-Type", form.FormDataContentType())
		r.expect(req, 200, "<nil> 1")
		testkit.Equal(t, "files left", files(), 0)
	})
}

func TestAUserWritesTheRefusal(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.guard(after(time.Minute, ok), seawallhttp.WithErrorHandler(func(w http.ResponseWriter, _ *http.Request, status int, err error) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"ran":%t}`, !errors.Is(err, pipeline.ErrRejected))
		}))
		first := r.inBackground(r.get())
		testkit.Equal(t, "Retry-After", r.expect(r.get(), 503, `{"ran":false}`).header.Get("Retry-After"), "1")
		<-first
	})
}

func TestEachTenantHasItsOwnLimits(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	inMemory(t, func(t *testing.T, r *rig) {
		g := group(t, func(key string) *pipeline.Builder {
			if key == "mistaken" {
				return pipeline.New("tenants").Use(ratelimit.New(ratelimit.Config{}))
			}
			return pipeline.New("tenants").Use(ratelimit.New(ratelimit.Config{PerSecond: 1}))
		})
		r.client.Transport = r.base
		r.handler = seawallhttp.KeyedMiddleware(g, tenantOf)(ok).ServeHTTP
		r.expect(forTenant(r.get(), "a"), 200, "ok")
		r.expect(forTenant(r.get(), "a"), 429, tooMany)
		r.expect(forTenant(r.get(), "b"), 200, "ok")
		r.expect(forTenant(r.get(), "mistaken"), 500, "Internal Server Error\n")
		testkit.Equal(t, "the mistake is logged", strings.Contains(logged.String(), "PerSecond"), true)
	})
}

func TestA504HasJustTheOuterHeadersHoweverTheHandlerReachedThem(t *testing.T) {
	for name, touch := range map[string]func(http.ResponseWriter){
		"not at all": func(http.ResponseWriter) {},
		"unwrapped": func(w http.ResponseWriter) {
			w.(interface{ Unwrap() http.ResponseWriter }).Unwrap().Header().Set("Vary", "Cookie")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := testkit.Build(t, pipeline.New("server").Use(timeout.Total(time.Second)))
				w := httptest.NewRecorder()
				w.Header().Set("Vary", "Origin")
				seawallhttp.Middleware(p)(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					touch(w)
					<-req.Context().Done()
				})).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
				testkit.Equal(t, "status", w.Code, http.StatusGatewayTimeout)
				testkit.Equal(t, "Vary", w.Header().Get("Vary"), "Origin")
			})
		})
	}
}

func TestAGuardedRequestAllocatesItsContextAndOneThingMore(t *testing.T) {
	p := testkit.Build(t, pipeline.New("server").Use(timeout.Total(time.Minute), bulkhead.New(bulkhead.Config{MaxConcurrent: 1})))
	handler := seawallhttp.Middleware(p)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	}))
	w, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	testkit.Equal(t, "allocations", testkit.Allocs(func() { handler.ServeHTTP(w, req) }), 2)
}
