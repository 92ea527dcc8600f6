package policies

import (
	"math"
	"reflect"
	"slices"
)

// A span is what a field can amount to while it has no value.
type span struct{ least, most float64 }

// unused is the span of a field that does nothing without a value. It is empty,
// and so within any limit.
var unused = span{least: math.Inf(1), most: math.Inf(-1)}

// allows reports whether a section's value for l's field is within l. Unless its
// section says otherwise, a field with no value is unbounded.
func (l *limit) allows(v *view) bool {
	f, s := v.fields[l.field], v.settings[l.field]
	n, hasValue := amount(reflect.ValueOf(v.values[l.field].Any()))
	switch {
	case !v.on:
		return l.side == keyMax && v.addsLoad
	case hasValue:
		return !l.excludes(n)
	case f.zeroIsOff && !slices.ContainsFunc(f.partners, v.isOn):
		return !l.excludes(0)
	case f.whileUnset != nil && !slices.ContainsFunc(f.rivals, v.isOn):
		return l.side == keyMin && !l.excludes(f.whileUnset.least) || l.side == keyMax && !l.excludes(f.whileUnset.most)
	}
	return l.side == keyMin && (s == nil || s.at.isPreset())
}

// liftedBy returns a rival that is on beside l's field, and so lets the policy go
// past a most, as an adaptive retry goes past its budget.
func (l *limit) liftedBy(v *view) (field int, lifted bool) {
	rivals := v.fields[l.field].rivals
	if at := slices.IndexFunc(rivals, v.isOn); at >= 0 && l.side == keyMax && v.isOn(l.field) {
		return rivals[at], true
	}
	return 0, false
}

// clamp brings within its limit each value that nobody under that limit chose: a
// default, a preset's, or one that l inherits and itself puts a limit on.
// inherited is r's sections before l.
func (c *compiler) clamp(r *resolved, l *layer, inherited []*merged) {
	for _, bound := range r.limits {
		m := r.sections[bound.section]
		unchosen := func(f int) bool {
			s := m.settings[f]
			return s == nil || s.at.isPreset() || s.cleared && c.viewOf(m).isOn(f) ||
				s == inherited[bound.section].settings[f] && slices.Contains(l.limits, bound)
		}
		if !m.on {
			continue
		}
		rival, lifted := bound.liftedBy(c.viewOf(m))
		switch {
		case lifted && !unchosen(rival): // for checkLimits to report
		case !bound.allows(c.viewOf(m)) && unchosen(bound.field):
			r.sections[bound.section] = c.atBound(m, bound)
		case lifted:
			r.sections[bound.section] = m.with(&edit{at: bound.at, settings: []*setting{{field: rival, at: bound.at, cleared: true}}})
		}
	}
}

// atBound returns m with l's field at l. Under a least, it keeps the defaults that
// stating the field would take away: a hedge still waits for its quantile.
func (c *compiler) atBound(m *merged, l *limit) *merged {
	e := &edit{at: l.at, settings: []*setting{{field: l.field, value: l.value, at: l.at}}}
	was, is := c.viewOf(m), newView(m.with(e))
	for f, field := range m.fields {
		if l.side == keyMin && field.isAmount() && was.isOn(f) && is.isOff(f) && !slices.Contains(m.fields[l.field].rivals, f) {
			kept := reflect.New(field.typ).Elem()
			if decodeScalar(kept, was.values[f].String()) == nil {
				e.settings = append(e.settings, &setting{field: f, value: kept, at: l.at})
			}
		}
	}
	return m.with(e)
}

// checkLimits reports what is outside r's limits. Unless r is to be used as it
// is, it may leave a policy for an heir to switch on.
func (c *compiler) checkLimits(r *resolved, whole bool) {
	for _, l := range r.limits {
		m := r.sections[l.section]
		v, path := c.viewOf(m), m.path(l.field)
		if rival, lifted := l.liftedBy(v); lifted && m.sets(rival) && !m.settings[rival].at.isPreset() {
			c.add(m.settings[rival].at, m.path(rival), "lets %s go past %s, which is limited to %v: take it out, or lift the limit there", m.key, path, l)
		}
		if l.allows(v) || !whole && !m.on && m.at.isPreset() {
			continue
		}
		at, key, found := m.at, m.key, "switches "+m.key+" off"
		switch s := m.settings[l.field]; {
		case !m.on && m.at.isPreset():
			at, key, found = r.at, "", "has no "+m.key
		case m.on && (s == nil || s.at.isPreset()):
			continue // it was clamped, and a lock has refused that
		case m.on && !s.cleared:
			at, key, found = s.at, path, "is "+v.text(l.field)
		case m.on:
			found = "makes " + path + " " + v.text(l.field)
		}
		c.add(at, key, "%s, but %s is limited to %v: give it a value within that, or widen the limit there", found, path, l)
	}
}
