package policies

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/seawall-go/seawall/internal/suggest"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// ErrUnknown matches the error for a name that a registry does not have.
var ErrUnknown = errors.New("policies: unknown name")

// A Registry holds a program's pipelines by name. It is safe for concurrent
// use, starts no goroutine, and needs no closing.
type Registry struct {
	format    format
	sources   []source
	observers []pipeline.Observer
	classify  func(error) pipeline.Class
	journal   journal

	// reloading is held from reading the sources until every pipeline has its
	// new settings. It is taken before mu.
	reloading sync.Mutex
	tried     reading // the latest, whether or not it was applied

	// mu is never held while a policy or an observer runs.
	mu        sync.Mutex
	catalog   catalog // changed under both locks
	pipelines map[string]*entry
	groups    map[string]*groupEntry
	listeners []*listener
	last      Reload
}

// New returns a registry, with a pipeline for each that its sources define. It
// needs no source. Mistakes in the sources are returned together, in an [*Error].
func New(opts ...Option) (*Registry, error) {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	format, err := builtin.with(o.sections)
	if err != nil {
		return nil, err
	}
	observers := withLogging(withTelemetry(o.observers), o.logger)
	if err := pipeline.New("registry").Observe(observers...).Validate(); err != nil {
		return nil, err
	}
	r := &Registry{
		format: format, sources: o.sources, observers: observers, classify: o.classify,
		journal:   newJournal(observers, o.logger),
		pipelines: map[string]*entry{}, groups: map[string]*groupEntry{},
	}
	if _, err := r.apply(read(r.sources)); err != nil {
		return nil, err
	}
	return r, nil
}

// Load is [New] with files alone. Each applies over those before it.
func Load(paths ...string) (*Registry, error) { return New(WithFiles(paths...)) }

// Pipeline returns the pipeline of a name: the same one every time, which
// follows reloads. From then on, a reload that would drop it is refused.
func (r *Registry) Pipeline(name string) (*pipeline.Pipeline, error) {
	e, err := r.hold(name)
	if err != nil {
		return nil, err
	}
	return r.pipelineOf(e), nil
}

func (r *Registry) hold(name string) (*entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.pipelines[name]; e != nil {
		e.held = true
		return e, nil
	}
	if r.catalog[id{name, true}] != nil {
		return nil, fmt.Errorf("%w: %q is a definition to share, not a pipeline: add one under pipelines that extends it", ErrUnknown, name)
	}
	return nil, unknown(name, slices.Sorted(maps.Keys(r.pipelines)))
}

func unknown(name string, known []string) error {
	return fmt.Errorf("%w %q%s", ErrUnknown, name, suggest.Hint(name, known))
}

// Pipelines returns every pipeline that the sources define or the program has
// registered, in order of name. It is for looking on: unlike [Registry.Pipeline]
// it does not stop a reload from dropping one, which then keeps its settings.
func (r *Registry) Pipelines() []*pipeline.Pipeline {
	r.mu.Lock()
	entries := slices.Collect(maps.Values(r.pipelines))
	r.mu.Unlock()
	slices.SortFunc(entries, byName)
	return r.pipelinesOf(entries)
}

// Register adds pipelines that were built in code, so that they can be found by
// name and listed. They stay as they are: reloads and the registry's observers
// do not reach them. If another pipeline has the name of any, none is added.
func (r *Registry) Register(p ...*pipeline.Pipeline) error {
	added, err := r.register(p)
	r.announce(added, nil)
	return err
}

func (r *Registry) register(pipelines []*pipeline.Pipeline) (added []*entry, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := map[string]*entry{}
	for _, p := range pipelines {
		if p == nil {
			return nil, errors.New("policies: cannot register a nil pipeline")
		}
		if e := cmp.Or(r.pipelines[p.Name()], entries[p.Name()]); e == nil {
			e = &entry{name: p.Name(), pipeline: p, registered: true}
			entries[e.name], added = e, append(added, e)
		} else if !e.is(p) {
			return nil, fmt.Errorf("policies: another pipeline is named %q", p.Name())
		}
	}
	maps.Copy(r.pipelines, entries)
	return added, nil
}

type listener func([]*pipeline.Pipeline, []*keyed.Group)

// OnAdd calls f with the pipelines and groups that join the registry from now
// until stop is called. It is called under no lock, on the goroutine that added
// them, and must not change the slices.
func (r *Registry) OnAdd(f func(pipelines []*pipeline.Pipeline, groups []*keyed.Group)) (stop func()) {
	l := new(listener(f))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners = append(r.listeners, l)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.listeners = slices.DeleteFunc(r.listeners, func(other *listener) bool { return other == l })
	}
}

func (r *Registry) announce(entries []*entry, groups []*keyed.Group) {
	if len(entries)+len(groups) == 0 {
		return
	}
	r.mu.Lock()
	listeners := slices.Clone(r.listeners)
	r.mu.Unlock()
	for _, l := range listeners {
		(*l)(r.pipelinesOf(entries), groups)
	}
}

func (r *Registry) entry(name string) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pipelines[name]
}

// running is a [directory] of the registry's pipelines.
func (r *Registry) running(name string) *pipeline.Pipeline {
	if e := r.entry(name); e != nil {
		return r.pipelineOf(e)
	}
	return nil
}

// builder returns one for d, to build with or to follow old, which may be nil.
func (r *Registry) builder(name string, d, old *resolved, find directory) *pipeline.Builder {
	b := d.builder(name).Replace(d.borrowed(find)...).Afresh(d.sharedKinds()...)
	if old != nil {
		b.Afresh(old.sharedKinds()...)
	}
	return b.Observe(r.observers...).Classify(r.classify)
}
