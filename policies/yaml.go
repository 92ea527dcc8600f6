package policies

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/tabindent"

	"github.com/seawall-go/seawall/internal/redact"
)

// version12 matches the directive %YAML 1.2, where the library wants 1.1. Values
// are read from their text, so the two mean the same here.
var version12 = regexp.MustCompile(`\A(\x{FEFF}?(?:[ \t]*(?:#.*)?\r?\n)*%YAML[ \t]+1\.)2\b`)

// load returns the file's one document, or nil once it has reported why not.
// It loads nodes, for their lines. The library leaves it to the user of nodes
// to look for duplicate keys and runaway aliases.
func (p *parser) load(text []byte) *yaml.Node {
	var documents []yaml.Node
	if err := yaml.Load(version12.ReplaceAll(joinSurrogates(text), []byte("${1}1")), &documents, yaml.WithAllDocuments(), yaml.WithPlugin(tabindent.New())); err != nil {
		p.syntaxError(err, text)
		return nil
	}
	documents = slices.DeleteFunc(documents, func(d yaml.Node) bool { return len(d.Content) == 0 || isNull(d.Content[0]) })
	switch len(documents) {
	case 0:
		p.add(p.file, "", "the file is empty: it needs at least version: %s", version)
		return nil
	case 1:
	default:
		p.wrong(&documents[1], "", "a second document starts here: give each its own file")
		return nil
	}
	root, count := documents[0].Content[0], aliasCount{sizes: map[*yaml.Node]int{}}
	if count.measure(root); count.culprit != nil {
		p.wrong(count.culprit, "", "the alias *%s contains itself, or aliases add more than %d MB to the file: share settings with extends",
			shown(count.culprit.Value), maxAliased>>20)
		return nil
	}
	return root
}

func (p *parser) syntaxError(err error, text []byte) {
	at, message := p.file, err.Error()
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, message = e.Mark.Line, e.Message
		if e.ContextMsg != "" && e.ContextMark.Line != 0 && e.ContextMark.Line != at.Line {
			message += fmt.Sprintf(" (%s from line %d)", e.ContextMsg, e.ContextMark.Line)
		}
		if e.Stage == yaml.ReaderStage {
			message += ": save the file as UTF-8"
		} else if at.Line > 0 && utf8.Valid(text) {
			message += ", at " + excerpt(text, at.Line)
		}
	}
	p.add(p.onLine(p.file, at.Line), "", "not valid YAML or JSON: %s", message)
}

// excerpt quotes a line and the one before, where the cause often is. Quoting
// shows up a tab or a no-break space.
func excerpt(text []byte, line int) string {
	var before, at []byte
	for l := range bytes.Lines(text) {
		before, at = at, bytes.TrimRight(l, "\r\n")
		if line--; line == 0 {
			break
		}
	}
	quoted := fmt.Sprintf("%.80q", redact.Text(string(at)))
	if len(before) > 0 {
		quoted += fmt.Sprintf(", after %.80q", redact.Text(string(before)))
	}
	if slashComment.Match(at) || slashComment.Match(before) {
		quoted += ": " + notAComment
	}
	return quoted
}

const (
	maxAliased = 4 * maxFileSize
	// nodeSize is what a node counts for, beside its text.
	nodeSize = 8
)

// An aliasCount finds what aliases would add to a file, without expanding them.
type aliasCount struct {
	sizes   map[*yaml.Node]int // of the anchors that have ended
	added   int
	culprit *yaml.Node
}

func (a *aliasCount) measure(n *yaml.Node) int {
	if a.culprit != nil {
		return 0
	}
	if n.Kind == yaml.AliasNode {
		size, ended := a.sizes[n.Alias]
		if a.added += size; !ended || a.added > maxAliased {
			a.culprit = n
		}
		return size
	}
	size := nodeSize + len(n.Value)
	for _, child := range n.Content {
		size += a.measure(child)
	}
	if n.Anchor != "" {
		a.sizes[n] = size
	}
	return size
}

// A pair is an entry of a mapping, with any alias followed.
type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's entries, and then those that it merges in with <<
// and does not override.
func (p *parser) pairs(mapping *yaml.Node, path string) []pair {
	all := make([]pair, 0, len(mapping.Content)/2)
	type sighting struct{ mapping, key *yaml.Node }
	seen := make(map[string]sighting, len(mapping.Content)/2)

	for pending := []*yaml.Node{mapping}; len(pending) > 0; {
		m := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for entry := range slices.Chunk(m.Content, 2) {
			key, value := follow(entry[0]), follow(entry[1])
			first, repeated := seen[key.Value]
			switch {
			case key.Kind != yaml.ScalarNode:
				p.wrong(key, path, "a key must be a name, not %s", describe(key))
			case isSlashComment(key):
				p.wrong(key, path, notAComment)
			case repeated && first.mapping == m && first.key != entry[0]:
				p.wrong(entry[0], join(path, shown(key.Value)), "duplicate key, first given on line %d: keep one", first.key.Line)
			case key.Tag == "!!merge":
				seen[key.Value] = sighting{m, entry[0]}
				pending = p.merges(pending, value, path)
			case !repeated:
				seen[key.Value] = sighting{m, entry[0]}
				all = append(all, pair{key, value})
			}
		}
	}
	return all
}

// merges pushes the mappings that << names, so that the first is taken first.
func (p *parser) merges(pending []*yaml.Node, value *yaml.Node, path string) []*yaml.Node {
	for _, n := range slices.Backward(items(value)) {
		if n.Kind == yaml.MappingNode {
			pending = append(pending, n)
		} else {
			p.wrong(n, join(path, "<<"), "can merge only mappings, not %s", describe(n))
		}
	}
	return pending
}

// items returns the members of a list. Anything else is a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	members := make([]*yaml.Node, len(n.Content))
	for i, member := range n.Content {
		members[i] = follow(member)
	}
	return members
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// isWord reports whether n is a single value, such as a name or a number.
func isWord(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && !isNull(n) }

// describe names what was found where something else was wanted.
func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "nothing"
	}
	return shown(n.Value)
}
