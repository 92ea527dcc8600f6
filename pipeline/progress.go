package pipeline

import (
	"context"
	"time"
)

// progress is all that a call has come to so far. A branch of a race starts
// with a copy of the whole, and the call goes on with a copy of the winner's,
// so a field that is added here reaches hedged attempts by itself.
type progress struct {
	facts
	// copyFrom and reset keep each Call's own arrays for these.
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
	newContext  func(c *Call, parent context.Context) attemptContext
	// needsContext is whether an attempt has one even if it has no limit.
	needsContext bool
	hasFallback bool
	idempotent  bool
	// measured is whether a policy or an observer wants each attempt's time.
	measured bool
	// wants is the events that any watcher wants.
	wants EventType
	began time.Duration // known if it includes CallEnded

	attempts int
	result   Result
	latest   attempt
}

func (p *progress) copyFrom(other *progress) {
	*p = progress{other.facts, refill(p.tickets, other.tickets), other.cloneInto(p.terms), refill(p.watchers, other.watchers)}
}

func (p *progress) resetProgress() {
	p.facts = facts{}
	p.dropAll()
	empty(&p.watchers)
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
