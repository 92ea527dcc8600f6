// Package suggest helps with a name that was mistyped.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	mostListed = 20
	// mostEdits bounds what counts as near, and so the work for a long name.
	mostEdits = 8
)

// MaxWork is the most [Work] that one search does, some tens of milliseconds'
// worth. Past it, no name is near.
const MaxWork = 20_000_000

// Work measures a search for word, in pairs of bytes to compare.
func Work(word string, known []string) int {
	var work int64
	for _, name := range known {
		work += int64(len(word)+1) * int64(len(name)+1)
	}
	return int(min(work, MaxWork+1))
}

// Hint returns the end of a message about an unknown word: the nearest of those
// known or, if none is near and they are few, all of them.
func Hint(word string, known []string) string {
	if nearest, ok := Nearest(word, known); ok {
		return fmt.Sprintf(": did you mean %q?", nearest)
	}
	if len(known) == 0 || len(known) > mostListed {
		return ""
	}
	return ": use one of " + strings.Join(known, ", ")
}

// Nearest returns the first of known that is fewest edits from word, whatever
// the case, or false if none is near. One that holds word, or that word holds,
// is near: "attempts" finds "max_attempts".
func Nearest(word string, known []string) (nearest string, ok bool) {
	if Work(word, known) > MaxWork {
		return "", false
	}
	word = strings.ToLower(word)
	limit := min(len(word)/3+1, mostEdits)
	best := limit + 1
	for _, name := range known {
		lower, edits := strings.ToLower(name), best
		if max(len(lower)-len(word), len(word)-len(lower)) < best {
			edits = levenshtein.ComputeDistance(word, lower)
		}
		if edits > limit && min(len(word), len(lower)) > 3 && (strings.Contains(lower, word) || strings.Contains(word, lower)) {
			edits = limit
		}
		if edits < best {
			nearest, best = name, edits
		}
	}
	return nearest, best <= limit
}
