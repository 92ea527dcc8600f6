package pipeline

import (
	"cmp"
	"slices"
	"sync"
)

type locals []local

// A local is a *T that belongs to the policy at stage.
type local struct {
	stage int
	value any
}

func find[T any](ls locals, stage int) *T {
	for _, l := range ls {
		if v, ok := l.value.(*T); ok && l.stage == stage {
			return v
		}
	}
	return nil
}

// Local returns the calling policy's own T for this call. It starts as zero,
// is allocated at first use, and lasts from one try to the next. Each attempt
// of a race has its own: see [Shared].
func Local[T any](c *Call) *T {
	v := find[T](c.locals, c.position.stage)
	if v == nil {
		v = new(T)
		c.locals = append(c.locals, local{c.position.stage, v})
	}
	return v
}

// replaceFrom takes the values of stage, and of those further in, from branch.
func (ls locals) replaceFrom(stage int, branch locals) locals {
	ls = slices.DeleteFunc(ls, func(l local) bool { return l.stage >= stage })
	return append(ls, slices.DeleteFunc(branch, func(l local) bool { return l.stage < stage })...)
}

// sharedLocals outlive their call, zeroed, so that the next one allocates none.
type sharedLocals struct {
	mu     sync.Mutex
	values locals
	inUse  []interface{ zero() }
}

type reusable[T any] struct {
	value T
	inUse bool
}

func (r *reusable[T]) zero() { *r = reusable[T]{} }

// Shared runs use with the calling policy's own T, of which a call has one for
// all of its tries and hedged attempts. It starts as zero. use runs under a
// lock: it must not wait, call Shared, or keep the pointer.
func Shared[T any](c *Call, use func(*T)) {
	s := &cmp.Or(c.root, c).shared
	s.mu.Lock()
	defer s.mu.Unlock()
	r := find[reusable[T]](s.values, c.position.stage)
	if r == nil {
		r = new(reusable[T])
		s.values = append(s.values, local{c.position.stage, r})
	}
	if !r.inUse {
		r.inUse, s.inUse = true, append(s.inUse, r)
	}
	use(&r.value)
}

func (s *sharedLocals) reset() {
	for _, r := range s.inUse {
		r.zero()
	}
	s.inUse = s.inUse[:0]
}
