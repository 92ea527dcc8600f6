package policies

import (
	"reflect"
	"slices"

	"github.com/seawall-go/seawall/pipeline"
)

// A share is a section whose policy, state and all, is another pipeline's.
type share struct {
	section int
	owner   string // empty in a layer
	at      place
}

// addShare gives l one entry of its list shares, or reports it.
func (c *compiler) addShare(l *layer, key string, at place) {
	switch section, ok := c.format.section(key); {
	case l.shared:
		c.add(at, keyShares, "is for an entry of pipelines: one of policies has no state, and its heirs do not inherit shares")
	case !ok:
		c.add(at, keyShares, "%s is not a policy such as breaker%s", shown(key), c.hint(keyShares, key, c.format.stateful))
	case c.format[section].stateless:
		c.add(at, keyShares, "%s has no state to share: its settings are inherited anyway", key)
	case !c.format[section].ignored && !slices.ContainsFunc(l.shares, func(s share) bool { return s.section == section }):
		l.shares = append(l.shares, share{section: section, at: at})
	}
}

// stateful returns the keys of the sections that can be shared.
func (f format) stateful() []string {
	return slices.DeleteFunc(slices.Clone(f), func(s *Section) bool { return s.stateless }).keys()
}

// takeShares finds the owner of each: the parent, or whoever that has it from.
func (r *resolved) takeShares(wanted []share, parent *definition) {
	r.shares, r.depth = nil, 0
	if len(wanted) == 0 || parent == nil || !parent.fresh {
		return
	}
	r.depth = parent.resolved.depth + 1
	for _, s := range wanted {
		if s.owner = parent.resolved.ownerOf(s.section); s.owner == "" {
			s.owner = parent.name
		}
		r.shares = append(r.shares, s)
	}
	slices.SortFunc(r.shares, func(a, b share) int { return a.section - b.section })
}

// ownerOf returns the pipeline whose policy r uses for a section, if not its own.
func (r *resolved) ownerOf(section int) string {
	if at := slices.IndexFunc(r.shares, func(s share) bool { return s.section == section }); at >= 0 {
		return r.shares[at].owner
	}
	return ""
}

// checkShares reports what d cannot take from its parent.
func (c *compiler) checkShares(d *definition, wanted []share) {
	for _, s := range wanted {
		if d.resolved.orphan {
			return
		}
		if d.parent == nil || d.parent.shared {
			c.add(s.at, keyShares, "needs a pipeline to share with: write extends with the name of one, and not that of a preset or an entry of policies")
			return
		}
		theirs, ours := c.viewOf(d.parent.resolved.sections[s.section]), c.viewOf(d.resolved.sections[s.section])
		switch {
		case !theirs.on:
			c.add(s.at, keyShares, "%s has no %s to share", d.parent.name, ours.key)
			continue
		case !ours.on:
			c.add(ours.at, ours.key, "is off, but is shared with %s (%v): take it out of shares", d.parent.name, s.at.Origin)
			continue
		}
		for f := range ours.fields {
			if !theirs.same(ours, f) {
				at, key := ours.blame(theirs.merged, f)
				c.add(at, key, "changes %s from %s to %s, but %s is shared with %s (%v): change it there, or take it out of shares",
					ours.path(f), theirs.text(f), ours.text(f), ours.key, d.parent.name, s.at.Origin)
				break
			}
		}
	}
}

// A directory finds a pipeline by name, or returns nil.
type directory func(name string) *pipeline.Pipeline

// borrowed returns the running policies that r shares.
func (r *resolved) borrowed(find directory) []pipeline.Policy {
	var policies []pipeline.Policy
	for _, s := range r.shares {
		if owner := find(s.owner); owner != nil {
			kinds := r.sections[s.section].kinds()
			policies = append(policies, slices.DeleteFunc(owner.Policies(), func(p pipeline.Policy) bool { return !slices.Contains(kinds, p.Kind()) })...)
		}
	}
	return policies
}

// sharedKinds returns those of the policies that r shares. An update must not
// reconfigure them: they are another pipeline's.
func (r *resolved) sharedKinds() []pipeline.Kind {
	var kinds []pipeline.Kind
	for _, s := range r.shares {
		kinds = append(kinds, r.sections[s.section].kinds()...)
	}
	return kinds
}

func (m *merged) kinds() []pipeline.Kind {
	var kinds []pipeline.Kind
	for _, p := range m.policies() {
		kinds = append(kinds, p.Kind())
	}
	return kinds
}

// hasAll reports whether p runs these very policies.
func hasAll(p *pipeline.Pipeline, policies []pipeline.Policy) bool {
	return !slices.ContainsFunc(policies, func(policy pipeline.Policy) bool {
		return !reflect.ValueOf(policy).Comparable() || !slices.Contains(p.Policies(), policy)
	})
}
