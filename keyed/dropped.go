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
// It holds strongly one that changes state after it was dropped, as when a call
// in flight opens its circuit. That can happen under the group's lock, so it has
// its own.
type dropped struct {
	mu      sync.Mutex
	byKey   map[string]weak.Pointer[lookout]
	sweepAt int
	changed map[string]*pipeline.Pipeline
}

// A lookout observes a pipeline while it is dropped, so that the calls of those
// that are kept pay nothing. Only its pipeline keeps it alive.
type lookout struct {
	dropped  *dropped
	pipeline *pipeline.Pipeline
	detach   func()
}

func (*lookout) Wants(context.Context) pipeline.EventType { return pipeline.Changed }

func (l *lookout) Observe(ctx context.Context, _ pipeline.Event) context.Context {
	l.dropped.hold(l.pipeline)
	return ctx
}

// hold keeps p from being collected, if it is one of the dropped.
func (d *dropped) hold(p *pipeline.Pipeline) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.byKey[p.Key()].Value(); l != nil && l.pipeline == p {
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
	if l := d.byKey[key].Value(); l != nil {
		return l.pipeline
	}
	return nil
}

func (d *dropped) remove(key string) {
	d.mu.Lock()
	l := d.byKey[key].Value()
	delete(d.byKey, key)
	delete(d.changed, key)
	d.mu.Unlock()
	if l != nil {
		l.detach()
	}
}

func (d *dropped) add(p *pipeline.Pipeline) {
	l := &lookout{dropped: d, pipeline: p}
	l.detach = p.Attach(l)
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.byKey) >= d.sweepAt {
		// A new map, since one never gives memory back.
		live := make(map[string]weak.Pointer[lookout])
		for key, ref := range d.byKey {
			if ref.Value() != nil {
				live[key] = ref
			}
		}
		d.byKey, d.sweepAt = live, 2*len(live)+1024
	}
	d.byKey[p.Key()] = weak.Make(l)
}

func (d *dropped) all() []*pipeline.Pipeline {
	d.mu.Lock()
	defer d.mu.Unlock()
	var all []*pipeline.Pipeline
	for _, ref := range d.byKey {
		if l := ref.Value(); l != nil {
			all = append(all, l.pipeline)
		}
	}
	return all
}
