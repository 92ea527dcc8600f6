package pipeline

import (
	"context"
	"time"
)

// Wait blocks until a call would be let through, or ctx ends. It is for the
// consumer of a queue, which should not take a message that would be refused.
// It reserves nothing, so the call that follows can still be refused.
func (p *Pipeline) Wait(ctx context.Context) error {
	for woken := false; ctx.Err() == nil; woken = true {
		updated := p.updated.Next()
		changed, longest := p.plan.Load().blocked(woken)
		if longest <= 0 {
			return nil
		}
		timer := time.NewTimer(longest)
		select {
		case <-changed:
		case <-updated:
		case <-timer.C:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	return ctx.Err()
}

func (p *plan) blocked(woken bool) (changed <-chan struct{}, longest time.Duration) {
	for i := 0; i < len(p.stages) && longest <= 0; i++ {
		if b, ok := p.stages[i].policy.(Blocker); ok {
			changed, longest = b.Blocked(woken)
		}
	}
	return changed, longest
}
