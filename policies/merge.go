package policies

import (
	"log/slog"
	"reflect"
	"slices"

	"github.com/seawall-go/seawall/pipeline"
)

// A resolved is a definition with everything that it inherits. It shares what
// it does not change with its parent, so a chain of any depth takes memory in
// step with its length.
type resolved struct {
	at       place
	parent   string
	sections []*merged // by their place in the format
	locks    []*lock
	// moved is the latest link, here or above, that replaced an earlier one.
	moved *link
	// orphan is set if an ancestor is missing, and flawed if anything else is.
	orphan, flawed bool
}

// A merged is one section after some edits. Its settings never change.
type merged struct {
	*Section
	on       bool
	at       place      // of the last edit
	settings []*setting // by field; nil where nothing was ever said
}

func newResolved(f format) *resolved {
	r := &resolved{sections: make([]*merged, len(f))}
	for i, s := range f {
		r.sections[i] = &merged{Section: s, settings: make([]*setting, len(s.fields))}
	}
	return r
}

func (r *resolved) heir() *resolved {
	heir := *r
	heir.sections, heir.locks = slices.Clone(r.sections), slices.Clip(r.locks)
	return &heir
}

// builder returns one with new policies, and so with state of its own.
func (r *resolved) builder(name string) *pipeline.Builder {
	b := pipeline.New(name).Idempotent(false)
	for _, m := range r.sections {
		b.Use(m.policies()...)
	}
	return b
}

func (r *resolved) sameSettings(other *resolved) bool {
	return slices.EqualFunc(r.sections, other.sections, func(a, b *merged) bool {
		return a.on == b.on && slices.EqualFunc(a.settings, b.settings, (*setting).sameValue)
	})
}

func (m *merged) with(e *edit) *merged {
	next := &merged{Section: m.Section, on: !e.off, at: e.at, settings: slices.Clone(m.settings)}
	drop := func(fields []int, at place) {
		for _, f := range fields {
			next.settings[f] = &setting{field: f, at: at, cleared: true}
		}
	}
	if e.off {
		drop(m.scopes[""], e.at)
		return next
	}
	// Rivals go first, so that an edit that sets both keeps both, and is refused.
	for _, s := range e.settings {
		if s.isSet() {
			drop(m.fields[s.field].rivals, s.at)
		}
	}
	for _, s := range e.settings {
		next.settings[s.field] = s
	}
	return next
}

func (m *merged) policies() []pipeline.Policy {
	if !m.on {
		return nil
	}
	config := reflect.New(m.config).Elem()
	for i, s := range m.settings {
		if s.isSet() {
			config.FieldByIndex(m.fields[i].index).Set(s.value)
		}
	}
	return m.make(config)
}

// inForce returns each field's value as the section's policies have it, defaults
// included. One that has none is the zero Value.
func (m *merged) inForce(policies ...pipeline.Policy) []slog.Value {
	values := make([]slog.Value, len(m.fields))
	for i, s := range m.settings {
		if s.isSet() {
			values[i] = slog.AnyValue(s.value.Interface())
		}
	}
	for _, p := range policies {
		if d, ok := p.(pipeline.Describer); ok {
			for _, attr := range d.Settings() {
				if f, ok := m.field(attr.Key); ok {
					values[f] = attr.Value
				}
			}
		}
	}
	return values
}
