package overhead

import (
	"net/http"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/timeout"
)

func init() {
	standard := func(tb testing.TB, more ...pipeline.Policy) *pipeline.Pipeline {
		return testkit.Build(tb, policies.Standard("bench").Use(more...))
	}
	plain := overNoOpBase(func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
		return seawallhttp.NewTransport(standard(tb), base)
	})
	feature := func(name string, stack httpStack) {
		add(Row{"HTTP features", name, []Contender{{Seawall, overNoOpBase(stack)}, {"the plain transport", plain}}})
	}
	feature("a pipeline for each host", func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
		g, err := keyed.New(func(string) *pipeline.Builder { return policies.Standard("bench") }, keyed.Config{})
		testkit.Is(tb, err)
		return seawallhttp.NewKeyedTransport(g, base)
	})
	feature("a pipeline for each of two routes", func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
		return seawallhttp.NewTransport(standard(tb), base,
			seawallhttp.WithRoute("POST /reports", standard(tb)), seawallhttp.WithRoute("GET /orders/{id}", standard(tb)))
	})
	feature("failover, spread over two base URLs", func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
		targets := failover.New(failover.Config{Targets: []string{"http://bench.test", "http://spare.test"}, Spread: true})
		return seawallhttp.NewTransport(standard(tb, targets), base)
	})
	feature("an idle timeout", func(tb testing.TB, base http.RoundTripper) http.RoundTripper {
		return seawallhttp.NewTransport(standard(tb, timeout.Idle(time.Minute)), base)
	})
}

func overNoOpBase(stack httpStack) func(testing.TB) Op {
	return func(tb testing.TB) Op { return httpNoOp(100)(tb, stack) }
}
