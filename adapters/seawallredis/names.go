package seawallredis

import (
	"cmp"
	"slices"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// A member is a breaker of the registry, and what Redis knows it by.
type member struct {
	breaker   *breaker.Breaker
	pipelines []*pipeline.Pipeline
	// ids has one for each name that the breaker goes by, in order of name.
	// Reports go under the first. An order under any of them holds for all.
	ids []string
	// formerIDs may hold an override that was given under another rule for names.
	formerIDs []string
	// isKey is whether the first id is that of one key of a group.
	isKey bool

	names, formerNames []name
}

// A name is that of a pipeline, a whole group, or one of its keys.
type name struct {
	pipeline, key string
	isKey         bool
}

func (n name) id() string {
	if n.key == "" {
		return escape(n.pipeline)
	}
	return escape(n.pipeline) + "/" + escape(n.key)
}

// A roll is a registry's members, in the order in which they choose their ids.
type roll struct {
	members   []*member
	byBreaker map[*breaker.Breaker]*member
}

// takeRoll lists the registry's breakers, and gives no id to two of them.
func takeRoll(registry *policies.Registry) roll {
	pipelines, groups := registry.Pipelines(), registry.Groups()
	r := roll{byBreaker: make(map[*breaker.Breaker]*member, len(pipelines))}
	for _, p := range pipelines {
		if m := r.add(p); m != nil {
			m.names = append(m.names, name{p.Name(), p.Key(), p.Key() != ""})
		}
	}
	for _, g := range groups {
		r.addGroup(g)
	}

	taken := make(map[string]bool, len(r.members))
	for _, m := range r.members {
		m.takeIDs(taken)
	}
	for _, m := range r.members {
		m.findFormerIDs(taken)
	}
	return r
}

// add returns nil if p has no breaker.
func (r *roll) add(p *pipeline.Pipeline) *member {
	b, ok := pipeline.Find[*breaker.Breaker](p)
	if !ok {
		return nil
	}
	m := r.member(b)
	m.pipelines = append(m.pipelines, p)
	return m
}

func (r *roll) member(b *breaker.Breaker) *member {
	m := r.byBreaker[b]
	if m == nil {
		m = &member{breaker: b}
		r.byBreaker[b], r.members = m, append(r.members, m)
	}
	return m
}

// addGroup names a breaker that the recipe gives to every key after the group,
// however few keys there are so far.
func (r *roll) addGroup(g *keyed.Group) {
	pipelines, common := g.Pipelines(), breakerAmong(g.Policies())
	isShared := r.byBreaker[common] != nil || slices.ContainsFunc(pipelines, func(p *pipeline.Pipeline) bool {
		b, ok := pipeline.Find[*breaker.Breaker](p)
		return ok && b == common && p.Key() != keyed.OverflowKey
	})
	if isShared {
		m := r.member(common)
		m.names = append(m.names, name{pipeline: g.Name()})
	}
	for _, p := range pipelines {
		switch m, key := r.add(p), (name{g.Name(), p.Key(), true}); {
		case m == nil:
		case isShared && m.breaker == common:
			m.formerNames = append(m.formerNames, key)
		default:
			m.names = append(m.names, key)
		}
	}
}

func breakerAmong(policies []pipeline.Policy) *breaker.Breaker {
	for _, policy := range policies {
		if b, ok := policy.(*breaker.Breaker); ok {
			return b
		}
	}
	return nil
}

// takeIDs lengthens an id that another breaker has, as a pipeline has that of
// the empty key in a group of its name. No name's own id ends in a slash.
func (m *member) takeIDs(taken map[string]bool) {
	slices.SortFunc(m.names, func(a, b name) int {
		return cmp.Or(cmp.Compare(a.pipeline, b.pipeline), cmp.Compare(a.key, b.key))
	})
	m.isKey = m.names[0].isKey
	for _, n := range slices.CompactFunc(m.names, func(a, b name) bool { return a.pipeline == b.pipeline && a.key == b.key }) {
		id := n.id()
		for taken[id] {
			id += "/"
		}
		taken[id], m.ids = true, append(m.ids, id)
	}
}

// findFormerIDs covers what format 1 allows: a shared breaker under its one key,
// or, with more than one, under the group's name.
func (m *member) findFormerIDs(taken map[string]bool) {
	if m.isKey && len(m.pipelines) > 1 {
		m.formerNames = append(m.formerNames, name{pipeline: m.names[0].pipeline})
	}
	for _, n := range m.formerNames {
		if id := n.id(); !taken[id] {
			m.formerIDs = append(m.formerIDs, id)
		}
	}
}
