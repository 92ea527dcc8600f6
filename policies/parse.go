package policies

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// version is that of the format.
const version = "1"

// The keys at the top of a file, beside those that hold definitions.
const (
	keyVersion = "version"
	keySchema  = "$schema"
	// prefixOwn starts a key that is ignored, and so can hold anchors.
	prefixOwn = "x-"
)

// A parser turns one file into layers, and reports what it cannot.
type parser struct {
	*compiler
	file   place
	layer  *layer          // the one being read, if any
	places func() []string // the format's targets, found once
	// noLines is set for the value of a variable.
	noLines bool
}

func (p *parser) at(n *yaml.Node) place {
	at := p.file
	if p.layer != nil {
		at = p.layer.at
	}
	return p.onLine(at, n.Line)
}

func (p *parser) onLine(at place, line int) place {
	if !p.noLines {
		at.Line = line
	}
	return at
}

func (p *parser) wrong(n *yaml.Node, key, format string, args ...any) {
	if p.layer != nil {
		p.layer.flawed = true
	}
	p.add(p.at(n), key, format, args...)
}

// unknownKey suggests one of known or, for a key that is right further in, its
// place. Those places are dotted paths from here.
func (p *parser) unknownKey(key *yaml.Node, path string, known, places []string) {
	var homes []string
	for _, place := range places {
		if home, ok := strings.CutSuffix(place, "."+key.Value); ok {
			homes = append(homes, home)
		}
	}
	var hint string
	switch outer, inner, dotted := strings.Cut(key.Value, "."); {
	case strings.Contains(key.Value, ":"):
		hint = ": put a space after the colon"
	case dotted && slices.Contains(places, key.Value):
		hint = ": put " + inner + " under " + outer
	case homes != nil:
		hint = ": it belongs under " + strings.Join(homes, " or ")
	default:
		hint = p.hint(strings.Join(known, " "), key.Value, func() []string { return known })
	}
	p.wrong(key, join(path, shown(key.Value)), "unknown key%s", hint)
}

// parse returns the file's layers, or false if it could not be read at all.
func (p *parser) parse(text []byte) ([]*layer, bool) {
	root := p.load(text)
	if root == nil {
		return nil, false
	}
	if root.Kind != yaml.MappingNode {
		p.wrong(root, "", "the file must be a mapping that starts with version: %s, not %s", version, describe(root))
		return nil, false
	}
	top := p.pairs(root, "")
	if at := slices.IndexFunc(top, func(e pair) bool { return e.key.Value == keyVersion }); at < 0 {
		p.wrong(root, keyVersion, "missing: start the file with version: %s", version)
	} else if v := top[at].value; v.Value != version && v.Value != version+".0" {
		p.wrong(v, keyVersion, "unknown version, %s: this release of Seawall reads version: %s", describe(v), version)
		return nil, false
	}
	var layers []*layer
	for _, e := range top {
		switch key := e.key.Value; {
		case key == keyPolicies, key == keyPipelines:
			layers = append(layers, p.definitions(e)...)
		case key != keyVersion && key != keySchema && !strings.HasPrefix(key, prefixOwn):
			p.unknownKey(e.key, "", []string{keyVersion, keyPolicies, keyPipelines}, nil)
		}
	}
	return layers, true
}

func (p *parser) definitions(all pair) []*layer {
	if all.value.Kind != yaml.MappingNode {
		if !isNull(all.value) {
			p.wrong(all.key, all.key.Value, "must be a mapping from names to definitions, not %s", describe(all.value))
		}
		return nil
	}
	var layers []*layer
	for _, e := range p.pairs(all.value, all.key.Value) {
		l := &layer{id: id{e.key.Value, all.key.Value == keyPolicies}, at: p.at(e.key)}
		l.at.owner = l.path()
		if p.definition(l, e); p.admit(l) {
			layers = append(layers, l)
		}
	}
	return layers
}

func (p *parser) definition(l *layer, d pair) {
	p.layer = l
	defer func() { p.layer = nil }()
	if d.value.Kind != yaml.MappingNode {
		p.wrong(d.key, "", "must be a mapping, such as {extends: standard}, not %s", describe(d.value))
		return
	}
	for _, e := range p.pairs(d.value, "") {
		switch section, isSection := p.format.section(e.key.Value); {
		case isSection:
			p.section(section, e)
		case e.key.Value == keyExtends:
			p.extends(e)
		case e.key.Value == keyLocked:
			p.locked(e)
		case e.key.Value == keyLimits:
			p.limits(e)
		case e.key.Value == keyShares:
			p.shares(e)
		default:
			p.unknownKey(e.key, "", append(p.format.keys(), keyExtends, keyLocked, keyLimits, keyShares), p.places())
		}
	}
}

func (p *parser) extends(e pair) {
	switch name := strings.TrimSpace(e.value.Value); {
	case isOff(e.value, true):
		p.layer.extends = &link{at: p.at(e.key)}
	case isWord(e.value) && name != "":
		p.layer.extends = &link{name, p.at(e.key)}
	default:
		p.wrong(e.key, keyExtends, "must be one name, such as standard, not %s", describe(e.value))
	}
}

func (p *parser) locked(e pair) {
	for _, n := range items(e.value) {
		if !isWord(n) {
			p.wrong(n, keyLocked, "must list policies and fields, such as [retry, timeout.total], not %s", describe(n))
		} else if t, ok := p.targetOf(n.Value, p.at(n), keyLocked); ok {
			p.layer.locks = append(p.layer.locks, lock{target: t, at: p.at(n)})
		}
	}
}

func (p *parser) limits(all pair) {
	if all.value.Kind != yaml.MappingNode {
		p.wrong(all.key, keyLimits, "must be a mapping, such as {timeout.total: {max: 8s}}, not %s", describe(all.value))
		return
	}
	for _, e := range p.pairs(all.value, keyLimits) {
		l, ok := p.limitOn(e.key.Value, p.at(e.key))
		if !ok {
			continue
		}
		path := join(keyLimits, e.key.Value)
		if e.value.Kind != yaml.MappingNode || len(e.value.Content) == 0 {
			p.wrong(e.key, path, "must have a min, a max or both, as in {max: 8s}")
			continue
		}
		for _, side := range p.pairs(e.value, path) {
			switch key := side.key.Value; {
			case key != keyMin && key != keyMax:
				p.unknownKey(side.key, path, []string{keyMin, keyMax}, nil)
			case !isWord(side.value):
				p.wrong(side.key, join(path, key), "must be a single value, not %s", describe(side.value))
			default:
				p.addLimit(p.layer, l, key, side.value.Value, p.at(side.key))
			}
		}
	}
}

func (p *parser) shares(e pair) {
	if p.layer.shares = []share{}; isOff(e.value, false) {
		return
	}
	for _, n := range items(e.value) {
		if isWord(n) {
			p.addShare(p.layer, n.Value, p.at(n))
		} else {
			p.wrong(n, keyShares, "must list policies, such as [breaker], not %s", describe(n))
		}
	}
}

func (p *parser) section(section int, e pair) {
	s, ed := p.format[section], edit{section: section, at: p.at(e.key)}
	switch on, isSwitch := switchOf(e.value); {
	case s.ignored:
		return
	case isSwitch:
		ed.off = !on
	case s.isSwitch:
		p.wrong(e.key, s.key, "must be true or false, not %s", describe(e.value))
		return
	case e.value.Kind == yaml.MappingNode:
		p.fields(&ed, "", e.value)
	default:
		p.wrong(e.key, s.key, "must be on, off or a mapping of %s, not %s", strings.Join(s.keysUnder(""), ", "), describe(e.value))
		return
	}
	p.layer.edits = append(p.layer.edits, ed)
}

func (p *parser) fields(ed *edit, scope string, mapping *yaml.Node) {
	s := p.format[ed.section]
	for _, e := range p.pairs(mapping, join(s.key, scope)) {
		key := join(scope, e.key.Value)
		switch f, isField := s.field(key); {
		case key == scope || s.scopes[key] == nil || strings.Contains(e.key.Value, "."):
			p.unknownKey(e.key, join(s.key, scope), s.keysUnder(scope), s.pathsUnder(scope))
		case isOff(e.value, isField && holdsText(s.fields[f].typ)):
			ed.switchOff(s, key, p.at(e.key))
		case isField:
			p.field(ed, f, e)
		case e.value.Kind == yaml.MappingNode:
			p.fields(ed, key, e.value)
		default:
			p.wrong(e.key, join(s.key, key), "must be off or a mapping of %s, not %s", strings.Join(s.keysUnder(key), ", "), describe(e.value))
		}
	}
}

func (p *parser) field(ed *edit, f int, e pair) {
	s := p.format[ed.section]
	path, v := join(s.key, s.fields[f].key), reflect.New(s.fields[f].typ).Elem()
	switch {
	case !fitsInFiles(v.Type()):
		p.wrong(e.key, path, "can be set only in Go")
	case isNull(e.value):
		p.wrong(e.key, path, "has no value: give it one, or write off to unset it")
	case !p.decode(v, e.value, path):
	case v.IsZero() && s.fields[f].zeroIsOff:
		ed.settings = append(ed.settings, &setting{field: f, at: p.at(e.key), zeroed: true})
		ed.unset(s.fields[f].partners, p.at(e.key))
	case v.IsZero() && (v.CanInt() || v.CanUint() || v.CanFloat()) && !isText(v.Type()):
		p.wrong(e.key, path, "must not be zero: write a positive value, or off to unset it")
	default:
		ed.settings = append(ed.settings, &setting{field: f, value: v, at: p.at(e.key)})
	}
}

// decode fills v from n, and reports whether it could.
func (p *parser) decode(v reflect.Value, n *yaml.Node, path string) bool {
	ok := true
	switch t := v.Type(); {
	case isScalar(t) && isWord(n):
		if err := decodeScalar(v, n.Value); err != nil {
			p.wrong(n, path, "%s %v", shown(n.Value), err)
			return false
		}
	case isScalar(t):
		p.wrong(n, path, "must be a single value, not %s", describe(n))
		return false
	case t.Kind() == reflect.Slice:
		members := items(n)
		v.Set(reflect.MakeSlice(t, len(members), len(members)))
		for i, member := range members {
			ok = p.decode(v.Index(i), member, path) && ok
		}
	case n.Kind == yaml.MappingNode:
		v.Set(reflect.MakeMap(t))
		for _, e := range p.pairs(n, path) {
			member := reflect.New(t.Elem()).Elem()
			ok = p.decode(member, e.value, join(path, shown(e.key.Value))) && ok
			v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(t.Key()), member)
		}
	default:
		p.wrong(n, path, "must be a mapping, not %s", describe(n))
		return false
	}
	return ok
}

// switchOf reads on or off, or returns false if n is neither.
func switchOf(n *yaml.Node) (on, ok bool) {
	on, ok = switches[strings.ToLower(n.Value)]
	return on, ok
}

// isOff reports whether n unsets something. Where text is wanted, "off" in
// quotes is text, and so is no.
func isOff(n *yaml.Node, wantsText bool) bool {
	on, ok := switchOf(n)
	return ok && !on && (!wantsText || n.Style == 0 && !strings.EqualFold(n.Value, "no"))
}
