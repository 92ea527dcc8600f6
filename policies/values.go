package policies

import (
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Values are definitions written in Go. They are laid out as a file is, and
// follow the same rules.
type Values struct {
	// Policies are definitions to share. They have no state.
	Policies map[string]Definition
	// Pipelines has one for each dependency.
	Pipelines map[string]Definition
}

// A Definition is one entry of [Values] or, through [Definition.Builder], a
// pipeline's settings with no registry.
type Definition struct {
	// Extends names the parent, if any.
	Extends string
	// Off unsets policies, such as "retry", and fields, such as "timeout.total".
	// It comes before Set.
	Off []string
	// Set switches policies on, and overrides their fields.
	Set []Settings
	// Locked names policies and fields that nothing may change afterwards.
	Locked []string
	// Limits bound fields, here and in all that extends or overlays this.
	Limits []Limit
	// Idempotent says that the pipeline's functions are safe to run twice, so that
	// a lost answer is retried. False keeps what is inherited: a preset says no.
	Idempotent bool
	// Shares names policies, such as "breaker", for which a pipeline uses its
	// parent's own, state and all.
	Shares []string

	needsParent bool // it came from Extend
}

// A Limit is the least or the most that a field of a [Definition] may be.
type Limit struct{ path, side, value string }

// AtMost returns a limit, as in AtMost("timeout.total", 8*time.Second).
func AtMost[T int | float64 | time.Duration](path string, most T) Limit {
	return Limit{path, keyMax, fmt.Sprint(most)}
}

// AtLeast returns a limit, as in AtLeast("breaker.min_calls", 10).
func AtLeast[T int | float64 | time.Duration](path string, least T) Limit {
	return Limit{path, keyMin, fmt.Sprint(least)}
}

// Settings are one section of a [Definition].
type Settings struct {
	section string
	config  reflect.Value
	origin  Origin
	// off is set if section is instead a path that [Definition.Unset] took away.
	off bool
}

// Set returns the settings of a section, as in Set("retry", retry.Config{…}).
// A zero field says nothing, and so keeps what is inherited.
func Set[Config any](section string, config Config) Settings {
	return Settings{section: section, config: reflect.ValueOf(&config).Elem(), origin: caller()}
}

// caller returns where the function that asks was called from.
func caller() Origin {
	_, file, line, _ := runtime.Caller(2)
	return Origin{file, line}
}

func (c *compiler) layersOfValues(v *Values, at place) []*layer {
	var layers []*layer
	add := func(definitions map[string]Definition, shared bool) {
		for _, name := range slices.Sorted(maps.Keys(definitions)) {
			if l := c.layerOf(id{name, shared}, definitions[name], at); c.admit(l) {
				layers = append(layers, l)
			}
		}
	}
	add(v.Policies, true)
	add(v.Pipelines, false)
	return layers
}

func (c *compiler) layerOf(name id, d Definition, at place) *layer {
	at.owner = name.path()
	l := &layer{id: name, at: at}
	if d.Extends != "" {
		l.extends = &link{d.Extends, at}
	} else if d.needsParent {
		c.add(at, keyExtends, "Extend needs a preset: use one of %s", strings.Join(presetNames(), ", "))
	}
	for _, path := range d.Off {
		c.addOff(l, path, at)
	}
	if section, _ := c.format.section(keyIdempotent); d.Idempotent {
		l.edits = append(l.edits, edit{section: section, at: at})
	}
	for _, given := range d.Limits {
		if bound, ok := c.limitOn(given.path, at); ok {
			c.addLimit(l, bound, given.side, given.value, at)
		}
	}
	if d.Shares != nil {
		l.shares = []share{}
	}
	for _, key := range d.Shares {
		c.addShare(l, key, at)
	}
	for _, s := range d.Set {
		if at.Line != 0 && s.origin.Line != 0 { // a preset has no lines
			at.Origin = s.origin
		}
		if s.off {
			c.addOff(l, s.section, at)
		} else {
			c.addSettings(l, s, at)
		}
	}
	for _, path := range d.Locked {
		if t, ok := c.targetOf(path, l.at, keyLocked); ok {
			l.locks = append(l.locks, lock{target: t, at: l.at})
		}
	}
	return l
}

func (c *compiler) addOff(l *layer, path string, at place) {
	if t, ok := c.targetOf(path, at, "off"); ok {
		e := edit{section: t.section, at: at, off: t.scope == ""}
		e.switchOff(c.format[t.section], t.scope, at)
		l.edits = append(l.edits, e)
	}
}

func (c *compiler) addSettings(l *layer, s Settings, at place) {
	section, ok := c.format.section(s.section)
	if !ok {
		c.add(at, shown(s.section), "unknown section%s", c.hint("Set", s.section, c.format.keys))
		return
	}
	if want := c.format[section].config; s.config.Type() != want {
		c.add(at, s.section, "takes a %v, not a %v", want, s.config.Type())
		return
	}
	e := edit{section: section, at: at}
	for i, f := range c.format[section].fields {
		if v := s.config.FieldByIndex(f.index); !v.IsZero() {
			e.settings = append(e.settings, &setting{field: i, value: v, at: at})
		}
	}
	l.edits = append(l.edits, e)
}
