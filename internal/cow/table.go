// Package cow has a copy-on-write table, for values that every call looks up
// and that are seldom added.
package cow

import (
	"sync"
	"sync/atomic"
)

// A Table maps a few pairs of strings to values, and is read without a lock.
// The pairs that every call uses are added first, so a scan beats hashing them.
// The zero value is empty.
type Table[V any] struct {
	adding  sync.Mutex
	entries atomic.Pointer[[]Entry[V]]
}

// An Entry is a pair and its value.
type Entry[V any] struct {
	Group, Name string
	Value       V
}

// All returns the entries, oldest first. The caller must not change them.
func (t *Table[V]) All() []Entry[V] {
	if entries := t.entries.Load(); entries != nil {
		return *entries
	}
	return nil
}

// Find returns the pair's value, if it has one.
func (t *Table[V]) Find(group, name string) (v V, ok bool) {
	entries := t.All()
	for i := range entries {
		if e := &entries[i]; e.Name == name && e.Group == group {
			return e.Value, true
		}
	}
	return v, false
}

// Get returns the pair's value, which create makes the first time. It returns
// false if the pair is new and the table already has limit entries.
func (t *Table[V]) Get(group, name string, limit int, create func(group, name string) V) (V, bool) {
	if v, ok := t.Find(group, name); ok {
		return v, true
	}
	t.adding.Lock()
	defer t.adding.Unlock()
	entries := t.All()
	if v, ok := t.Find(group, name); ok || len(entries) >= limit {
		return v, ok
	}
	v := create(group, name)
	t.entries.Store(new(append(entries, Entry[V]{group, name, v}))) // readers never look past their length
	return v, true
}
