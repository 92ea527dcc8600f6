package keyed

import (
	"slices"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// glance is how far a crowded group searches for each new key, so that an
// outage of every key does not make each call look at them all.
const glance = 32

// vacancy returns a place in the ring that is free or may be freed. Members
// that were asked for get a second chance, as in the CLOCK algorithm, and those
// that are failing go last.
func (g *Group) vacancy() (int, bool) {
	if len(g.ring) < g.maxKeys {
		return len(g.ring), true
	}
	steps := 2 * len(g.ring)
	if g.crowded {
		steps = min(steps, glance)
	}
	lastResort := -1
	for step := range steps {
		at := g.hand
		g.hand = (g.hand + 1) % len(g.ring)
		m := g.ring[at]
		failing := g.spareAsFailing(m)
		asked := m.asked.Swap(false) && step < len(g.ring)
		switch {
		case asked || !g.idle(m.pipeline):
		case !failing:
			g.crowded = false
			return at, true
		case lastResort < 0:
			lastResort = at
		}
	}
	g.crowded = true
	return lastResort, lastResort >= 0
}

// spareAsFailing reports whether m should be given time to open its circuit.
// Failing keys may fill only nine tenths of the ring, which keeps searches short.
func (g *Group) spareAsFailing(m *member) bool {
	if m.failing {
		g.failing--
	}
	if m.review(); m.failing {
		g.failing++
	}
	return m.failing && 10*g.failing <= 9*len(g.ring)
}

// takeBack keeps again the dropped pipelines that have stopped being idle.
func (g *Group) takeBack() {
	for _, p := range g.dropped.held() {
		if g.dropped.release(p); g.idle(p) {
			continue
		}
		at, ok := g.vacancy()
		if !ok {
			g.dropped.hold(p)
			return
		}
		g.keep(p, at)
	}
}

// idle reports whether p's own policies are idle. Those that the recipe shares,
// as the overflow pipeline shows, keep their state whatever is dropped.
func (g *Group) idle(p *pipeline.Pipeline) bool {
	return p.Idle() || !slices.ContainsFunc(p.Policies(), func(policy pipeline.Policy) bool {
		idler, ok := policy.(pipeline.Idler)
		return ok && !g.shares(policy) && !idler.Idle()
	})
}

func (g *Group) shares(policy pipeline.Policy) bool {
	return slices.Contains(stateful(g.overflow.Policies()), policy)
}

func (g *Group) keep(p *pipeline.Pipeline, at int) {
	m := &member{pipeline: p}
	if at == len(g.ring) {
		g.ring = append(g.ring, m)
	} else {
		g.drop(g.ring[at])
		g.ring[at] = m
	}
	g.dropped.remove(p.Key())
	g.members.Store(p.Key(), m)
}

func (g *Group) drop(m *member) {
	if m.failing {
		g.failing--
	}
	g.drops, g.lastDrop = g.drops+1, time.Now()
	g.members.Delete(m.pipeline.Key())
	if g.dropped.add(m.pipeline); !g.idle(m.pipeline) { // since it was chosen
		g.dropped.hold(m.pipeline)
	}
}

// Stats tell how full a group is. One that keeps dropping keys needs a larger
// MaxKeys: a dropped key forgets its window and its budget.
type Stats struct {
	Keys, MaxKeys int
	// Dropped counts the keys that were dropped to make room, and LastDropped
	// is when the latest was.
	Dropped     int64
	LastDropped time.Time
}

// Stats returns the group's as they are now.
func (g *Group) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Stats{Keys: len(g.ring), MaxKeys: g.maxKeys, Dropped: g.drops, LastDropped: g.lastDrop}
}
