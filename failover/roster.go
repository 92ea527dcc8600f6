package failover

import (
	"slices"

	"github.com/seawall-go/seawall/pipeline"
)

// A roster is the targets under one Config. It never changes.
type roster struct {
	targets []*target
	names   []string
	spread  bool
}

func (r *roster) config() Config {
	c := Config{Spread: r.spread}
	for _, t := range r.targets {
		c.Targets = append(c.Targets, t.address)
	}
	return c
}

// configure installs a roster for c, with the targets that it already has.
func (f *Failover) configure(c Config) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := map[string]*target{}
	for _, t := range f.roster.Load().targets {
		known[t.address], t.removed = t, true
	}
	next := &roster{names: namesOf(c.Targets), spread: c.Spread}
	for i, address := range c.Targets {
		t := known[address]
		if t == nil {
			f.lastID++
			t = &target{failover: f, id: f.lastID, address: address}
		}
		t.name, t.removed = next.names[i], false
		if !c.Spread { // only Spread compares speeds
			if t.slowness = 0; t.state == Slow {
				t.state = InUse
			}
		}
		next.targets = append(next.targets, t)
	}
	if !c.Spread {
		f.slowAbove.Store(int64(never))
	}
	f.roster.Store(next)
	f.noteSettled()
}

// holderOf returns a ticket's target, or nil if it has none or that has gone.
func (r *roster) holderOf(ticket pipeline.Ticket) *target {
	id, index := int64(ticket/maxTargets), int(ticket%maxTargets)
	if index >= len(r.targets) || r.targets[index].id != id {
		if index = slices.IndexFunc(r.targets, func(t *target) bool { return t.id == id }); index < 0 {
			return nil
		}
	}
	return r.targets[index]
}

// firstInUse returns the index after which targets only stand by. Under Spread
// none does.
func (r *roster) firstInUse() int {
	for i := 0; i < len(r.targets) && !r.spread; i++ {
		if r.targets[i].state == InUse {
			return i
		}
	}
	return len(r.targets)
}
