package policies

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	naming "github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/pipeline"
)

// A mistake is a [pipeline.Mistake] in the spelling of files.
type mistake struct {
	field int // or -1
	// others are the fields that want speaks of.
	others      []int
	value, want string
}

var goName = regexp.MustCompile(`\b[A-Z]\w*(\.[A-Z]\w*)*`)

func (m *merged) mistakes() []mistake {
	invalid, ok := errors.AsType[*pipeline.BuildError](pipeline.New(m.key).Use(m.policies()...).Validate())
	if !ok {
		return nil
	}
	all := make([]mistake, len(invalid.Mistakes))
	for i, wrong := range invalid.Mistakes {
		field := slices.IndexFunc(m.fields, func(f field) bool { return f.goName == wrong.Field })
		if all[i] = (mistake{field: field, value: shown(wrong.Value)}); field < 0 {
			wrong.Want = pipeline.Mistake{Field: wrong.Field, Value: all[i].value, Want: wrong.Want}.String()
		}
		all[i].want = goName.ReplaceAllStringFunc(wrong.Want, func(word string) string {
			key := naming.Key(word)
			if m.scopes[key] == nil {
				return word
			}
			all[i].others = append(all[i].others, m.scopes[key]...)
			return key
		})
	}
	return all
}

// validateAlone reports the values in e that are wrong whatever they are merged
// with, so that a mistake is found even where it is overridden.
func (c *compiler) validateAlone(e *edit) {
	if len(e.settings) == 0 {
		return
	}
	m := c.blank.sections[e.section].with(e)
	c.checkPartners(m.Section, e)
	for _, wrong := range m.mistakes() {
		if m.sets(wrong.field) && wrong.others == nil {
			c.addMistake(m, wrong)
		}
	}
}

// checkPartners refuses a zero beside a value for what that zero switches off.
func (c *compiler) checkPartners(section *Section, e *edit) {
	for _, zero := range e.settings {
		for _, s := range e.settings {
			if zero.zeroed && s.isSet() && slices.Contains(section.fields[zero.field].partners, s.field) {
				c.add(zero.at, section.path(zero.field), "is zero, which leaves no use for %s: take that out, or write off to go by it alone", section.fields[s.field].key)
			}
		}
	}
}

// validate reports what is wrong with r as it stands. Unless it is to be used
// as it is, it may leave fields for an heir to supply.
func (c *compiler) validate(r *resolved, used bool) {
	whole := used && !r.flawed && !r.orphan
	for _, m := range r.sections {
		if !m.on {
			continue
		}
		for _, wrong := range c.mistakesOf(m) {
			if whole || m.isCertain(wrong) {
				c.addMistake(m, wrong)
			}
		}
	}
	c.checkLimits(r, whole)
}

func (c *compiler) mistakesOf(m *merged) []mistake {
	mistakes, ok := c.mistakes[m]
	if !ok {
		mistakes = m.mistakes()
		c.mistakes[m] = mistakes
	}
	return mistakes
}

// isCertain reports whether a mistake is in what m says, not in what it leaves out.
func (m *merged) isCertain(wrong mistake) bool {
	return m.sets(wrong.field) && (wrong.others == nil || slices.ContainsFunc(wrong.others, m.sets))
}

func (m *merged) sets(field int) bool { return field >= 0 && m.settings[field].isSet() }

func (c *compiler) addMistake(m *merged, wrong mistake) {
	if wrong.field < 0 {
		c.add(m.at, m.key, "%s", wrong.want)
		return
	}
	key, s := join(m.key, m.fields[wrong.field].key), m.settings[wrong.field]
	if !s.isSet() {
		c.add(m.at, key, "%s", wrong.want)
		return
	}
	message := fmt.Sprintf("is %s, but %s", wrong.value, wrong.want)
	for _, f := range wrong.others {
		other := m.settings[f]
		if other == nil || other.at.owner == s.at.owner && other.at.rank == s.at.rank {
			continue
		}
		// The later line is the one to mend: the earlier may be a preset, or another team's.
		if cmp.Or(cmp.Compare(other.at.rank, s.at.rank), cmp.Compare(other.at.Line, s.at.Line)) > 0 {
			c.add(other.at, join(m.key, m.fields[f].key), "conflicts with %s (%v), which %s", join(s.at.owner, key), s.at.Origin, message)
			return
		}
		message += fmt.Sprintf(" (see %s, %v)", other.at.owner, other.at.Origin)
		break
	}
	c.add(s.at, key, "%s", message)
}
