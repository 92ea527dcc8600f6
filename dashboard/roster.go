package dashboard

import (
	"sync"

	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// A roster has a tracker for each pipeline and group of a registry, from the
// moment that it joins.
type roster struct {
	registry  *policies.Registry
	pipelines *trackers[*pipeline.Pipeline]
	groups    *trackers[*keyed.Group]
}

func newRoster(registry *policies.Registry, o *overrides) *roster {
	r := &roster{
		registry:  registry,
		pipelines: newTrackers(registry.Pipelines, func(p *pipeline.Pipeline) *tracker { return trackPipeline(p, o) }),
		groups:    newTrackers(registry.Groups, func(g *keyed.Group) *tracker { return trackGroup(g, o) }),
	}
	r.pipelines.forget = func(p *pipeline.Pipeline) { o.forget(p, registry.LastReload().At) }
	registry.OnAdd(r.add) // first, so that none is missed
	r.add(registry.Pipelines(), registry.Groups())
	return r
}

func (r *roster) add(pipelines []*pipeline.Pipeline, groups []*keyed.Group) {
	r.pipelines.add(pipelines)
	r.groups.add(groups)
}

type trackers[Subject comparable] struct {
	list  func() []Subject
	track func(Subject) *tracker
	// forget, if set, hears of each subject that has left the registry.
	forget func(Subject)

	mu        sync.Mutex
	bySubject map[Subject]*tracker
	listed    int // at the last sweep
}

func newTrackers[Subject comparable](list func() []Subject, track func(Subject) *tracker) *trackers[Subject] {
	return &trackers[Subject]{list: list, track: track, bySubject: map[Subject]*tracker{}}
}

type tracked[Subject any] struct {
	subject Subject
	*tracker
}

func (t *trackers[Subject]) add(subjects []Subject) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range subjects {
		t.of(s)
	}
	// Reloads can drop pipelines for years with nobody looking at the page.
	if len(t.bySubject) > 2*t.listed {
		t.sweep()
	}
}

// current returns what is in the registry now.
func (t *trackers[Subject]) current() []tracked[Subject] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sweep()
}

// sweep forgets what has left the registry, and returns the rest.
func (t *trackers[Subject]) sweep() []tracked[Subject] {
	subjects := t.list()
	all, kept := make([]tracked[Subject], len(subjects)), make(map[Subject]*tracker, len(subjects))
	for i, s := range subjects {
		kept[s] = t.of(s)
		all[i] = tracked[Subject]{s, kept[s]}
	}
	for s := range t.bySubject {
		if kept[s] == nil && t.forget != nil {
			t.forget(s)
		}
	}
	t.bySubject, t.listed = kept, len(kept)
	return all
}

func (t *trackers[Subject]) of(s Subject) *tracker {
	if t.bySubject[s] == nil {
		t.bySubject[s] = t.track(s)
	}
	return t.bySubject[s]
}
