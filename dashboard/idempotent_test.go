package dashboard_test

import (
	"strconv"
	"testing"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

func TestTheStateTellsWhatIsIdempotent(t *testing.T) {
	for _, safe := range []bool{true, false} {
		recipe := func(string) *pipeline.Builder { return pipeline.New("crm").Idempotent(safe) }
		g, err := keyed.New(recipe, keyed.Config{})
		testkit.Is(t, err)
		r := newRegistry(t)
		testkit.Is(t, r.Register(testkit.Build(t, recipe(""))))
		testkit.Is(t, r.RegisterGroup(g))
		want := strconv.FormatBool(safe)
		stateOf(dashboard.New(r)).has(t, "pipelines.0.idempotent", want, "pipelines.1.idempotent", want)
	}
}
