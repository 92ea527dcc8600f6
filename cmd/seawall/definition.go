package main

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/policies"
)

// A definition looks up values by paths such as "retry.max_attempts". One that
// is absent reads as zero.
type definition struct {
	policies.Explanation
	// namesake is where a shared definition has this pipeline's name, if one does.
	namesake policies.Origin
}

// definitionsOf yields the shared ones, and then the pipelines.
func definitionsOf(r *policies.Registry) iter.Seq[definition] {
	return func(yield func(definition) bool) {
		shared := map[string]policies.Origin{}
		for e := range r.Explanations() {
			if !yield(definition{e, shared[e.Name]}) {
				return
			}
			if e.Shared {
				shared[e.Name] = e.Origin
			}
		}
	}
}

func (d definition) has(section string) bool {
	return slices.ContainsFunc(d.Chain, func(s policies.Stage) bool { return s.Section == section })
}

func (d definition) value(path string) policies.Value {
	section, key, _ := strings.Cut(path, ".")
	for _, stage := range d.Chain {
		for _, v := range stage.Values {
			if stage.Section == section && v.Key == key {
				return v
			}
		}
	}
	return policies.Value{}
}

func get[T int64 | float64 | bool | time.Duration](d definition, path string) T {
	v, _ := d.value(path).Value.Any().(T)
	return v
}

func (d definition) duration(path string) time.Duration { return get[time.Duration](d, path) }

func (d definition) count(path string) int64 { return get[int64](d, path) }

// originOf returns the line of the first of paths that a source sets or, failing
// that, of the definition.
func (d definition) originOf(paths ...string) policies.Origin {
	for _, path := range paths {
		if origin := d.value(path).Origin; isStated(origin) {
			return origin
		}
	}
	return d.Origin
}

// isStated reports whether origin is in a file or a variable, and not a preset.
func isStated(origin policies.Origin) bool {
	return origin.Line != 0 || strings.HasPrefix(origin.File, "env ")
}
