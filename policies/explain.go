package policies

import (
	"cmp"
	"iter"
	"log/slog"
	"slices"

	"github.com/seawall-go/seawall/pipeline"
)

// An Explanation is a definition as it stands after merging, with where each
// part of it came from.
type Explanation struct {
	Name string
	// Shared is set for a definition under policies.
	Shared bool
	// Origin is where it was first defined.
	Origin Origin
	// Extends is its parent, if any.
	Extends string
	// Idempotent says whether a lost answer is retried. Its Key is empty.
	Idempotent Value
	// Chain has its policies, outermost first.
	Chain []Stage
	// Absent has the sections that are off because a source says so, or that
	// are locked off. They have no Kind or Values.
	Absent []Stage
}

// A Stage is one policy in an [Explanation].
type Stage struct {
	// Section is its key. The two timeouts have the same one.
	Section string
	Kind    pipeline.Kind
	// Origin is where the section was last named.
	Origin Origin
	// Lock is where the whole section was locked, or zero.
	Lock Origin
	// SharedWith is the pipeline whose own policy this is, if it is another's.
	SharedWith string
	// Values has the fields that have a value, defaults included.
	Values []Value
}

// A Value is one field of a [Stage].
type Value struct {
	// Key is, for example, "max_attempts" or "budget.ratio".
	Key   string
	Value slog.Value
	// Default is set if the policy chose the value. Origin is then zero, or is
	// where the field was unset.
	Default bool
	Origin  Origin
	// Lock is where the field, or its section, was locked, or zero.
	Lock Origin
	// Min and Max are its limits, each zero if it has none.
	Min, Max Bound
}

// A Bound is one limit of a [Value].
type Bound struct {
	Value  slog.Value
	Origin Origin
}

// Explain returns the definitions that the sources have: the shared ones, and
// then the pipelines, each in order of name.
func (r *Registry) Explain() []Explanation { return slices.Collect(r.Explanations()) }

// Explanations yields those of [Registry.Explain] one at a time.
func (r *Registry) Explanations() iter.Seq[Explanation] {
	r.mu.Lock()
	definitions := r.catalog
	r.mu.Unlock()
	return func(yield func(Explanation) bool) {
		for _, id := range definitions.ids() {
			if (!definitions[id].at.isPreset()) && !yield(definitions[id].explain(id)) {
				return
			}
		}
	}
}

func (r *resolved) explain(id id) Explanation {
	e := Explanation{Name: id.name, Shared: id.shared, Origin: r.at.Origin, Extends: r.parent}
	for section, m := range r.sections {
		stage := Stage{Section: m.key, Origin: m.at.Origin, Lock: r.lockOn(section, -1), SharedWith: r.ownerOf(section)}
		if m.key == keyIdempotent {
			e.Idempotent = Value{Value: slog.BoolValue(m.on), Default: stage.Origin == Origin{}, Origin: stage.Origin, Lock: stage.Lock}
			continue
		}
		policies := m.policies()
		if len(policies) == 0 && cmp.Or(stage.Origin, stage.Lock) != (Origin{}) {
			e.Absent = append(e.Absent, stage)
		}
		for _, p := range policies {
			stage.Kind, stage.Values = p.Kind(), r.explainValues(section, p, len(policies) > 1)
			e.Chain = append(e.Chain, stage)
		}
	}
	slices.SortFunc(e.Chain, func(a, b Stage) int {
		return cmp.Or(cmp.Compare(a.Kind.Place, b.Kind.Place), cmp.Compare(a.Kind.Name, b.Kind.Name))
	})
	return e
}

// explainValues lists the fields of p. If p has siblings in its section, those
// are only the ones that it describes.
func (r *resolved) explainValues(section int, p pipeline.Policy, siblings bool) []Value {
	m := r.sections[section]
	inForce := m.inForce(p)
	if siblings {
		inForce = (&merged{Section: m.Section}).inForce(p)
	}
	var values []Value
	for f, value := range inForce {
		if value.Any() == nil {
			continue
		}
		s := m.settings[f]
		v := Value{Key: m.fields[f].key, Value: value, Default: !s.isSet(), Lock: r.lockOn(section, f)}
		v.Min, v.Max = r.limitOf(section, f, keyMin).explain(), r.limitOf(section, f, keyMax).explain()
		if s != nil && !s.cleared {
			v.Origin = s.at.Origin
		}
		values = append(values, v)
	}
	return values
}

func (l *limit) explain() Bound {
	if l == nil {
		return Bound{}
	}
	return Bound{slog.AnyValue(l.value.Interface()), l.at.Origin}
}
