package policies

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/pipeline"
)

// A preparation works out the changes that a new catalog brings.
type preparation struct {
	*Registry
	changes
	compiler *compiler
	built    map[string]*pipeline.Pipeline
	updated  map[string]bool
}

// prepare builds the pipelines that are new, and readies updates for those whose
// settings differ. The rest are not touched.
func (r *Registry) prepare(c *compiler, next catalog) changes {
	p := preparation{Registry: r, compiler: c, built: map[string]*pipeline.Pipeline{}, updated: map[string]bool{}}
	ids := next.ids()
	// A pipeline comes after those that it shares with.
	slices.SortStableFunc(ids, func(a, b id) int { return cmp.Compare(next[a].depth, next[b].depth) })
	for _, id := range ids {
		if !id.shared {
			p.preparePipeline(id.name, next[id], r.catalog[id])
		}
	}
	for _, e := range r.groupEntries() {
		if d := next[e.definition]; d != nil {
			p.prepareGroup(e, d, r.catalog[e.definition])
		}
	}
	slices.SortFunc(p.added, func(a, b *pipeline.Pipeline) int { return cmp.Compare(a.Name(), b.Name()) })
	slices.Sort(p.changed)
	p.changed = slices.Compact(p.changed)
	return p.changes
}

func (p *preparation) preparePipeline(name string, d, old *resolved) {
	differs := old != nil && !d.sameSettings(old)
	switch {
	case old == nil:
		built, err := p.builder(name, d, nil, p.find).Build()
		if !p.valid(d, err) {
			return
		}
		p.added, p.built[name] = append(p.added, built), built
	case differs:
		if !p.valid(d, p.builder(name, d, old, p.find).Validate()) {
			return
		}
		p.changed, p.updated[name] = append(p.changed, name), true
	}
	if !differs && !p.ownerUpdated(d) {
		return
	}
	// Only an owner's update shows which policy it has from then on.
	running := p.find(name)
	p.updates = append(p.updates, func() error {
		if !differs && hasAll(running, d.borrowed(p.running)) {
			return nil
		}
		return running.Update(p.builder(name, d, old, p.running))
	})
}

func (p *preparation) prepareGroup(e *groupEntry, d, old *resolved) {
	name, differs := e.definition.name, !d.sameSettings(old)
	if !differs && !p.ownerUpdated(d) {
		return
	}
	if recipe := p.recipe(name, d, old); p.valid(d, recipe("").Validate()) {
		p.updates = append(p.updates, func() error { return e.group.Update(recipe) })
	}
	if differs {
		p.changed = append(p.changed, name)
	}
}

func (p *preparation) find(name string) *pipeline.Pipeline {
	return cmp.Or(p.built[name], p.running(name))
}

func (p *preparation) ownerUpdated(d *resolved) bool {
	return slices.ContainsFunc(d.shares, func(s share) bool { return p.updated[s.owner] })
}

func (p *preparation) valid(d *resolved, err error) bool {
	if err != nil { // such as two sections that make policies of one kind
		p.compiler.add(d.at, "", "%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return err == nil
}
