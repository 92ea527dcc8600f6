// Package bulkhead limits how many calls to a dependency are in flight, so that
// a slow one cannot take all of a service's goroutines, memory and connections.
//
// The limit is fixed, or with Config.Adaptive it comes down when calls queue at
// the dependency.
package bulkhead

import (
	"log/slog"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/pipeline"
)

// Kind is the bulkhead's kind.
var Kind = pipeline.Kind{Name: "bulkhead", Place: pipeline.PlaceBulkhead}

// A Bulkhead is a policy with a number of slots. A call holds one through all
// of its attempts and the waits between them.
type Bulkhead struct {
	mistakes []pipeline.Mistake
	config   atomic.Pointer[Config]
	slots    slots
	adaptive adaptive
	audience pipeline.Audience
}

// New returns a bulkhead. Build reports any mistake in c.
func New(c Config) *Bulkhead {
	b := &Bulkhead{mistakes: c.mistakes()}
	b.configure(new(c.withDefaults()))
	return b
}

func (b *Bulkhead) configure(c *Config) {
	b.adaptive.mu.Lock()
	defer b.adaptive.mu.Unlock()
	active, _ := b.slots.load()
	b.slots.resize(b.adaptive.configure(c, int(active)))
	b.config.Store(c)
}

// Config returns the settings in force, with the defaults filled in.
func (b *Bulkhead) Config() Config { return *b.config.Load() }

// Kind implements [pipeline.Policy].
func (b *Bulkhead) Kind() pipeline.Kind { return Kind }

// Validate implements [pipeline.Validator].
func (b *Bulkhead) Validate() []pipeline.Mistake { return b.mistakes }

// Settings implements [pipeline.Describer].
func (b *Bulkhead) Settings() []slog.Attr { return setting.List(b.Config()) }

// Reconfigure implements [pipeline.Reconfigurer]. Calls in flight count against
// the new limit, and those in the queue keep their places. An adaptive limit
// keeps what it has learnt.
func (b *Bulkhead) Reconfigure(next pipeline.Policy) bool {
	n, ok := next.(*Bulkhead)
	if ok {
		b.configure(n.config.Load())
	}
	return ok
}

// Levels implements [pipeline.Leveler], with "active", "queued" and "limit".
func (b *Bulkhead) Levels() []pipeline.Level {
	active, queued := b.slots.load()
	return []pipeline.Level{
		{Name: "active", Value: active},
		{Name: "queued", Value: queued},
		{Name: "limit", Value: b.slots.limit.Load()},
	}
}

// Audience implements [pipeline.Broadcaster].
func (b *Bulkhead) Audience() *pipeline.Audience { return &b.audience }

// Idle implements [pipeline.Idler].
func (b *Bulkhead) Idle() bool { return b.slots.counts.Load() == 0 && !b.adaptive.holdsBack() }

// HoldsUntilWorkEnds implements [pipeline.Holder].
func (b *Bulkhead) HoldsUntilWorkEnds() {}

// Enter implements [pipeline.Policy].
func (b *Bulkhead) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if b.config.Load().Adaptive {
		return 0, b.enterAdaptive(c)
	}
	if b.slots.take() {
		c.Admit()
		return 0, nil
	}
	return 0, b.queue(c)
}

// Exit implements [pipeline.Policy].
func (b *Bulkhead) Exit(*pipeline.Call, pipeline.Ticket) { b.slots.give() }
