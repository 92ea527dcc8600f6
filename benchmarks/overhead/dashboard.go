package overhead

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// NoDashboard is Seawall doing the same job with no dashboard mounted.
const NoDashboard = "no dashboard"

func init() {
	add(Row{"dashboard", "four policies, selects on Done", []Contender{
		{Seawall, func(tb testing.TB) Op {
			p := testkit.Build(tb, fourPolicies())
			mountDashboard(tb, p)
			return seawallOp(p, selectsOnDone)
		}},
		{NoDashboard, func(tb testing.TB) Op { return seawallOp(testkit.Build(tb, fourPolicies()), selectsOnDone) }},
	}}, Row{"dashboard", "state.json, 1,000 pipelines", []Contender{{Seawall, stateOfAThousand}}})
}

func mountDashboard(tb testing.TB, pipelines ...*pipeline.Pipeline) http.Handler {
	tb.Helper()
	r, err := policies.New()
	if err == nil {
		err = r.Register(pipelines...)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return dashboard.New(r)
}

// stateOfAThousand has pipelines of the standard preset that have all had
// calls. A benchmark in package dashboard also fills their history.
func stateOfAThousand(tb testing.TB) Op {
	pipelines := make([]*pipeline.Pipeline, 1000)
	for i := range pipelines {
		pipelines[i] = testkit.Build(tb, policies.Standard(fmt.Sprint("service-", i)))
	}
	h := mountDashboard(tb, pipelines...)
	for _, p := range pipelines {
		for range 10 {
			if err := seawallOp(p, selectsOnDone)(tb.Context()); err != nil {
				tb.Fatal(err)
			}
		}
	}
	return func(ctx context.Context) error {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/state.json", nil))
		if w.Code != http.StatusOK || w.Body.Len() < 100*len(pipelines) {
			return fmt.Errorf("got status %d and %d bytes", w.Code, w.Body.Len())
		}
		return nil
	}
}
