package keyed

import (
	"context"
	"maps"
	"slices"
	"sync"
	"weak"

	"github.com/seawall-go/seawall/pipeline"
)

// dropped holds, weakly, the pipelines that a group no longer keeps. A caller
// may have been handed one a moment before, or be holding on to it; while it
// lives, its key must not get a second.
//
// It observes every pipeline of the group, and holds strongly one that changes
// state after it was dropped, as when a call in flight opens its circuit. That
// can happen under the group's lock, so it has its own.
type dropped struct {
	mu      sync.Mutex
	byKey   map[string]weak.Pointer[pipeline.Pipeline]
	sweepAt int
	changed map[string]*pipeline.Pipeline
}

func (d *dropped) Wants(context.Context) pipeline.EventType { return pipeline.Changed }

func (d *dropped) Observe(ctx context.Context, e pipeline.Event) context.Context {
	d.hold(e.Pipeline)
	return ctx
}

// hold keeps p from being collected, if it is one of the dropped.
func (d *dropped) hold(p *pipeline.Pipeline) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byKey[p.Key()].Value() == p {
		d.changed[p.Key()] = p
	}
}

func (d *dropped) release(p *pipeline.Pipeline) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.changed, p.Key())
}

func (d *dropped) held() []*pipeline.Pipeline {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.changed) == 0 {
		return nil
	}
	return slices.Collect(maps.Values(d.changed))
}

func (d *dropped) find(key string) *pipeline.Pipeline {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byKey[key].Value()
}

func (d *dropped) remove(key string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byKey, key)
	delete(d.changed, key)
}

func (d *dropped) add(p *pipeline.Pipeline) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.byKey) >= d.sweepAt {
		// A new map, since one never gives memory back.
		live := make(map[string]weak.Pointer[pipeline.Pipeline])
		for key, ref := range d.byKey {
			if ref.Value() != nil {
				live[key] = ref
			}
		}
		d.byKey, d.sweepAt = live, 2*len(live)+1024
	}
	d.byKey[p.Key()] = weak.Make(p)
}

func (d *dropped) all() []*pipeline.Pipeline {
	d.mu.Lock()
	defer d.mu.Unlock()
	var all []*pipeline.Pipeline
	for _, ref := range d.byKey {
		if p := ref.Value(); p != nil {
			all = append(all, p)
		}
	}
	return all
}
