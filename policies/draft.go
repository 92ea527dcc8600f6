package policies

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/pipeline"
)

// A Draft is a copy of a pipeline's settings, for experiments such as those of
// seawall simulate. Locks and limits do not bind it, reloads do not reach it,
// and it shares no policy.
type Draft struct {
	name           string
	ours, standard *resolved
}

// A Difference is one way in which a [Draft] departs from the preset "standard".
type Difference struct {
	// Section is a key such as "breaker". Key is a field of it, or is empty if
	// only one of the two has the section.
	Section, Key string
	// Value is the draft's, as text, or "off".
	Value string
	// Origin is where that was written or, if it was left out, where it could be.
	Origin Origin

	section, field int
}

// Draft returns the present settings of a pipeline that the sources define.
func (r *Registry) Draft(name string) (Draft, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ours := r.catalog[id{name: name}]
	if ours == nil {
		return Draft{}, unknown(name, nil)
	}
	return Draft{name, ours, r.catalog[id{"standard", true}]}, nil
}

// Builder returns a builder with new policies, and no observer.
func (d Draft) Builder() *pipeline.Builder { return d.ours.builder(d.name) }

// Differences returns them all, section by section.
func (d Draft) Differences() []Difference {
	var all []Difference
	for i, ours := range d.ours.sections {
		theirs := d.standard.sections[i]
		at := ours.at.Origin
		if at.File == "" {
			at = d.ours.at.Origin
		}
		if ours.on != theirs.on {
			all = append(all, Difference{ours.key, "", ours.summary(), at, i, 0})
			continue
		}
		for f, s := range ours.settings {
			if !ours.on || s.sameValue(theirs.settings[f]) && !slices.Contains(ours.unsetFields(), f) {
				continue
			}
			// What a setting clears is part of that setting's difference.
			isStandards := func(by int) bool { return ours.settings[by].sameValue(theirs.settings[by]) }
			if by := ours.clearersOf(f); by != nil && !slices.ContainsFunc(by, isStandards) {
				continue
			}
			difference := Difference{ours.key, ours.fields[f].key, "off", at, i, f}
			if s != nil {
				difference.Origin = s.at.Origin
			}
			if s.isSet() {
				difference.Value = fmt.Sprint(s.value)
			}
			all = append(all, difference)
		}
	}
	return all
}

// clearersOf returns the fields that a source sets, and that keep f cleared.
func (m *merged) clearersOf(f int) []int {
	if s := m.settings[f]; s == nil || !s.cleared {
		return nil
	}
	var fields []int
	for by, s := range m.settings {
		if s.isSet() && !s.at.isPreset() && slices.Contains(m.fields[by].rivals, f) {
			fields = append(fields, by)
		}
	}
	return fields
}

// summary leaves out lists, which may be long, or hold credentials.
func (m *merged) summary() string {
	if !m.on {
		return "off"
	}
	var set []string
	for f, s := range m.settings {
		if s.isSet() && s.value.Comparable() {
			set = append(set, fmt.Sprintf("%s: %v", m.fields[f].key, s.value))
		}
	}
	if set == nil {
		return "on"
	}
	return "{" + strings.Join(set, ", ") + "}"
}

// Without returns d with some of its differences put back to standard's. The
// mix may be invalid, which Build reports.
func (d Draft) Without(differences ...Difference) Draft {
	d.ours = d.ours.heir()
	for _, x := range differences {
		m := *d.standard.sections[x.section]
		if x.Key != "" {
			theirs, before := m.settings, d.ours.sections[x.section]
			m = *before
			m.settings = slices.Clone(m.settings)
			m.settings[x.field] = theirs[x.field]
			for f := range m.settings {
				if slices.Equal(before.clearersOf(f), []int{x.field}) {
					m.settings[f] = theirs[f]
				}
			}
		}
		d.ours.sections[x.section] = &m
	}
	return d
}
