package policies

import (
	"fmt"
	"reflect"
	"slices"
)

// The keys of a field's entry under limits.
const (
	keyMin = "min"
	keyMax = "max"
)

// A limit is the least or the most that a field may be.
type limit struct {
	section, field int
	side           string // keyMin or keyMax
	value          reflect.Value
	at             place
}

// amount returns a number or a duration as a float, or false for anything else.
func amount(v reflect.Value) (float64, bool) {
	switch {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

func (f field) isAmount() bool {
	_, ok := amount(reflect.Zero(f.typ))
	return ok && !isText(f.typ)
}

// limitable returns the paths of the fields that can have limits.
func (f format) limitable() []string {
	var paths []string
	for _, s := range f {
		for _, field := range s.fields {
			if field.isAmount() {
				paths = append(paths, join(s.key, field.key))
			}
		}
	}
	return paths
}

// limitOn looks up the field that a limit names. It returns false for a mistake,
// which it reports, and for an ignored section.
func (c *compiler) limitOn(path string, at place) (limit, bool) {
	if t, ok := c.format.target(path); ok {
		s := c.format[t.section]
		if f, ok := s.field(t.scope); s.ignored || ok && s.fields[f].isAmount() {
			return limit{section: t.section, field: f}, !s.ignored
		}
		c.add(at, keyLimits, "%s is not a number or a duration: name one field that is, as in timeout.total: {max: 8s}, or put it under locked", path)
	} else {
		c.add(at, keyLimits, "%s is not a field such as timeout.total%s", shown(path), c.hint(keyLimits, path, c.format.limitable))
	}
	return limit{}, false
}

// addLimit gives to a layer the limit on a field whose side and value are given.
func (c *compiler) addLimit(to *layer, l limit, side, text string, at place) {
	s := c.format[l.section]
	f := s.fields[l.field]
	l.side, l.value, l.at = side, reflect.New(f.typ).Elem(), at
	key, err := join(keyLimits, join(join(s.key, f.key), side)), decodeScalar(l.value, text)
	switch n, _ := amount(l.value); {
	case err != nil:
		c.add(at, key, "%s %v", shown(text), err)
	case n < 0:
		c.add(at, key, "must not be negative")
	case n == 0 && side == keyMin: // says nothing
	case n == 0 && !f.zeroIsOff:
		c.add(at, key, "must not be zero: to forbid a policy, switch it off and lock it")
	default:
		to.limits = append(to.limits, &l)
	}
}

func (l *limit) excludes(n float64) bool {
	bound, _ := amount(l.value)
	return l.side == keyMax && n > bound || l.side == keyMin && n < bound
}

func (l *limit) String() string {
	words := map[string]string{keyMin: "at least", keyMax: "at most"}[l.side]
	return fmt.Sprintf("%s %v by %s (%v)", words, l.value, l.at.owner, l.at.Origin)
}

// limitOf returns the limit in force on one side of a field, or nil.
func (r *resolved) limitOf(section, field int, side string) *limit {
	for _, l := range r.limits {
		if l.section == section && l.field == field && l.side == side {
			return l
		}
	}
	return nil
}

// narrow adds those of limits that are tighter than the ones in force.
func (c *compiler) narrow(r *resolved, limits []*limit) {
	for _, l := range limits {
		held := r.limitOf(l.section, l.field, l.side)
		if held != nil {
			if n, _ := amount(held.value); !l.excludes(n) {
				continue
			}
		}
		opposite := r.limitOf(l.section, l.field, map[string]string{keyMin: keyMax, keyMax: keyMin}[l.side])
		if n, _ := amount(l.value); opposite != nil && opposite.excludes(n) {
			c.add(l.at, keyLimits, "leaves no value for %s, which is limited to %v", r.sections[l.section].path(l.field), opposite)
			continue
		}
		r.limits = append(slices.DeleteFunc(slices.Clone(r.limits), func(other *limit) bool { return other == held }), l)
	}
}
