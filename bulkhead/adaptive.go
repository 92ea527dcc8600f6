package bulkhead

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// sampled is the ticket of a call that entered while the limit was adaptive.
const sampled pipeline.Ticket = 1

// adaptive gathers calls into rounds, and hands each round to a gradient.
type adaptive struct {
	// pressed is set when a call finds no slot, until the round ends.
	pressed atomic.Bool

	mu       sync.Mutex // also held to resize the slots
	gradient *gradient  // nil while the limit is fixed
	round    round
	learntAt time.Duration
}

// configure returns the limit to go on with. It runs under mu.
func (a *adaptive) configure(c *Config, active int) int {
	if a.gradient == nil {
		// Switching over under load must not begin by refusing that load.
		a.gradient, a.round = &gradient{limit: float64(max(c.InitialConcurrent, 2*active))}, round{}
	}
	a.gradient.config = c
	a.gradient.set(a.gradient.limit)
	return a.gradient.slots()
}

// holdsBack reports whether the limit is below a new bulkhead's, on evidence
// from the last minute.
func (a *adaptive) holdsBack() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.gradient
	return g != nil && g.slots() < g.config.InitialConcurrent && clock.Now()-a.learntAt < time.Minute
}

func (b *Bulkhead) enterAdaptive(c *pipeline.Call) error {
	c.Measure()
	limit := b.slots.limit.Load()
	if b.slots.takeBelow(unreserved(limit)) {
		c.Admit()
		return nil
	}
	low := isLowPriority(c.Context())
	if !low && b.slots.takeBelow(limit) {
		c.Admit()
		return nil
	}
	if !b.adaptive.pressed.Load() {
		b.adaptive.pressed.Store(true)
	}
	if !low {
		return b.queue(c)
	}
	if err := c.Refusal(); err != nil {
		return err
	}
	c.Report("rejected", slog.String("reason", "low_priority"))
	return ErrFull
}

func (b *Bulkhead) exitAdaptive(c *pipeline.Call) {
	active, _ := b.slots.load()
	b.slots.give()
	result := c.Result()
	if result.Health == pipeline.Untried {
		return
	}
	timedOut := result.Health != pipeline.Healthy &&
		(result.Health == pipeline.Unanswered || errors.Is(result.Err, context.DeadlineExceeded))
	if from, to := b.learn(result.Waited, result.Health == pipeline.Healthy, timedOut, int(active)); from != to {
		c.Report("resized", slog.Int("limit", to), slog.Int("previous", from))
	}
}

// learn takes in one call, and returns the limit before and after.
func (b *Bulkhead) learn(waited time.Duration, healthy, timedOut bool, active int) (from, to int) {
	a := &b.adaptive
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.gradient
	if g == nil || !healthy && !g.isLate(waited, timedOut) {
		return 0, 0
	}
	if a.round.add(waited, !healthy, active); !g.isComplete(&a.round) {
		return 0, 0
	}
	a.round.pressed, a.learntAt = a.pressed.Swap(false), clock.Now()
	from = g.slots()
	g.update(&a.round)
	to = g.slots()
	a.round = round{}
	if to < active {
		a.round.skip = active // they queued under the old limit
	}
	if from != to {
		b.slots.resize(to)
	}
	return from, to
}
