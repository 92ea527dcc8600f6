//go:build llm

package llm_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

const forever = 1000 * time.Hour

func preset(t *testing.T) *pipeline.Pipeline {
	return testkit.Build(t, policies.Extend("llm").Builder("model"))
}

type outcome struct {
	served   bool
	requests int32
}

func TestAGenerationBesideTheBareSDK(t *testing.T) {
	eachVendor(t, func(t *testing.T, v vendor) {
		failing := func(d time.Duration, status int, headers ...string) func() http.HandlerFunc {
			return func() http.HandlerFunc { return v.failFor(d, status, headers...) }
		}
		always := func(h http.HandlerFunc) func() http.HandlerFunc { return func() http.HandlerFunc { return h } }
		const blip = 100 * time.Millisecond
		for name, c := range map[string]struct {
			fault      func() http.HandlerFunc
			bare, ours outcome
		}{
			"an answer after a minute":    {always(v.answerAfter(time.Minute)), outcome{true, 1}, outcome{true, 1}},
			"an answer after 9 minutes":   {always(v.answerAfter(9 * time.Minute)), outcome{true, 1}, outcome{true, 1}},
			"429 with a minute to wait":   {failing(time.Minute, 429, "Retry-After", "60"), outcome{true, 2}, outcome{true, 2}},
			"one 529":                     {failing(blip, 529), outcome{true, 2}, outcome{true, 2}},
			"one 500":                     {failing(blip, 500), outcome{true, 2}, outcome{true, 2}},
			"one 503":                     {failing(blip, 503), outcome{true, 2}, outcome{true, 2}},
			"500 for ever":                {failing(forever, 500), outcome{false, 3}, outcome{false, 3}},
			"529 for ever":                {failing(forever, 529), outcome{false, 3}, outcome{false, 7}},
			"429 that forbids a retry":    {failing(forever, 429, "X-Should-Retry", "false"), outcome{false, 1}, outcome{false, 1}},
			"400":                         {failing(forever, 400), outcome{false, 1}, outcome{false, 1}},
			"a gateway's timeout":         {failing(forever, 504), outcome{false, 3}, outcome{false, 1}},
			"an answer that is too late":  {always(hang), outcome{false, 3}, outcome{false, 1}},
			"a connection that is broken": {always(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), outcome{false, 3}, outcome{false, 1}},
		} {
			for p, want := range map[*pipeline.Pipeline]outcome{nil: c.bare, preset(t): c.ours} {
				requests := serve(t, c.fault())
				text, _ := v.connect(p, 0).ask(t.Context())
				testkit.Equal(t, fmt.Sprint(name, ", bare: ", p == nil), outcome{text == "hi", requests.Load()}, want)
			}
		}
	})
}

func TestABatchOfCallsWaitsOutWhatTheBareSDKDoesNot(t *testing.T) {
	eachVendor(t, func(t *testing.T, v vendor) {
		const batch = 100
		for _, status := range []int{429, 529} {
			for p, want := range map[*pipeline.Pipeline]int32{nil: batch, preset(t): 0} {
				serve(t, v.failFor(30*time.Second, status))
				m := v.connect(p, 0)
				var lost atomic.Int32
				var calls sync.WaitGroup
				for range batch {
					calls.Go(func() {
						if _, err := m.ask(t.Context()); v.status(err) == status {
							lost.Add(1)
						} else if err != nil {
							t.Error(err)
						}
					})
				}
				calls.Wait()
				testkit.Equal(t, fmt.Sprint("lost to ", status, ", bare: ", p == nil), lost.Load(), want)
			}
		}
	})
}

func TestAnyOtherWriteIsResentOnlyIfDeclined(t *testing.T) {
	eachVendor(t, func(t *testing.T, v vendor) {
		for status, want := range map[int]outcome{429: {true, 2}, 529: {true, 2}, 500: {false, 1}, 503: {false, 1}} {
			requests := serve(t, v.failFor(time.Millisecond, status))
			err := v.connect(preset(t), 0).createBatch(t.Context())
			testkit.Equal(t, fmt.Sprint("after ", status), outcome{err == nil, requests.Load()}, want)
		}
	})
}

func TestALongStreamArrivesAndAStalledOneFails(t *testing.T) {
	eachVendor(t, func(t *testing.T, v vendor) {
		serve(t, v.events(30, 4*time.Minute, false))
		events, err := v.connect(preset(t), 0).stream(t.Context())
		testkit.Is(t, err)
		testkit.Equal(t, "events", events, 30)

		requests := serve(t, v.events(3, time.Second, true))
		p := testkit.Build(t, policies.Extend("llm").IdleTimeout(time.Minute).Builder("model"))
		began := time.Now()
		events, err = v.connect(p, 0).stream(t.Context())
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.Equal(t, "events", events, 3)
		testkit.Equal(t, "time", time.Since(began), 63*time.Second)
		testkit.Equal(t, "requests", requests.Load(), 1)
	})
}

func TestARefusalOfAnSDKsSecondTryDoesNotPromiseThatNothingRan(t *testing.T) {
	eachVendor(t, func(t *testing.T, v vendor) {
		requests := serve(t, v.failFor(forever, 503))
		p, _ := testkit.Recorded(t, breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour}))
		_, err := v.connect(p, 2).ask(t.Context())
		testkit.Equal(t, "requests", requests.Load(), 1)
		testkit.Is(t, err, breaker.ErrOpen)
		testkit.IsNot(t, err, pipeline.ErrRejected)

		_, err = v.connect(p, 0).ask(t.Context())
		testkit.Is(t, err, breaker.ErrOpen, pipeline.ErrRejected)
	})
}

func TestWhatAnSDKsErrorsMeanToAPlainPipeline(t *testing.T) {
	eachVendor(t, func(t *testing.T, v vendor) {
		for status, want := range map[int]struct {
			attempts int
			circuit  breaker.State
		}{400: {1, breaker.Closed}, 404: {1, breaker.Closed}, 429: {2, breaker.Closed}, 529: {2, breaker.Open}} {
			serve(t, v.failFor(forever, status))
			circuit := breaker.New(breaker.Config{ConsecutiveFailures: 1})
			p, events := testkit.Recorded(t, circuit, retry.New(retry.Config{MaxAttempts: 2}))
			_, err := pipeline.Get(t.Context(), p, func(ctx context.Context) (string, error) { return v.connect(nil, 0).ask(ctx) })
			testkit.Equal(t, "status", v.status(err), status)
			testkit.Equal(t, fmt.Sprint("attempts at ", status), len(events.Events(pipeline.AttemptEnded)), want.attempts)
			testkit.Equal(t, fmt.Sprint("circuit after ", status), circuit.State(), want.circuit)
		}
	})
}
