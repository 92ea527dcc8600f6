package policies

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	naming "github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/pipeline"
)

// A Section is a policy's part of a definition, such as "retry".
type Section struct {
	key    string
	config reflect.Type
	make   func(config reflect.Value) []pipeline.Policy
	// refine, if set, has the last word on the Config of a merged section.
	refine func(m *merged, config reflect.Value)
	fields []field
	// scopes has the fields that each key stands for: "" is all of them, and
	// "budget" is those of a nested struct.
	scopes       map[string][]int
	alternatives [][2]string // each pair both ways round
	// ignored is set if nothing is known of the section but its key.
	ignored bool
	// isSwitch is set for a key that is only on or off, and makes no policy.
	isSwitch  bool
	stateless bool
	// addsLoad is set if a pipeline does less without the policy, which is then
	// within any most.
	addsLoad bool
	// err is a mistake in the declaration, for New to report.
	err error
}

// A field is one value in a section's Config.
type field struct {
	key    string // such as "budget.per_second"
	goName string // such as "Budget.PerSecond"
	index  []int
	typ    reflect.Type
	// rivals are the fields that setting this one clears.
	rivals []int
	// dependents are the fields that unsetting this one clears.
	dependents []int
	zeroIsOff  bool
	// partners are the fields that a zero unsets along with this one.
	partners []int
	// whileUnset, if known, is what it amounts to with no value, as when the
	// policy learns one. Limits go by it.
	whileUnset *span
}

// NewSection declares a section for a policy of your own, for [WithSections].
//
// Config is a struct. Its exported fields are the section's keys, in snake
// case, and a nested struct is a nested mapping. Files can set booleans,
// numbers, durations, strings and [encoding.TextUnmarshaler] types, and lists
// and string-keyed maps of those. Other fields can be given only with [Set].
//
// newPolicy is also called to check settings, so it must do nothing but return
// a new policy. If that is a [pipeline.Validator], its mistakes are reported
// with file and line. To keep its state when its pipeline is reloaded with
// other settings, it must be a [pipeline.Reconfigurer].
func NewSection[Config any, P pipeline.Policy](key string, newPolicy func(Config) P) *Section {
	return newSection(key, func(c Config) []pipeline.Policy { return []pipeline.Policy{newPolicy(c)} })
}

// IgnoredSection declares a section that files may have, and that is neither
// checked nor used. It is for a tool that reads the files of a program whose
// own policies it does not have.
func IgnoredSection(key string) *Section {
	s := newSection(key, func(struct{}) []pipeline.Policy { return nil })
	s.ignored = true
	return s
}

// newSwitch declares a key that is on until a definition switches it off.
func newSwitch(key string) *Section {
	s := newSection(key, func(struct{}) []pipeline.Policy { return nil })
	s.isSwitch, s.stateless = true, true
	return s
}

var sectionKey = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func newSection[Config any](key string, newPolicies func(Config) []pipeline.Policy) *Section {
	s := &Section{key: key, config: reflect.TypeFor[Config](), scopes: map[string][]int{"": nil}}
	s.make = func(config reflect.Value) []pipeline.Policy {
		c, _ := reflect.TypeAssert[Config](config)
		return newPolicies(c)
	}
	switch {
	case !sectionKey.MatchString(key):
		s.err = fmt.Errorf("policies: section %q: use lower-case letters, digits and underscores", key)
	case s.config.Kind() != reflect.Struct:
		s.err = fmt.Errorf("policies: section %q: its Config must be a struct, not %v", key, s.config)
	default:
		s.declare(s.config, "", nil, []string{""})
	}
	return s
}

func (s *Section) declare(config reflect.Type, prefix string, index []int, within []string) {
	for f := range config.Fields() {
		if !f.IsExported() {
			continue
		}
		goName := prefix + f.Name
		key, index := naming.Key(goName), slices.Concat(index, f.Index)
		scopes := append(slices.Clip(within), key)
		if f.Type.Kind() == reflect.Struct && !isText(f.Type) {
			s.declare(f.Type, goName+".", index, scopes)
			continue
		}
		for _, scope := range scopes {
			s.scopes[scope] = append(s.scopes[scope], len(s.fields))
		}
		s.fields = append(s.fields, field{key: key, goName: goName, index: index, typ: f.Type})
	}
}

// Either declares two keys to be alternatives, as the breaker's two windows
// are: setting one clears what was inherited for the other. If they are "x" and
// the switch "no_x", then x: off sets the switch. It returns s, and must be called
// before s is used.
func (s *Section) Either(a, b string) *Section {
	s.alternatives = append(s.alternatives, [2]string{a, b}, [2]string{b, a})
	return s.clearing(a, b).clearing(b, a)
}

// clearing declares that setting a key clears what was inherited for another.
func (s *Section) clearing(key, other string) *Section {
	for _, f := range s.declared(key) {
		s.fields[f].rivals = append(s.fields[f].rivals, s.declared(other)...)
	}
	return s
}

// needing declares that what is inherited for a key goes when another is unset.
func (s *Section) needing(key, needed string) *Section {
	for _, f := range s.declared(needed) {
		s.fields[f].dependents = append(s.fields[f].dependents, s.declared(key)...)
	}
	return s
}

// ZeroIsOff lets a file write zero, as well as off, for keys whose zero means
// "none". Otherwise a zero is an error, since its author did not mean "the
// default". It returns s, and must be called before s is used.
func (s *Section) ZeroIsOff(keys ...string) *Section {
	for _, key := range keys {
		for _, f := range s.declared(key) {
			s.fields[f].zeroIsOff = true
		}
	}
	return s
}

// zeroIsOffForBoth is ZeroIsOff for two keys that make one thing, which a zero
// for either switches off: a queue has a length and a wait.
func (s *Section) zeroIsOffForBoth(a, b string) *Section {
	for key, other := range map[string]string{a: b, b: a} {
		for _, f := range s.declared(key) {
			s.fields[f].partners = s.scopes[other]
		}
	}
	return s.ZeroIsOff(a, b)
}

// whileUnset declares what these keys amount to when they have no value.
func (s *Section) whileUnset(amounts span, keys ...string) *Section {
	for _, key := range keys {
		for _, f := range s.declared(key) {
			s.fields[f].whileUnset = &amounts
		}
	}
	return s
}

func (s *Section) withoutState() *Section {
	s.stateless = true
	return s
}

func (s *Section) addingLoad() *Section {
	s.addsLoad = true
	return s
}

// declared returns the fields of a key that a declaration names.
func (s *Section) declared(key string) []int {
	if key == "" || s.scopes[key] == nil {
		s.err = fmt.Errorf("policies: section %q has no key %q", s.key, key)
	}
	return s.scopes[key]
}

// field returns the field of a key, or false if the key is a group or unknown.
func (s *Section) field(key string) (int, bool) {
	if scope := s.scopes[key]; len(scope) == 1 && s.fields[scope[0]].key == key {
		return scope[0], true
	}
	return 0, false
}

// path returns a field's full key, such as "retry.budget.ratio".
func (s *Section) path(f int) string { return join(s.key, s.fields[f].key) }

func (s *Section) isList(key string) bool {
	f, ok := s.field(key)
	return ok && s.fields[f].typ.Kind() == reflect.Slice && !isText(s.fields[f].typ)
}

// keysUnder returns the keys that a file can put directly under a scope.
func (s *Section) keysUnder(scope string) []string {
	keys := s.pathsUnder(scope)
	for i, path := range keys {
		keys[i], _, _ = strings.Cut(path, ".")
	}
	return slices.Compact(keys)
}

// pathsUnder returns the fields of a scope, each as a dotted path from it.
func (s *Section) pathsUnder(scope string) []string {
	var paths []string
	for _, f := range s.scopes[scope] {
		if f := s.fields[f]; fitsInFiles(f.typ) {
			paths = append(paths, strings.TrimPrefix(f.key[len(scope):], "."))
		}
	}
	return paths
}
