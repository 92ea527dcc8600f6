package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/seawall-go/seawall/internal/redact"
	"github.com/seawall-go/seawall/internal/suggest"
)

// An Origin is where something was written.
type Origin struct {
	// File is a policy file, a Go source file, a preset ("preset standard") or
	// a variable ("env SHOP_ORDERS_RETRY").
	File string
	// Line counts from 1. It is zero for a preset, a variable, or a file as a whole.
	Line int
}

// String returns "file:line", or the file alone.
func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// A Problem is one mistake in a registry's sources.
type Problem struct {
	Origin Origin
	// Key is the path to the mistake, such as "pipelines.payments.retry.delay".
	// It is empty for a mistake in the file as a whole.
	Key string
	// Message says what is wrong, and what would be right.
	Message string
}

// String returns one line: "file:line: key: message".
func (p Problem) String() string {
	parts := []string{p.Origin.String(), p.Key, p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// An Error lists the mistakes in a registry's sources, in order of source and
// line. Past the first thousand they are only counted.
type Error struct {
	Problems []Problem
	// Omitted is the number of further mistakes.
	Omitted int
	causes  []error
}

// Error returns a line for each problem.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems), len(e.Problems)+1)
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	if e.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", e.Omitted))
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the errors of files that could not be read.
func (e *Error) Unwrap() []error { return e.causes }

// A place is an Origin, with what is needed to order and to name it.
type place struct {
	Origin
	// rank is the document's position among the sources. Presets have zero.
	rank int
	// owner is the path of the definition, such as "pipelines.payments".
	owner string
}

// isPreset reports whether no source is behind p: it is a preset's, or nowhere.
func (p place) isPreset() bool { return p.rank == 0 }

const maxProblems = 1000

// A report gathers problems. One that is inherited many times counts once.
type report struct {
	ranks    map[Problem]int
	problems []Problem
	omitted  int
	causes   []error

	hints    map[question]string
	hintWork int
}

func newReport() report { return report{ranks: map[Problem]int{}, hints: map[question]string{}} }

func (r *report) add(at place, key, format string, args ...any) {
	p := Problem{at.Origin, join(at.owner, key), fmt.Sprintf(format, args...)}
	switch _, seen := r.ranks[p]; {
	case seen:
	case len(r.problems) == maxProblems:
		r.omitted++
	default:
		r.ranks[p], r.problems = at.rank, append(r.problems, p)
	}
}

// A question is an unknown word, and a name for the words that could stand there.
type question struct{ choices, word string }

// hint suggests one of known. It gives up before its work can grow with the
// square of a large file.
func (r *report) hint(choices, word string, known func() []string) string {
	q := question{choices, word}
	hint, asked := r.hints[q]
	if !asked && r.hintWork < suggest.MaxWork {
		names := known()
		hint = suggest.Hint(word, names)
		r.hints[q], r.hintWork = hint, r.hintWork+suggest.Work(word, names)
	}
	return hint
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(r.ranks[a], r.ranks[b]), cmp.Compare(a.Origin.Line, b.Origin.Line))
	})
	return &Error{r.problems, r.omitted, r.causes}
}

// shown returns a user's text in a form that is short and stays on one line.
func shown(text string) string {
	const most = 80
	if text = redact.Text(text); len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	if text == "" || strings.TrimSpace(text) != text || strings.ContainsFunc(text, isUnprintable) {
		return strconv.Quote(text)
	}
	return text
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) }
