package pipeline

import "time"

// A position is where a call stands in its chain.
type position struct {
	// stage is the policy that is being consulted. Those from floor up to it
	// have been entered, and are owed an Exit.
	stage int
	// floor is zero, except in a branch of a race.
	floor int
	// out is whether the call has come all the way out.
	out bool
	// again is whether an Exit has asked for another try, after delay.
	again bool
	delay time.Duration
}

// visit runs f as the policy at stage, and comes back even if f panics.
func (p *position) visit(stage int, f func()) {
	defer p.moveTo(p.stage)
	p.moveTo(stage)
	f()
}

func (p *position) moveTo(stage int) { p.stage = stage }
