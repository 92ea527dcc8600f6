package dashboard_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func newRegistry(t *testing.T) *policies.Registry {
	t.Helper()
	r, err := policies.New()
	testkit.Is(t, err)
	return r
}

func register(t *testing.T, r *policies.Registry, b *pipeline.Builder) *pipeline.Pipeline {
	t.Helper()
	p := testkit.Build(t, b)
	testkit.Is(t, r.Register(p))
	return p
}

func breakerOf(p *pipeline.Pipeline) *breaker.Breaker {
	b, _ := pipeline.Find[*breaker.Breaker](p)
	return b
}

func asDana(*http.Request) (string, bool) { return "dana", true }

// peers is a fleet that always looks the same, and passes orders straight back.
type peers struct {
	view       breaker.PeerView
	membership *breaker.Membership
}

func (*peers) MayProbe() bool           { return true }
func (p *peers) View() breaker.PeerView { return p.view }

func (p *peers) Order(_ context.Context, o breaker.Order) error {
	p.membership.Obey(o)
	return nil
}

func join(t *testing.T, p *pipeline.Pipeline, view breaker.PeerView) {
	t.Helper()
	fleet := &peers{view: view}
	var joined bool
	fleet.membership, joined = breakerOf(p).Join(fleet)
	testkit.Equal(t, "joined", joined, true)
}
