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
	limits   []*limit // the tightest on each side of a field
	shares   []share
	// depth counts the ancestors, in a row, that it shares with.
	depth int
	// original is its preset as first released. See compat.go.
	original *resolved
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
		r.sections[i] = &merged{Section: s, on: s.isSwitch, settings: make([]*setting, len(s.fields))}
	}
	r.original = r
	return r
}

func (r *resolved) heir() *resolved {
	heir := *r
	heir.sections, heir.locks = slices.Clone(r.sections), slices.Clip(r.locks)
	return &heir
}

func (r *resolved) apply(l *layer) {
	for i, e := range l.edits {
		r.sections[e.section] = r.sections[e.section].with(&l.edits[i])
	}
}

func (r *resolved) idempotent() bool {
	return slices.ContainsFunc(r.sections, func(m *merged) bool { return m.key == keyIdempotent && m.on })
}

// builder returns one with new policies, and so with state of its own.
func (r *resolved) builder(name string) *pipeline.Builder {
	b := pipeline.New(name).Idempotent(r.idempotent())
	for _, m := range r.sections {
		b.Use(m.policies()...)
	}
	return b
}

func (r *resolved) sameSettings(other *resolved) bool {
	sameShare := func(a, b share) bool { return a.section == b.section && a.owner == b.owner }
	return slices.EqualFunc(r.shares, other.shares, sameShare) && slices.EqualFunc(r.sections, other.sections, func(a, b *merged) bool {
		// A field that is switched off can differ from one that is left out: see Section.refine.
		return a.on == b.on && slices.EqualFunc(a.settings, b.settings, (*setting).sameValue) &&
			(a.refine == nil || slices.Equal(a.unsetFields(), b.unsetFields()))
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
		} else {
			drop(m.fields[s.field].dependents, s.at)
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
	return m.make(m.asConfig())
}

// asConfig returns a new Config. Its lists are copies, which a policy may keep.
func (m *merged) asConfig() reflect.Value {
	config := reflect.New(m.config).Elem()
	for i, s := range m.settings {
		if !s.isSet() {
			continue
		}
		v := s.value
		if v.Kind() == reflect.Slice {
			v = reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v)
		}
		config.FieldByIndex(m.fields[i].index).Set(v)
	}
	if m.refine != nil {
		m.refine(m, config)
	}
	return config
}

// inForce returns each field's value as the section's policies have it, defaults
// included. One that has none is the zero Value.
func (m *merged) inForce(policies ...pipeline.Policy) []slog.Value {
	var described []slog.Attr
	for _, p := range policies {
		if d, ok := p.(pipeline.Describer); ok {
			described = append(described, d.Settings()...)
		}
	}
	return m.valuesWith(described)
}

func (m *merged) valuesWith(described []slog.Attr) []slog.Value {
	values := make([]slog.Value, len(m.fields))
	for i, s := range m.settings {
		if s.isSet() {
			values[i] = slog.AnyValue(s.value.Interface())
		}
	}
	for _, attr := range described {
		if f, ok := m.field(attr.Key); ok {
			values[f] = attr.Value
		}
	}
	return values
}
