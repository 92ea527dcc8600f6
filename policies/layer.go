package policies

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// An id names a definition. Shared ones and pipelines have separate names.
type id struct {
	name   string
	shared bool
}

// The keys of a file that hold definitions.
const (
	keyPolicies  = "policies"
	keyPipelines = "pipelines"
)

func (i id) list() string {
	if i.shared {
		return keyPolicies
	}
	return keyPipelines
}

func (i id) path() string { return join(i.list(), shown(i.name)) }

// A layer is what one source says about one definition. Files, Go values and
// presets all come down to layers.
type layer struct {
	id
	at      place
	extends *link // or nil, to keep the parent of an earlier layer
	edits   []edit
	locks   []lock
	limits  []*limit
	shares  []share // or nil, to keep those of an earlier layer
	// flawed is set if something was left out because it was wrong.
	flawed bool
}

// A link names a parent, or none.
type link struct {
	parent string
	at     place
}

// An edit is what a layer says about one section.
type edit struct {
	section  int
	at       place
	off      bool
	settings []*setting
}

// A setting gives a field its value, or unsets it.
type setting struct {
	field int
	value reflect.Value // addressable, or the zero Value to unset
	at    place
	// cleared tells a field that something else unset from one that was named.
	cleared bool
	// zeroed is set if it is unset because a file wrote zero.
	zeroed bool
}

func (s *setting) isSet() bool { return s != nil && s.value.IsValid() }

func (s *setting) sameValue(other *setting) bool {
	if !s.isSet() || !other.isSet() {
		return s.isSet() == other.isSet()
	}
	// Functions have no equality, but the same Go value has the same address.
	return s.value.Addr().Equal(other.value.Addr()) || reflect.DeepEqual(s.value.Interface(), other.value.Interface())
}

func (e *edit) unset(fields []int, at place) {
	for _, f := range fields {
		e.settings = append(e.settings, &setting{field: f, at: at})
	}
}

// switchOff unsets a field or a group. One whose rival is a switch, as no_budget
// is budget's, would come back as its default, so that switch is set.
func (e *edit) switchOff(s *Section, key string, at place) {
	e.unset(s.scopes[key], at)
	if f, ok := s.field("no_" + key); ok && s.fields[f].typ == reflect.TypeFor[bool]() && slices.Contains(s.alternatives, [2]string{key, "no_" + key}) {
		e.settings = append(e.settings, &setting{field: f, value: reflect.ValueOf(new(true)).Elem(), at: at})
	}
}

const maxNameLength = 200

// admit reports whether a source may define this name.
func (c *compiler) admit(l *layer) bool {
	switch name := l.name; {
	case name == "" || len(name) > maxNameLength || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, isUnprintable) || strings.TrimSpace(name) != name:
		c.add(l.at, "", "a name must be 1 to %d bytes of printable text, with no space at either end", maxNameLength)
	case l.shared && isReserved(name):
		c.add(l.at, "", "%q is a preset, which cannot be redefined: choose another name, and write extends: %[1]s", name)
	default:
		return true
	}
	return false
}

// targetOf looks up an entry of a list such as locked, or reports it.
func (c *compiler) targetOf(path string, at place, list string) (target, bool) {
	t, ok := c.format.target(path)
	if !ok {
		c.add(at, list, "%s is not a policy, or a field such as retry.max_attempts%s", shown(path), c.hint(keyLocked, path, c.format.targets))
	}
	return t, ok
}
