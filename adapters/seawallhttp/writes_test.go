package seawallhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func (r *rig) useStandard() {
	r.pipeline = testkit.Build(r.t, policies.Standard("dep"))
	r.hits.Store(0)
	r.through(r.base)
}

func with(req *http.Request, header, value string) *http.Request {
	req.Header.Set(header, value)
	return req
}

func (r *rig) put() *http.Request       { return r.request(http.MethodPut, strings.NewReader("data")) }
func (r *rig) keyedPost() *http.Request { return with(r.post(), "Idempotency-Key", "k") }

func TestAPresetResendsWhatIsSafeAfterALostAnswer(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		for _, request := range []func() *http.Request{r.get, r.put, r.keyedPost} {
			r.useStandard()
			r.script(hang, hangUp, ok)
			r.expect(request(), 200, "ok")
			r.settled(3, breaker.Closed)
		}
	})
}

func TestAnOuterPipelineRepeatsItsFunctionOnlyIfNoWriteLeft(t *testing.T) {
	cutShort := then(answer(200, "{", "Content-Length", "100"), hangUp)
	inMemory(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			name     string
			request  func() *http.Request
			handler  http.HandlerFunc
			refusals int32
			runs     int
		}{
			{"a write whose body is cut", r.post, cutShort, 0, 1},
			{"a write that succeeds", r.post, ok, 0, 1},
			{"a write that gets a 503", r.post, answer(503, ""), 0, 1},
			{"a write that never left", r.post, ok, 100, 3},
			{"a read", r.get, cutShort, 0, 3},
		} {
			r.useStandard()
			r.base.CloseIdleConnections()
			r.handler = c.handler
			r.refusals.Store(c.refusals)
			runs := 0
			_ = testkit.Build(t, policies.Standard("outer")).Do(t.Context(), func(ctx context.Context) error {
				runs++
				r.do(c.request().WithContext(ctx))
				return errors.New("an error of the function's own")
			})
			testkit.Equal(t, "runs with "+c.name, runs, c.runs)
		}
	})
}

func TestAConditionalPutDoesNotLoseToItself(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(hangUp, answer(412, ""))
		got := r.do(with(r.put(), "If-None-Match", "*"))
		testkit.Equal(t, "it failed", got.err != nil, true)
		r.settled(1, breaker.Open)
	})
}

func TestAKeyedWriteThatIsStillInProgressIsAskedAfterAgain(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(hang, answer(409, "in progress", "Retry-After", "2"), answer(201, "paid"))
		testkit.Equal(t, "time", r.expect(r.keyedPost(), 201, "paid").took, 3100*time.Millisecond)
		r.settled(3, breaker.Closed)
	})
}

func TestAConflictThatOurOwnRetryMayHaveCausedIsNoAnswer(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			request func() *http.Request
			status  int
			hits    int32
		}{{r.keyedPost, 409, 3}, {r.put, 409, 2}, {r.put, 412, 2}} {
			for _, first := range []http.HandlerFunc{hang, answer(504, "")} {
				r.use()
				open := r.countOpenBodies()
				r.script(first, answer(c.status, "conflict"))
				err := r.do(c.request()).err
				testkit.Is(t, err, seawallhttp.ErrConflictAfterRetry)
				testkit.IsNot(t, err, pipeline.ErrRejected, context.Canceled)
				testkit.Equal(t, "successes", r.pipeline.Count(pipeline.Success), 0)
				testkit.Equal(t, "open bodies", open.Load(), 0)
				r.settled(c.hits, breaker.Closed)
			}
		}
	})
}

func TestAHedgedWriteThatIsLostDoesNotEndInItsHedgesConflict(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(hedged())
		r.script(hang, answer(409, "in progress"))
		testkit.Is(t, r.do(r.keyedPost()).err, seawallhttp.ErrConflictAfterRetry)
	})
}

func TestAConflictThatNoAttemptOfOursCausedIsTheAnswer(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.refusals.Store(1)
		r.script(answer(429, ""), answer(409, "taken"))
		r.expect(r.keyedPost(), 409, "taken")

		r.script(hang, answer(409, "taken"))
		r.expect(r.get(), 409, "taken")

		r.use(hedged())
		r.handler = after(80*time.Millisecond, answer(409, "taken"))
		r.expect(r.put(), 409, "taken")
		r.settled(2, breaker.Closed)
	})
}

func TestAnSDKsOwnRetryGetsOneAttemptAndNoPromise(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = after(80*time.Millisecond, answer(503, ""))
		for _, c := range []struct {
			header, value string
			later         bool
		}{
			{"X-Stainless-Retry-Count", "0", false},
			{"X-Stainless-Retry-Count", "1", true},
			{"Amz-Sdk-Request", "attempt=1; max=3", false},
			{"Amz-Sdk-Request", "ttl=20270101T000000Z; attempt=2; max=3", true},
			{"Amz-Sdk-Request", "attempt=junk", false},
		} {
			r.use(hedged())
			r.expect(with(r.get(), c.header, c.value), 503, "")
			testkit.Equal(t, fmt.Sprint("one attempt for ", c), r.hits.Load() == 1, c.later)
			err := r.do(with(r.post(), c.header, c.value)).err
			testkit.Is(t, err, breaker.ErrOpen)
			testkit.Equal(t, fmt.Sprint("ErrRejected for ", c), errors.Is(err, pipeline.ErrRejected), !c.later)
		}
	})
}

func TestAServerSaysWhetherAndWhenToRetry(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for ms, wait := range map[string]time.Duration{
			"1500": 1500 * time.Millisecond, "250.5": 250500 * time.Microsecond,
			"NaN": 3 * time.Second, "-1": 3 * time.Second, "soon": 3 * time.Second, "1e300": 0,
		} {
			r.use()
			r.script(answer(529, "", "Retry-After-Ms", ms, "Retry-After", "3"), ok)
			testkit.Equal(t, "wait for "+ms, r.do(r.get()).took, wait)
		}

		r.use()
		r.handler = answer(503, "no", "X-Should-Retry", "false", "Retry-After", "1")
		r.expect(r.get(), 503, "no")
		r.settled(1, breaker.Open)

		r.use()
		r.handler = answer(503, "yes", "X-Should-Retry", "true")
		r.expect(r.post(), 503, "yes")
		r.settled(1, breaker.Open)
	})
}

func TestARefusalAfterAnAttemptIsNoPromise(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(retry.New(retry.Config{}), timeout.Attempt(time.Second))
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			r.breaker().ForceOpen()
			hangUp(w, req)
		}
		err := r.do(r.keyedPost()).err
		testkit.Is(t, err, retry.ErrExhausted)
		testkit.IsNot(t, err, pipeline.ErrRejected)
	})
}
