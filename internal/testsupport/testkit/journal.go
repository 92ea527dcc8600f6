package testkit

import (
	"slices"
	"strings"
	"sync"
)

// A Journal is a list of entries that any goroutine may add to. As a writer, it
// makes an entry of each write. The zero value is ready.
type Journal struct {
	mu      sync.Mutex
	entries []string
}

// Add appends an entry.
func (j *Journal) Add(entry string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *Journal) Write(p []byte) (int, error) {
	j.Add(string(p))
	return len(p), nil
}

// All returns the entries so far.
func (j *Journal) All() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// Words returns the entries with a space between each two.
func (j *Journal) Words() string { return strings.Join(j.All(), " ") }

// String returns what was written.
func (j *Journal) String() string { return strings.Join(j.All(), "") }
