package policies

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

type groupEntry struct {
	group *keyed.Group
	// definition backs the group. It is zero for one that was built in code.
	definition id
	config     keyed.Config
}

// Group returns a keyed group in which each key has a pipeline of its own, made
// from the definition of a name: one under pipelines or, failing that, one under
// policies, or a preset. It is the same group every time, so c must be the same.
// Reloads reach every key, and one that would drop the definition is refused.
func (r *Registry) Group(name string, c keyed.Config) (*keyed.Group, error) {
	if g, err := r.findGroup(name, c); g != nil || err != nil {
		return g, err
	}
	g, added, err := r.makeGroup(name, c)
	if added {
		r.announce(nil, []*keyed.Group{g})
	}
	return g, err
}

func (r *Registry) findGroup(name string, c keyed.Config) (*keyed.Group, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := r.groups[name]; {
	case e == nil:
		return nil, nil
	case e.definition != id{} && e.config != c:
		return nil, fmt.Errorf("policies: the group %q was made with %+v, not %+v", name, e.config, c)
	default:
		return e.group, nil
	}
}

func (r *Registry) makeGroup(name string, config keyed.Config) (g *keyed.Group, added bool, err error) {
	r.reloading.Lock()
	defer r.reloading.Unlock()
	if g, err := r.findGroup(name, config); g != nil || err != nil {
		return g, false, err
	}
	definition := id{name, r.catalog[id{name, false}] == nil}
	d := r.catalog[definition]
	if d == nil {
		var known []string
		for _, id := range r.catalog.ids() {
			known = append(known, id.name)
		}
		return nil, false, unknown(name, known)
	}
	c := newCompiler(r.format)
	if c.validate(d, true); c.err() != nil {
		return nil, false, c.err()
	}
	if g, err = keyed.New(r.recipe(name, d, nil), config); err != nil {
		return nil, false, err
	}
	if added, err = r.addGroup(&groupEntry{g, definition, config}); err != nil {
		return nil, false, err
	}
	return g, added, nil
}

func (r *Registry) recipe(name string, d, old *resolved) keyed.Recipe {
	return func(string) *pipeline.Builder { return r.builder(name, d, old, r.running) }
}

// RegisterGroup is [Registry.Register] for a group that was built in code.
func (r *Registry) RegisterGroup(g *keyed.Group) error {
	if g == nil {
		return errors.New("policies: cannot register a nil group")
	}
	added, err := r.addGroup(&groupEntry{group: g})
	if added {
		r.announce(nil, []*keyed.Group{g})
	}
	return err
}

func (r *Registry) addGroup(e *groupEntry) (added bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := e.group.Name()
	if other := r.groups[name]; other == nil {
		r.groups[name] = e
		return true, nil
	} else if other.group != e.group {
		return false, fmt.Errorf("policies: another group is named %q", name)
	}
	return false, nil
}

// Groups returns every group that [Registry.Group] has made or the program has
// registered, in order of name.
func (r *Registry) Groups() []*keyed.Group {
	entries := r.groupEntries()
	all := make([]*keyed.Group, len(entries))
	for i, e := range entries {
		all[i] = e.group
	}
	return all
}

func (r *Registry) groupEntries() []*groupEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []*groupEntry
	for _, name := range slices.Sorted(maps.Keys(r.groups)) {
		all = append(all, r.groups[name])
	}
	return all
}
