package keyed

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/seawall-go/seawall/pipeline"
)

// Update changes the recipe, and gives it to every pipeline as
// [pipeline.Pipeline.Update] does. If it has a mistake for any, nothing changes.
// Observers must not use the group when they hear of it.
//
// Keys share what the new recipe shares among them. A policy that was shared and
// still is keeps its state, and stands in for the recipe's own with keys that
// come later. One that starts or stops being shared starts afresh.
//
// A group that is not idempotent stays so, for later keys too, unless the new
// recipe calls [pipeline.Builder.Idempotent].
func (g *Group) Update(recipe Recipe) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	pipelines := g.alive()
	builders := make([]*pipeline.Builder, len(pipelines))
	cautious := false
	for i, p := range pipelines {
		builders[i] = recipe(p.Key())
		cautious = cautious || !p.Idempotent() && !builders[i].StatesIdempotent()
		if err := cmp.Or(g.checkName(builders[i]), builders[i].Validate()); err != nil {
			return err
		}
	}
	h := g.newHandover(pipelines, builders)
	for i, p := range pipelines {
		wasShared := common(p.Policies(), g.builder(p.Key()).Policies())
		isShared := common(builders[i].Policies(), recipe(p.Key()).Policies())
		if err := h.update(p, withCaution(builders[i], cautious), wasShared, isShared); err != nil {
			return err
		}
	}
	g.recipe, g.standIns, g.cautious = recipe, h.standIns, cautious
	return nil
}

func withCaution(b *pipeline.Builder, cautious bool) *pipeline.Builder {
	if cautious && !b.StatesIdempotent() {
		b.Idempotent(false)
	}
	return b
}

// builder returns the recipe's for a key, with the stand-ins in place.
func (g *Group) builder(key string) *pipeline.Builder {
	b := withCaution(g.recipe(key), g.cautious)
	if len(g.standIns) > 0 {
		for _, policy := range stateful(b.Policies()) {
			if running := g.standIns[policy]; running != nil {
				b.Replace(running)
			}
		}
	}
	return b
}

// A handover pairs the shared policies of a new recipe with running ones.
type handover struct {
	standIns map[pipeline.Policy]pipeline.Policy
	taken    map[pipeline.Policy]bool // those that stand in for one
}

// newHandover starts with the pairs that are known: the new recipe may hand out
// a policy that is running, or one that already has a stand-in.
func (g *Group) newHandover(pipelines []*pipeline.Pipeline, builders []*pipeline.Builder) handover {
	h := handover{map[pipeline.Policy]pipeline.Policy{}, map[pipeline.Policy]bool{}}
	running := map[pipeline.Policy]bool{}
	for _, p := range pipelines {
		for _, policy := range stateful(p.Policies()) {
			running[policy] = true
		}
	}
	for _, b := range builders {
		for _, policy := range stateful(b.Policies()) {
			if standIn := cmp.Or(g.standIns[policy], policy); running[standIn] {
				h.pair(policy, standIn)
			}
		}
	}
	return h
}

func (h handover) pair(policy, standIn pipeline.Policy) {
	h.standIns[policy], h.taken[standIn] = standIn, true
}

func (h handover) update(p *pipeline.Pipeline, b *pipeline.Builder, wasShared, isShared []pipeline.Policy) error {
	for _, old := range wasShared {
		if h.taken[old] || ofKind(isShared, old.Kind()) == nil {
			b.Afresh(old.Kind())
		}
	}
	for _, policy := range isShared {
		if standIn := h.standIns[policy]; standIn != nil || ofKind(wasShared, policy.Kind()) == nil {
			b.Replace(cmp.Or(standIn, policy)).Afresh(policy.Kind())
		}
	}
	err := p.Update(b)
	for _, policy := range isShared {
		h.pair(policy, ofKind(p.Policies(), policy.Kind()))
	}
	return err
}

// stateful keeps the pointers: only their equality means that state is the same.
func stateful(policies []pipeline.Policy) []pipeline.Policy {
	return slices.DeleteFunc(policies, func(p pipeline.Policy) bool { return reflect.TypeOf(p).Kind() != reflect.Pointer })
}

// common returns the policies whose state is in both lists.
func common(a, b []pipeline.Policy) []pipeline.Policy {
	return slices.DeleteFunc(stateful(a), func(p pipeline.Policy) bool { return !slices.Contains(b, p) })
}

func ofKind(policies []pipeline.Policy, k pipeline.Kind) pipeline.Policy {
	if at := slices.IndexFunc(policies, func(p pipeline.Policy) bool { return p.Kind() == k }); at >= 0 {
		return policies[at]
	}
	return nil
}
