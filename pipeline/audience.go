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
	if cause != nil && cause.wants&Changed != 0 {
		cause.report(Changed, decision, figures)
		if p := cause.plan.pipeline; p.plan.Load() != cause.plan {
			a.tell(p.plan.Load().withoutObservers(cause.plan.observers), decision, figures) // those attached in mid-call
		}
		told[cause.plan.pipeline.name] = true
	}
	for _, p := range slices.Backward(a.members.Members()) {
		told[p.name] = told[p.name] || a.tell(p.plan.Load(), decision, figures)
	}
}

// tell reports whether p has the policy, and observers to tell of its change.
func (a *Audience) tell(p *plan, decision string, figures []slog.Attr) bool {
	s := p.stageWith(a)
	if s == nil || len(p.observers) == 0 {
		return false
	}
	p.notify(context.Background(), Event{Type: Changed, Policy: s.policy.Kind().Name, Decision: decision, Figures: slices.Clone(figures)})
	return true
}

func (p plan) withoutObservers(those []*subscription) *plan {
	p.observers = slices.DeleteFunc(slices.Clone(p.observers), func(s *subscription) bool { return slices.Contains(those, s) })
	return &p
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
