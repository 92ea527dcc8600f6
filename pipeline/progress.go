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
	tickets  []Ticket // by stage
	terms    terms
	watchers []watcher
}

// facts is the part of progress that is plain values.
type facts struct {
	plan *plan
	// root is the call that a branch belongs to, or the call itself.
	root *Call
	// newContext makes the function's context for an attempt.
	newContext  func(c *Call, parent context.Context, started time.Duration) attemptContext
	hasFallback bool
	idempotent  bool
	// measured is whether a policy or an observer wants each attempt's time.
	measured bool
	// wants is the events that any watcher wants.
	wants EventType
	began time.Duration // known if it includes CallEnded

	attempts int
	result   Result
	// latest is the latest attempt's context, if it needed one.
	latest attemptContext
	// writes counts those of the latest attempt, unless they may be repeated.
	writes *writeCount
}

func (p *progress) copyFrom(other *progress) {
	own := *p
	*p = *other
	p.tickets = append(own.tickets[:0], other.tickets...)
	p.terms = append(own.terms[:0], other.terms...)
	p.watchers = append(own.watchers[:0], other.watchers...)
}

func (p *progress) reset() {
	p.facts = facts{}
	p.terms, p.watchers = emptied(p.terms), emptied(p.watchers)
}

// emptied keeps a slice's array for the next call, and nothing that it points to.
func emptied[S ~[]E, E any](s S) S {
	if len(s) > 0 {
		clear(s)
	}
	return s[:0]
}
