package pipeline

import (
	"context"
	"time"
)

// progress is a call's state so far. A branch of a race starts
// with a copy of the whole, and the call goes on with a copy of the winner's,
// so a field that is added here reaches hedged attempts by itself.
type progress struct {
	facts
	// The rest are slices, for which each Call keeps arrays of its own.
	tickets []Ticket // by stage
	terms
	watchers []watcher
}

// facts is the part of progress that is plain values.
type facts struct {
	plan *plan
	// root is the call that a branch belongs to, or nil.
	root *Call
	// newContext makes the function's context for an attempt.
	newContext func(c *Call, parent context.Context) attemptContext
	// needsContext is whether an attempt has one even if it has no limit.
	needsContext bool
	hasFallback  bool
	// idempotent is whether an attempt whose answer was lost may be repeated.
	idempotent bool
	// measured is whether a policy or an observer wants each attempt's time.
	measured bool
	// wants is the events that any watcher wants.
	wants EventType
	began time.Duration // set only if wants includes CallEnded

	attempts int
	result   Result
	latest   attempt
}

func (p *progress) copyFrom(other *progress) {
	*p = progress{other.facts, refill(p.tickets, other.tickets), other.cloneInto(p.terms), refill(p.watchers, other.watchers)}
}

// refill returns a copy of items in the array of spare.
func refill[S ~[]E, E any](spare, items S) S { return append(spare[:0], items...) }

// empty keeps a slice's array for the next call, and nothing that it points to.
func empty[S ~[]E, E any](s *S) {
	if len(*s) > 0 {
		clear(*s)
		*s = (*s)[:0]
	}
}
