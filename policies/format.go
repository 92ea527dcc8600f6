package policies

import (
	"fmt"
	"slices"
	"strings"
)

// A format is the sections that a registry knows.
type format []*Section

// The keys of a definition that are not sections.
const (
	keyExtends = "extends"
	keyLocked  = "locked"
	keyLimits  = "limits"
	keyShares  = "shares"
)

func (f format) with(own []*Section) (format, error) {
	for _, s := range own {
		if s.err != nil {
			return nil, s.err
		}
		// A key that the format gained after its first release may be a program's own.
		switch at, taken := f.section(s.key); {
		case taken && slices.Contains(builtin, f[at]) && originalKeys[s.key] == nil && !f[at].isSwitch:
			f = slices.Replace(slices.Clone(f), at, at+1, s)
		case taken || s.key == keyExtends || s.key == keyLocked:
			return nil, fmt.Errorf("policies: section %q: that key is taken", s.key)
		default:
			f = append(slices.Clip(f), s)
		}
	}
	return f, nil
}

func (f format) section(key string) (int, bool) {
	at := slices.IndexFunc(f, func(s *Section) bool { return s.key == key })
	return at, at >= 0
}

func (f format) keys() []string {
	keys := make([]string, len(f))
	for i, s := range f {
		keys[i] = s.key
	}
	return keys
}

// A target is a section, or part of one: "retry", "retry.budget" or
// "retry.budget.ratio".
type target struct {
	section int
	scope   string
}

func (f format) target(path string) (target, bool) {
	key, scope, dotted := strings.Cut(path, ".")
	at, ok := f.section(key)
	if ok && f[at].ignored {
		return target{section: at}, true
	}
	if ok && dotted {
		ok = scope != "" && f[at].scopes[scope] != nil
	}
	return target{at, scope}, ok
}

// targets returns every path that target accepts.
func (f format) targets() []string {
	var paths []string
	for _, s := range f {
		for scope := range s.scopes {
			paths = append(paths, join(s.key, scope))
		}
	}
	slices.Sort(paths)
	return paths
}

// join makes a dotted path, leaving out a part that is empty.
func join(outer, inner string) string {
	if outer == "" || inner == "" {
		return outer + inner
	}
	return outer + "." + inner
}
