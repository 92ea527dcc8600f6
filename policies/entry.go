package policies

import (
	"cmp"
	"sync"

	"github.com/seawall-go/seawall/pipeline"
)

// mostBuiltAtOnce is how many new pipelines one reading builds. The rest are
// built when something first asks for them, since a file can define hundreds of
// thousands, and each takes a hundred times the memory of its line.
const mostBuiltAtOnce = 10_000

// An entry is one of a registry's pipelines.
type entry struct {
	name       string
	registered bool // built in code
	held       bool // asked for by name; needs the registry's mu

	mu       sync.Mutex
	pipeline *pipeline.Pipeline
	// unbuilt is its definition until then. That is valid, and shares nothing.
	unbuilt *resolved
}

func byName(a, b *entry) int { return cmp.Compare(a.name, b.name) }

func (e *entry) is(p *pipeline.Pipeline) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.pipeline == p
}

// pipelineOf must be called without r.mu, since building runs observers.
func (r *Registry) pipelineOf(e *entry) *pipeline.Pipeline {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.unbuilt != nil {
		e.pipeline, _ = r.builder(e.name, e.unbuilt, nil, nil).Build()
		e.unbuilt = nil
	}
	return e.pipeline
}

func (r *Registry) pipelinesOf(entries []*entry) []*pipeline.Pipeline {
	all := make([]*pipeline.Pipeline, len(entries))
	for i, e := range entries {
		all[i] = r.pipelineOf(e)
	}
	return all
}

// redefine gives e another definition to be built from, if it still can.
func (e *entry) redefine(d *resolved) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.unbuilt == nil || d.shares != nil {
		return false
	}
	e.unbuilt = d
	return true
}
