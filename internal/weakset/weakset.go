// Package weakset has a set that does not keep its members alive.
package weakset

import (
	"slices"
	"sync"
	"weak"
)

// A Set holds pointers weakly. Adding and removing take amortized constant
// time. The zero value is empty, and safe for concurrent use.
type Set[T any] struct {
	mu      sync.Mutex
	members []weak.Pointer[T]        // oldest first
	removed map[weak.Pointer[T]]bool // still in members, until the next sweep
}

// Add adds p, which must not be a member.
func (s *Set[T]) Add(p *T) {
	member := weak.Make(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed[member] {
		delete(s.removed, member)
		return
	}
	if len(s.members) == cap(s.members) {
		s.sweep()
	}
	s.members = append(s.members, member)
}

// Remove removes p, which must be a member.
func (s *Set[T]) Remove(p *T) {
	member := weak.Make(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed == nil {
		s.removed = map[weak.Pointer[T]]bool{}
	}
	s.removed[member] = true
	if 2*len(s.removed) > len(s.members) {
		s.sweep()
	}
}

// Members returns the members that are alive, oldest first.
func (s *Set[T]) Members() []*T {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep()
	alive := make([]*T, 0, len(s.members))
	for _, member := range s.members {
		if p := member.Value(); p != nil {
			alive = append(alive, p)
		}
	}
	return alive
}

// sweep drops the dead and the removed. It leaves room for as many again as
// remain, so that its cost is spread over that many additions.
func (s *Set[T]) sweep() {
	kept := slices.DeleteFunc(s.members, func(m weak.Pointer[T]) bool { return m.Value() == nil || s.removed[m] })
	if room := 2 * len(kept); cap(kept) < room || cap(kept) > 2*room {
		kept = append(make([]weak.Pointer[T], 0, room), kept...)
	}
	s.members, s.removed = kept, nil
}
