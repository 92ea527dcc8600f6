package policies

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A catalog is every definition of a registry, presets included.
type catalog map[id]*resolved

// ids returns the shared ones, and then the pipelines, each in order of name.
func (c catalog) ids() []id {
	return slices.SortedFunc(maps.Keys(c), func(a, b id) int {
		return cmp.Or(cmp.Compare(b.list(), a.list()), cmp.Compare(a.name, b.name))
	})
}

// A compiler takes one reading of the sources to a catalog, and gathers every
// mistake on the way.
type compiler struct {
	report
	format format
	// unread is set if some document gave nothing, so that any parent may be in it.
	unread bool

	definitions map[id]*definition
	order       []*definition
	parents     []string // the names to suggest
	blank       *resolved
	rank        int // of the latest document that applies

	// Heirs share sections, so each is looked into once.
	views    map[*merged]*view
	mistakes map[*merged][]mistake
}

// A definition is the layers of one name, and its place in the family tree.
type definition struct {
	id
	layers   []*layer
	parent   *definition
	children []*definition // may keep one that has moved away
	resolved *resolved
	fresh    bool
	visiting bool
}

func newCompiler(f format) *compiler {
	return &compiler{
		report: newReport(), format: f, blank: newResolved(f), definitions: map[id]*definition{},
		views: map[*merged]*view{}, mistakes: map[*merged][]mistake{},
	}
}

// compile applies the documents one at a time. What is locked after one must
// hold after the next, and that is how no later document gets round a lock.
func (c *compiler) compile(documents reading) catalog {
	byRank := [][]*layer{c.presetLayers()}
	for _, d := range documents {
		byRank = append(byRank, c.layersOf(d, place{Origin: d.origin, rank: len(byRank)}))
	}
	byRank[0] = withoutRedefined(byRank[0], slices.Concat(byRank[1:]...))
	defined := slices.Concat(byRank...)
	for i, d := range documents {
		if d.env.prefix != "" {
			byRank[i+1] = c.layersOfEnv(d.env, place{Origin: d.origin, rank: i + 1}, defined)
		}
	}
	for _, l := range slices.Concat(byRank...) {
		c.declare(l)
	}
	for rank, layers := range byRank {
		c.rank = rank
		for _, d := range c.affectedBy(layers) {
			c.resolve(d)
		}
	}
	all := make(catalog, len(c.order))
	for _, d := range c.order {
		all[d.id] = d.resolved
		c.validate(d.resolved, !d.shared)
		c.checkShares(d, c.sharesOf(d))
	}
	return all
}

func (c *compiler) layersOf(d document, at place) []*layer {
	if d.env.prefix != "" {
		return nil // until the names are known
	}
	if d.values != nil {
		return c.layersOfValues(d.values, at)
	}
	if d.err != nil {
		c.add(at, "", "cannot be read: %v", d.err)
		c.causes, c.unread = append(c.causes, d.err), true
		return nil
	}
	layers, ok := (&parser{compiler: c, file: at, places: sync.OnceValue(c.format.targets)}).parse(d.text)
	c.unread = c.unread || !ok
	return layers
}

func (c *compiler) declare(l *layer) {
	d := c.definitions[l.id]
	if d == nil {
		d = &definition{id: l.id}
		c.definitions[l.id], c.order = d, append(c.order, d)
		if l.shared {
			c.parents = append(c.parents, l.name)
		}
	}
	d.layers = append(d.layers, l)
	for i := range l.edits {
		c.validateAlone(&l.edits[i])
	}
}

// affectedBy returns the definitions of layers and all that descend from them,
// and marks them as not fresh.
func (c *compiler) affectedBy(layers []*layer) []*definition {
	affected := make([]*definition, len(layers))
	for i, l := range layers {
		affected[i] = c.definitions[l.id]
		affected[i].fresh = false
	}
	for i := 0; i < len(affected); i++ {
		for _, child := range affected[i].children {
			if child.fresh {
				child.fresh, affected = false, append(affected, child)
			}
		}
	}
	return affected
}

// layersSoFar returns those of d that apply at the present rank. The first
// always does, so that a parent can be in a later document than its child.
func (c *compiler) layersSoFar(d *definition) []*layer {
	n := 1
	for n < len(d.layers) && d.layers[n].at.rank <= c.rank {
		n++
	}
	return d.layers[:n]
}

// linkOf returns the link that holds for d, and whether it is an overlay's.
func (c *compiler) linkOf(d *definition) (l *link, overlaid bool) {
	for i, layer := range slices.Backward(c.layersSoFar(d)) {
		if layer.extends != nil {
			return layer.extends, i > 0
		}
	}
	return &link{}, false
}

// sharesOf returns the latest list of shares among d's layers.
func (c *compiler) sharesOf(d *definition) []share {
	for _, layer := range slices.Backward(c.layersSoFar(d)) {
		if layer.shares != nil {
			return layer.shares
		}
	}
	return nil
}

// resolve brings d and its ancestors up to date, from the top down.
func (c *compiler) resolve(d *definition) {
	var line []*definition
	for ; d != nil && !d.fresh && !d.visiting; d = c.findParent(d) {
		d.visiting, line = true, append(line, d)
	}
	if d != nil && d.visiting {
		c.reportCycle(line[slices.Index(line, d):])
	}
	for _, d := range slices.Backward(line) {
		d.resolved = c.merge(d)
		d.fresh, d.visiting = true, false
	}
}

func (c *compiler) findParent(d *definition) *definition {
	l, _ := c.linkOf(d)
	shared, pipeline := c.definitions[id{l.parent, true}], c.definitions[id{l.parent, false}]
	if shared != nil && pipeline != nil && pipeline != d {
		if at, earlier := shared.layers[0].at, pipeline.layers[0].at; shared.givesWay() {
			shared = nil
		} else if at.rank > max(l.at.rank, earlier.rank) {
			// A later document must not change what a name meant, locks and all.
			c.add(at, "", "would take the place of %s (%v) as a parent: choose another name", earlier.owner, earlier.Origin)
		}
	}
	parent := cmp.Or(shared, pipeline)
	if parent == nil && l.parent != "" && !c.unread {
		c.add(l.at, keyExtends, "nothing is named %s%s", shown(l.parent), c.hint(keyExtends, l.parent, func() []string { return c.parents }))
	}
	if parent != nil && parent != d.parent {
		parent.children = append(parent.children, d)
	}
	d.parent = parent
	return parent
}

// reportCycle blames the link from the latest document.
func (c *compiler) reportCycle(cycle []*definition) {
	const mostNamed = 20
	at := func(d *definition) place {
		l, _ := c.linkOf(d)
		return l.at
	}
	first := slices.Index(cycle, slices.MaxFunc(cycle, func(a, b *definition) int {
		return cmp.Or(cmp.Compare(at(a).rank, at(b).rank), cmp.Compare(at(b).Line, at(a).Line))
	}))
	var names []string
	for i := range min(len(cycle), mostNamed) {
		names = append(names, cycle[(first+i)%len(cycle)].name)
	}
	if len(cycle) > mostNamed {
		names = append(names, "…")
	}
	c.add(at(cycle[first]), keyExtends, "a cycle, %s -> %s: remove one of these links", strings.Join(names, " -> "), names[0])
}

func (c *compiler) merge(d *definition) *resolved {
	link, overlaid := c.linkOf(d)
	var r *resolved
	if d.parent != nil && d.parent.fresh {
		r = d.parent.resolved.heir()
	} else {
		r = c.blank.heir()
		r.orphan = link.parent != ""
	}
	r.at, r.parent = d.layers[0].at, link.parent
	if overlaid && (r.moved == nil || r.moved.at.rank <= link.at.rank) {
		r.moved = link
	}
	if d.resolved != nil && !r.orphan && !d.resolved.orphan {
		r.keepLocks(d.resolved.locks)
		c.narrow(r, d.resolved.limits)
	}
	if d.layers[0].at.isPreset() {
		r.original = c.originalPreset(d.name)
	}
	r.takeShares(c.sharesOf(d), d.parent)
	for _, l := range c.layersSoFar(d) {
		c.mergeLayer(r, l)
	}
	c.enforceLocks(r)
	return r
}

func (c *compiler) mergeLayer(r *resolved, l *layer) {
	var inherited []*merged
	if len(r.limits)+len(l.limits) > 0 {
		inherited = slices.Clone(r.sections)
	}
	r.flawed = r.flawed || l.flawed
	r.apply(l)
	for _, e := range l.edits {
		c.keepWorking(r, e.section, l.shared)
	}
	if l.at.rank <= c.rank {
		c.narrow(r, l.limits)
		c.clamp(r, l, inherited)
		r.addLocks(l.locks)
	}
}
