package policies

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// envOrigin starts the File of a variable's Origin.
const envOrigin = "env "

// An environment is the variables that have a prefix, in order of name.
type environment struct {
	prefix    string   // with its underscore
	variables []string // as NAME=value
}

func envSource(prefix string) source {
	prefix = strings.TrimSuffix(prefix, "_") + "_"
	return func() []document {
		variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, prefix) })
		slices.SortFunc(variables, func(a, b string) int { return cmp.Compare(strings.ToUpper(a), strings.ToUpper(b)) })
		return []document{{origin: Origin{File: envOrigin + shown(prefix) + "*"}, env: environment{prefix, variables}}}
	}
}

// envName spells a name or a path as a variable does: order-api is ORDER_API.
func envName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return '_'
	}, name)
}

// A meaning is what a variable sets.
type meaning struct {
	id
	target string // such as "retry.max_attempts"
}

// An envParser turns variables into layers, by way of the parser of files.
type envParser struct {
	parser
	prefix  string
	names   map[string][]id   // by their spelling in variables
	targets map[string]string // from a path to that spelling, with an underscore before it
	layers  map[id]*layer
	given   map[meaning]place
}

// layersOfEnv needs every other document to have been read, for their names.
func (c *compiler) layersOfEnv(env environment, at place, defined []*layer) []*layer {
	if env.prefix == "_" {
		c.add(at, "", "WithEnv needs a prefix, such as the program's name in capitals")
		return nil
	}
	p := envParser{
		parser: parser{compiler: c, noLines: true}, prefix: env.prefix,
		names: map[string][]id{}, targets: map[string]string{}, layers: map[id]*layer{}, given: map[meaning]place{},
	}
	for _, l := range defined {
		if name := envName(l.name); !l.at.isPreset() && !slices.Contains(p.names[name], l.id) {
			p.names[name] = append(p.names[name], l.id)
		}
	}
	for _, path := range c.format.targets() {
		p.targets[path] = "_" + envName(path)
	}
	var layers []*layer
	for _, variable := range env.variables {
		name, value, _ := strings.Cut(variable, "=")
		at.Origin = Origin{File: envOrigin + shown(name)}
		if m, ok := p.meaningOf(name, at); ok {
			if p.layers[m.id] == nil {
				p.layers[m.id] = &layer{id: m.id}
				layers = append(layers, p.layers[m.id])
			}
			p.set(m, value, at)
		}
	}
	return layers
}

func (p *envParser) meaningOf(variable string, at place) (meaning, bool) {
	rest := envName(strings.TrimPrefix(variable, p.prefix))
	var meanings []meaning
	var paths []string
	for target, suffix := range p.targets {
		if name, ok := strings.CutSuffix(rest, suffix); ok {
			for _, id := range p.names[name] {
				meanings, paths = append(meanings, meaning{id, target}), append(paths, join(id.path(), target))
			}
		}
	}
	switch slices.Sort(paths); {
	case len(meanings) == 1:
		return meanings[0], true
	case len(meanings) > 1:
		p.add(at, "", "could mean %s: rename one of the definitions, or set this in a file", strings.Join(paths, " or "))
	case !p.unread:
		p.unknownVariable(rest, at)
	}
	return meaning{}, false
}

// unknownVariable tells which half of a variable's name is wrong.
func (p *envParser) unknownVariable(rest string, at place) {
	for end := min(len(rest), 2*maxNameLength); end > 0; end-- {
		if end < len(rest) && rest[end] != '_' || p.names[rest[:end]] == nil {
			continue
		}
		d, key := p.names[rest[:end]][0], strings.TrimPrefix(rest[end:], "_")
		for _, s := range p.format {
			if s.ignored && strings.HasPrefix(key, envName(s.key)+"_") {
				return
			}
		}
		p.add(at, "", "%s has no setting %s%s", d.path(), shown(key), p.hint("env keys", key, func() []string {
			paths := p.format.targets()
			for i, path := range paths {
				paths[i] = envName(path)
			}
			return paths
		}))
		return
	}
	name := rest
	for _, suffix := range p.targets {
		if before, ok := strings.CutSuffix(rest, suffix); ok && len(before) < len(name) {
			name = before
		}
	}
	if name == rest {
		p.add(at, "", "is not a setting: write a definition's name and then a key, as in %sORDERS_TIMEOUT_TOTAL, or give WithEnv a prefix that nothing else uses", p.prefix)
		return
	}
	p.add(at, "", "nothing is named %s%s", shown(name), p.hint("env names", name, func() []string { return slices.Sorted(maps.Keys(p.names)) }))
}

// set reads a value as though a file had it under m's keys.
func (p *envParser) set(m meaning, value string, at place) {
	at.owner = m.path()
	p.layer = &layer{id: m.id, at: at}
	all := p.layers[m.id]
	if all.at.File == "" {
		all.at = at
	}
	// Variables have no order, so none may undo another. Those of outer keys come first.
	for path := m.target; path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
		if earlier, ok := p.given[meaning{m.id, path}]; ok {
			p.add(at, m.target, "conflicts with %v: keep one", earlier.Origin)
			return
		}
	}
	t, _ := p.format.target(m.target)
	n := p.node(value, m.target, p.format[t.section].isList(t.scope))
	if n == nil {
		all.flawed = true
		return
	}
	if on, _ := switchOf(n); !on || t.scope != "" { // a policy that is on leaves its fields free
		p.given[m] = at
	}
	for _, key := range slices.Backward(strings.Split(m.target, ".")) {
		n = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{word(key), n}}
	}
	p.section(t.section, pair{n.Content[0], n.Content[1]})
	all.flawed = all.flawed || p.layer.flawed
	for _, e := range p.layer.edits {
		all.join(e)
	}
}

// join adds e to the layer's edit of its section, so that settings which exclude
// each other are refused, as they are in one mapping of a file.
func (l *layer) join(e edit) {
	if at := slices.IndexFunc(l.edits, func(other edit) bool { return other.section == e.section }); at >= 0 {
		l.edits[at].settings = append(l.edits[at].settings, e.settings...)
	} else {
		l.edits = append(l.edits, e)
	}
}

// node returns a variable's value, or nil once it has reported why not. It is
// plain text, with commas between the members of a list, unless it starts as a
// list, a mapping or a quoted text of YAML does.
func (p *envParser) node(value, path string, isList bool) *yaml.Node {
	value = strings.TrimSpace(value)
	switch {
	case value == "":
		p.add(p.layer.at, path, "has no value: give it one, write off to unset it, or remove the variable")
		return nil
	case strings.ContainsAny(value[:1], `[{"'`):
		p.file = p.layer.at
		return p.load([]byte(value))
	case isList && strings.Contains(value, ","):
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for member := range strings.SplitSeq(value, ",") {
			if member = strings.TrimSpace(member); member != "" {
				list.Content = append(list.Content, word(member))
			}
		}
		return list
	}
	return word(value)
}

func word(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }
