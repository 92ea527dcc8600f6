package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/panics"
	"github.com/seawall-go/seawall/internal/wake"
)

// A Pipeline is a chain of policies in front of one dependency. It is safe for
// concurrent use, serves every result type, and needs no closing.
type Pipeline struct {
	plan     atomic.Pointer[plan]
	narrowed atomic.Pointer[narrowedPlan] // for DoOnly
	identity
	changing sync.Mutex // held to replace the plan
	updated  wake.Signal
	panics   panics.Logger

	_      [32]byte // every call writes counts, and every call reads plan
	counts [Cancelled + 1]atomic.Int64
}

// Name returns the name given to [New].
func (p *Pipeline) Name() string { return p.name }

// Key returns the key given to [Builder.Key], if any.
func (p *Pipeline) Key() string { return p.key }

// An identity is what an error keeps of its pipeline, which it must not keep alive.
type identity struct{ name, key string }

// label is how errors name the pipeline.
func (p identity) label() string {
	if p.key == "" {
		return p.name
	}
	return fmt.Sprintf("%s[%q]", p.name, p.key)
}

// Count returns how many calls have ended with an outcome since Build.
func (p *Pipeline) Count(o Outcome) int64 { return p.counts[o].Load() }

// Policies returns the policies in force, outermost first.
func (p *Pipeline) Policies() []Policy { return p.plan.Load().policies() }

// Find returns the outermost of p's policies that is a T, such as a
// *breaker.Breaker, or false if none is.
func Find[T any](p *Pipeline) (T, bool) {
	stages := p.plan.Load().stages
	for i := range stages {
		if found, ok := stages[i].policy.(T); ok {
			return found, true
		}
	}
	var none T
	return none, false
}

// Idle reports whether every [Idler] among the policies is idle: no slot is in
// use, no circuit is open, and so a new pipeline could stand in for this one.
func (p *Pipeline) Idle() bool {
	stages := p.plan.Load().stages
	for i := range stages {
		if idler, ok := stages[i].policy.(Idler); ok && !idler.Idle() {
			return false
		}
	}
	return true
}

// Attach adds an observer for calls that start from now, until detach is called.
func (p *Pipeline) Attach(o Observer) (detach func()) {
	s := p.subscribe(o)
	p.changeObservers(func(all []*subscription) []*subscription { return append(all, s) })
	return func() {
		p.changeObservers(func(all []*subscription) []*subscription {
			return slices.DeleteFunc(all, func(other *subscription) bool { return other == s })
		})
	}
}

func (p *Pipeline) changeObservers(change func([]*subscription) []*subscription) {
	p.changing.Lock()
	defer p.changing.Unlock()
	next := *p.plan.Load()
	next.observers = change(slices.Clone(next.observers))
	p.plan.Store(&next)
}

// Update gives a running pipeline all that b has but its name, key and
// observers. If b is not valid, nothing changes.
//
// A [Reconfigurer] whose kind is in both takes the new settings and keeps its
// state: an open circuit stays open, and calls in flight count against a
// smaller bulkhead. That reaches every pipeline that shares it. Calls in flight
// finish with the chain that they began with.
func (p *Pipeline) Update(b *Builder) error {
	if err := b.Validate(); err != nil {
		return err
	}
	defer p.updated.Broadcast()
	p.install(b).notify(context.Background(), Event{Type: Updated})
	return nil
}

func (p *Pipeline) install(b *Builder) *plan {
	p.changing.Lock()
	defer p.changing.Unlock()
	old := p.plan.Load()
	policies := b.ordered()
	for i := range old.stages {
		s := &old.stages[i]
		at := slices.IndexFunc(policies, isKind(s.policy.Kind()))
		if r, ok := s.policy.(Reconfigurer); ok && at >= 0 && !slices.Contains(b.afresh, s.policy.Kind()) && r.Reconfigure(policies[at]) {
			policies[at] = s.policy
		}
	}
	next := old.withPolicies(policies)
	next.classify, next.idempotent = b.classify, *cmp.Or(b.idempotent, &old.idempotent)
	for _, a := range next.audiencesNotIn(old) {
		a.join(p)
	}
	p.plan.Store(next)
	for _, a := range old.audiencesNotIn(next) {
		a.leave(p)
	}
	return next
}
