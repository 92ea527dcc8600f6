package seawallhttp_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// Which faults a request meets depends on scheduling. What is checked does not.
func TestInAStormOfFaultsNoWriteRunsTwiceAndNothingLeaks(t *testing.T) {
	page := strings.Repeat("x", 10_000)
	faults := []http.HandlerFunc{
		answer(200, page), after(5*time.Millisecond, answer(200, page)), answer(404, page),
		answer(503, page), answer(429, page, "Content-Length", "10000"),
		hang, hangUp, then(answer(200, "half"), hang), then(answer(500, "half"), hangUp),
	}
	onLoopback(t, func(t *testing.T, r *rig) {
		r.use(
			bulkhead.New(bulkhead.Config{MaxConcurrent: 6, MaxWait: 20 * time.Millisecond}),
			breaker.New(breaker.Config{ConsecutiveFailures: 8, OpenFor: time.Millisecond}),
			retry.New(retry.Config{Delay: time.Millisecond, NoBudget: true}),
			hedge.New(hedge.Config{Delay: 2 * time.Millisecond, Budget: hedge.Budget{Burst: 1000}}),
			timeout.Attempt(40*time.Millisecond),
		)
		open := r.countOpenBodies()
		var ran, rejected sync.Map
		r.handler = func(w http.ResponseWriter, req *http.Request) {
			if _, again := ran.Swap(req.URL.Path, true); again && req.Method == http.MethodPost {
				t.Errorf("%s ran twice", req.URL.Path)
			}
			faults[int(r.hits.Load())%len(faults)](w, req)
		}
		var callers sync.WaitGroup
		for caller := range uint64(8) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(1, caller))
				for i := range 30 {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(200))*time.Millisecond)
					method := []string{http.MethodPost, http.MethodPut}[random.IntN(2)]
					req := r.request(method, strings.NewReader(strings.Repeat("y", random.IntN(100_000)))).WithContext(ctx)
					req.URL.Path = fmt.Sprintf("/%d/%d", caller, i)
					got := r.do(req)
					cancel()
					if errors.Is(got.err, pipeline.ErrRejected) {
						rejected.Store(req.URL.Path, true)
					}
					if got.err == nil && got.body != page {
						t.Errorf("a %d with %d bytes passed for whole", got.status, len(got.body))
					}
				}
			})
		}
		callers.Wait()
		testkit.Eventually(t, "every slot and body", func() bool { return r.slotsInUse() == 0 && open.Load() == 0 })
		for path := range rejected.Range {
			if _, ok := ran.Load(path); ok {
				t.Errorf("%s ran, and was reported as rejected", path)
			}
		}
	})
}
