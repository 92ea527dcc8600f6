package policies

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// Reload reads the sources again, and gives the new settings to the pipelines
// and groups already handed out. They keep their state: open circuits stay open,
// windows and budgets carry over, and calls in flight finish as they began.
//
// It is all or nothing. If a source has a mistake, or drops something that the
// program holds, nothing changes and the [*Error] says why. Either way the
// reload is logged, and counted in the metric seawall.reloads.
//
// An observer that hears of the reload must not call Reload, or ask
// [Registry.Group] for a new group.
func (r *Registry) Reload() error {
	return r.reloadIf(context.Background(), func(reading) bool { return true })
}

// A Reload is one attempt to apply the sources again.
type Reload struct {
	At time.Time
	// Err says why it was refused, or is nil if it was applied.
	Err error
}

// LastReload returns the latest, by [Registry.Reload] or [Registry.Watch]. It is
// zero before the first.
func (r *Registry) LastReload() Reload {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last
}

// Watch reloads whenever the sources change, until ctx ends. It reads them each
// second, by name, so it follows an editor's rename and the swap of a Kubernetes
// ConfigMap. Nothing is applied until two readings in a row agree, so a file
// that is being written is left alone. A bad edit is logged once.
func (r *Registry) Watch(ctx context.Context) {
	var previous reading
	settled := func(now reading) bool {
		agrees := now.equal(previous)
		previous = now
		return agrees && !now.equal(r.tried)
	}
	for ctx.Err() == nil {
		_ = r.reloadIf(ctx, settled) // the journal has it
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (r *Registry) reloadIf(ctx context.Context, wanted func(reading) bool) error {
	c, err := func() (changes, error) {
		r.reloading.Lock()
		defer r.reloading.Unlock()
		now := read(r.sources)
		if !wanted(now) {
			return changes{}, nil
		}
		c, err := r.apply(now)
		r.mu.Lock()
		r.last = Reload{time.Now(), err}
		r.mu.Unlock()
		r.journal.record(ctx, c, err)
		return c, err
	}()
	r.announce(c.added, nil)
	return err
}

// changes are what one reading does to a registry.
type changes struct {
	added            []*entry
	changed, removed []string
	// updates give running pipelines settings that are known to be valid.
	updates []func() error
}

// apply does everything that can fail before it changes anything.
func (r *Registry) apply(now reading) (changes, error) {
	r.tried = now
	c := newCompiler(r.format)
	next := c.compile(now)
	if !c.unread {
		r.checkGroups(c, next)
		r.mu.Lock()
		r.checkNames(c, next)
		r.mu.Unlock()
	}
	if err := c.err(); err != nil {
		return changes{}, err
	}
	plan := r.prepare(c, next)
	if err := r.commit(c, next, &plan); err != nil {
		return changes{}, err
	}
	var errs []error
	for _, update := range plan.updates {
		errs = append(errs, update())
	}
	return plan, errors.Join(errs...)
}

const stillInUse = "is no longer defined, but the program uses it: put it back, or restart the program"

func (r *Registry) checkGroups(c *compiler, next catalog) {
	for _, e := range r.groupEntries() {
		if d := next[e.definition]; d != nil {
			c.validate(d, true)
		} else if old := r.catalog[e.definition]; old != nil {
			c.add(old.at, "", stillInUse)
		}
	}
}

// checkNames needs mu.
func (r *Registry) checkNames(c *compiler, next catalog) {
	for name, e := range r.pipelines {
		if d := next[id{name, false}]; d != nil && e.registered {
			c.add(d.at, "", "the program has registered a pipeline of this name: choose another")
		} else if d == nil && e.held && !e.registered {
			c.add(r.catalog[id{name, false}].at, "", stillInUse)
		}
	}
}

// commit makes next the registry's catalog, unless c has found a mistake.
func (r *Registry) commit(c *compiler, next catalog, plan *changes) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkNames(c, next) // again: the program may since have taken one
	if err := c.err(); err != nil {
		return err
	}
	maps.DeleteFunc(r.pipelines, func(name string, e *entry) bool {
		gone := !e.registered && next[id{name, false}] == nil
		if gone {
			plan.removed = append(plan.removed, name)
		}
		return gone
	})
	slices.Sort(plan.removed)
	for _, e := range plan.added {
		r.pipelines[e.name] = e
	}
	r.catalog = next
	return nil
}
