package bulkhead

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// adaptive is the state of an adaptive limit. Only the few calls that are timed
// lock it. The others count down, and read no clock.
type adaptive struct {
	untilTimed atomic.Int64 // calls
	shedding   atomic.Bool  // the controller's
	// crowded is set when a call finds no slot, until the round ends.
	crowded atomic.Bool
	// staleAt is when shedding ends if no round has.
	staleAt atomic.Int64

	mu         sync.Mutex  // also held to resize the slots
	controller *controller // nil while the limit is fixed
}

// configure returns the limit to go on with. It runs under mu.
func (a *adaptive) configure(config *Config, active int) int {
	if !config.Adaptive {
		a.controller = nil
		a.shedding.Store(false)
		return config.MaxConcurrent
	}
	if a.controller == nil {
		a.controller = new(controller)
	}
	a.controller.configure(config, active)
	a.restart(0)
	return a.controller.slots()
}

// holdsBack reports whether the limit is below a new bulkhead's, on recent evidence.
func (a *adaptive) holdsBack() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.controller
	return c != nil && (c.shedding || c.slots() < c.config.InitialConcurrent) && !a.isStale()
}

func (a *adaptive) isStale() bool { return clock.Now() >= time.Duration(a.staleAt.Load()) }

func (b *Bulkhead) enterAdaptive(c *pipeline.Call) error {
	if b.slots.takeBelow(unreserved(b.slots.limit.Load())) {
		c.Admit()
	} else if err := b.enterReserve(c); err != nil {
		return err
	}
	if b.adaptive.untilTimed.Add(-1) <= 0 {
		c.Follow((*timer)(b))
	}
	return nil
}

// enterReserve is for a call that found only the reserved slots free, if any.
func (b *Bulkhead) enterReserve(c *pipeline.Call) error {
	b.expire(c)
	low, limit := isLowPriority(c.Context()), b.slots.limit.Load()
	if low {
		limit = unreserved(limit)
	}
	if b.slots.takeBelow(limit) {
		c.Admit()
		return nil
	}
	if !b.adaptive.crowded.Load() {
		b.adaptive.crowded.Store(true)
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

// expire ends shedding that rests on old evidence. c may be nil.
func (b *Bulkhead) expire(c *pipeline.Call) {
	a := &b.adaptive
	if !a.shedding.Load() || !a.isStale() {
		return
	}
	b.adjust(c, func() change {
		if !a.controller.shedding || !a.isStale() {
			return unchanged
		}
		a.controller.release()
		a.restart(0)
		return expired
	})
}

// adjust runs step under the lock, if the limit is still adaptive. It then puts
// the controller's limit in force, and reports any change.
func (b *Bulkhead) adjust(c *pipeline.Call, step func() change) {
	a := &b.adaptive
	a.mu.Lock()
	if a.controller == nil {
		a.mu.Unlock()
		return
	}
	previous := a.controller.slots()
	what := step()
	if what == unchanged && a.controller.slots() == previous {
		a.mu.Unlock()
		return
	}
	a.shedding.Store(a.controller.shedding)
	b.slots.resize(a.controller.slots())
	now := b.snapshot()
	a.mu.Unlock()
	b.report(c, what, previous, now)
}
