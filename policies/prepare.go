package policies

import (
	"slices"
	"strings"

	"github.com/seawall-go/seawall/pipeline"
)

// A preparation works out the changes that a new catalog brings.
type preparation struct {
	*Registry
	changes
	compiler  *compiler
	new       map[string]*entry
	lastValid []*merged // the sections of the latest new pipeline
	updated   map[string]bool
}

// prepare builds the pipelines that are new, and readies updates for those whose
// settings differ. The rest are not touched.
func (r *Registry) prepare(c *compiler, next catalog) changes {
	p := preparation{Registry: r, compiler: c, new: map[string]*entry{}, updated: map[string]bool{}}
	var byDepth [][]id // a pipeline comes after those that it shares with
	for _, name := range next.ids() {
		if depth := next[name].depth; !name.shared {
			byDepth = append(byDepth, make([][]id, max(depth+1-len(byDepth), 0))...)
			byDepth[depth] = append(byDepth[depth], name)
		}
	}
	for _, id := range slices.Concat(byDepth...) {
		p.preparePipeline(id.name, next[id], r.catalog[id])
	}
	for _, e := range r.groupEntries() {
		if d := next[e.definition]; d != nil {
			p.prepareGroup(e, d, r.catalog[e.definition])
		}
	}
	slices.SortFunc(p.added, byName)
	slices.Sort(p.changed)
	p.changed = slices.Compact(p.changed)
	return p.changes
}

func (p *preparation) preparePipeline(name string, d, old *resolved) {
	differs := old != nil && !d.sameSettings(old)
	switch {
	case old == nil:
		if !p.add(name, d) {
			return
		}
	case differs:
		if !p.valid(d, p.builder(name, d, old, p.find).Validate()) {
			return
		}
		p.changed, p.updated[name] = append(p.changed, name), true
	}
	if !differs && !p.ownerUpdated(d) {
		return
	}
	p.updates = append(p.updates, func() error {
		// Only an owner's update shows which policy it has from then on.
		if p.entry(name).redefine(d) || !differs && hasAll(p.running(name), d.borrowed(p.running)) {
			return nil
		}
		return p.running(name).Update(p.builder(name, d, old, p.running))
	})
}

func (p *preparation) add(name string, d *resolved) bool {
	e := &entry{name: name}
	var err error
	switch {
	case len(p.added) < mostBuiltAtOnce || d.shares != nil:
		e.pipeline, err = p.builder(name, d, nil, p.find).Build()
	case slices.Equal(d.sections, p.lastValid):
		e.unbuilt = d
	default:
		e.unbuilt, err = d, d.builder(name).Validate()
	}
	if !p.valid(d, err) {
		return false
	}
	p.lastValid = d.sections
	p.added, p.new[name] = append(p.added, e), e
	return true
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
	if e := p.new[name]; e != nil {
		return p.pipelineOf(e)
	}
	return p.running(name)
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
