package bulkhead

import (
	"math"
	"time"
)

// Blocked implements [pipeline.Blocker]: until a slot is free.
func (b *Bulkhead) Blocked(bool) (changed <-chan struct{}, longest time.Duration) {
	full := func() bool { return b.slots.counts.Load() >= b.slots.limit.Load() }
	if !full() {
		return nil, 0
	}
	if changed = b.slots.freed.Next(); !full() {
		return nil, 0
	}
	return changed, math.MaxInt64
}
