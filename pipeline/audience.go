package pipeline

import (
	"context"
	"log/slog"
	"slices"

	"github.com/seawall-go/seawall/internal/weakset"
)

// An Audience is the pipelines that use a [Broadcaster]. It holds them weakly.
// The zero value is ready to use.
type Audience struct{ members weakset.Set[Pipeline] }

// Announce reports a change of state as a Changed event, once for each name
// among the pipelines. cause is the call in whose Enter or Exit the change was
// made, or nil. Call it under no lock.
func (a *Audience) Announce(cause *Call, decision string, figures ...slog.Attr) {
	told := map[string]bool{}
	if cause != nil {
		if cause.wants&Changed != 0 {
			cause.report(Changed, decision, figures)
			told[cause.plan.pipeline.name] = true
		}
	}
	for _, p := range slices.Backward(a.members.Members()) {
		if told[p.name] {
			continue
		}
		plan := p.plan.Load()
		if s := plan.stageWith(a); s != nil && len(plan.observers) > 0 {
			told[p.name] = true
			plan.notify(context.Background(), Event{Type: Changed, Policy: s.policy.Kind().Name, Decision: decision, Figures: slices.Clone(figures)})
		}
	}
}

func (a *Audience) join(p *Pipeline)  { a.members.Add(p) }
func (a *Audience) leave(p *Pipeline) { a.members.Remove(p) }

// audiencesNotIn returns those of p's policies that other lacks.
func (p *plan) audiencesNotIn(other *plan) []*Audience {
	var audiences []*Audience
	for i := range p.stages {
		if b, ok := p.stages[i].policy.(Broadcaster); ok && other.stageWith(b.Audience()) == nil {
			audiences = append(audiences, b.Audience())
		}
	}
	return audiences
}

func (p *plan) stageWith(a *Audience) *stage {
	for i := range p.stages {
		if b, ok := p.stages[i].policy.(Broadcaster); ok && b.Audience() == a {
			return &p.stages[i]
		}
	}
	return nil
}
