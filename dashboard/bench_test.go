package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// BenchmarkStateWithFullHistory is inside the package so that it can age the
// trackers: a benchmark has no virtual time.
func BenchmarkStateWithFullHistory(b *testing.B) {
	r, err := policies.New()
	pipelines := make([]*pipeline.Pipeline, 1000)
	for i := range pipelines {
		pipelines[i] = testkit.Build(b, policies.Standard(fmt.Sprint("service-", i)).Replace(retry.New(retry.Config{MaxAttempts: 1})))
	}
	testkit.Is(b, errors.Join(err, r.Register(pipelines...)))
	h, _ := New(r).(*handler)
	for _, p := range h.roster.pipelines.current() {
		for range historySteps {
			p.began -= step
			testkit.Repeat(context.Background(), p.subject, 10, testkit.Succeed)
			testkit.Repeat(context.Background(), p.subject, 1, testkit.Fail)
		}
	}
	serveStates(b, h, "/state.json")
}

func BenchmarkSearchOfALargeGroup(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r, err := policies.New()
			testkit.Is(b, err)
			g, err := keyed.New(func(string) *pipeline.Builder { return policies.Standard("hosts") }, keyed.Config{MaxKeys: size})
			testkit.Is(b, errors.Join(err, r.RegisterGroup(g)))
			for i := range size {
				_, err := g.Pipeline(fmt.Sprint("host-", i))
				testkit.Is(b, err)
			}
			serveStates(b, New(r), "/state.json?find=host")
		})
	}
}

func serveStates(b *testing.B, h http.Handler, target string) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		b.SetBytes(int64(w.Body.Len()))
	}
}
