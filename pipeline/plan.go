package pipeline

import "sync/atomic"

// A plan is a pipeline's chain at one moment. It never changes, so a call that
// began under one finishes under it.
type plan struct {
	pipeline   *Pipeline
	stages     []stage
	observers  []*subscription
	classify   func(error) Class
	idempotent bool
	// repeats is whether a policy stands where attempts are repeated.
	repeats bool
	racer   Racer // or nil
	racerAt int
}

// A stage is a policy in a plan, with those abilities looked up that a healthy
// call would otherwise have to ask about.
type stage struct {
	policy      Policy
	holds       bool
	revises     bool
	perAttempt  bool
	lastRefusal atomic.Pointer[refusal]
}

// withPolicies returns a copy of p with another chain, which is in order.
func (p plan) withPolicies(policies []Policy) *plan {
	p.stages, p.racer, p.repeats = make([]stage, len(policies)), nil, false
	for i, policy := range policies {
		s := &p.stages[i]
		place := policy.Kind().Place
		s.policy, s.perAttempt = policy, place > PlaceRetry
		p.repeats = p.repeats || PlaceBreaker.Inside() < place && place <= PlaceHedge.Inside()
		_, s.holds = policy.(Holder)
		_, s.revises = policy.(Reviser)
		if r, ok := policy.(Racer); ok {
			p.racer, p.racerAt, p.repeats = r, i, true
		}
	}
	return &p
}

func (p *plan) policies() []Policy {
	policies := make([]Policy, len(p.stages))
	for i := range p.stages {
		policies[i] = p.stages[i].policy
	}
	return policies
}
