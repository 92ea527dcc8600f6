package breaker

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/wake"
	"github.com/seawall-go/seawall/pipeline"
)

// A lockedCircuit guards a circuit, and publishes what calls read without the lock.
type lockedCircuit struct {
	current  atomic.Pointer[generation]
	refusing atomic.Pointer[generation] // current, while its next probe is far off
	fastPath atomic.Bool                // a quick success would change nothing

	changed wake.Signal // whenever a call that waits may be able to go on

	mu       sync.Mutex
	circuit  circuit
	notifier notifier
	audience pipeline.Audience
}

// update runs step under the lock. It queues any transition for the callbacks,
// and announces it to observers as caused by call, which may be nil.
func (l *lockedCircuit) update(call *pipeline.Call, step func(*circuit) *transition) (changed bool) {
	t := l.apply(step)
	if t != nil && !t.routine {
		l.audience.Announce(call, t.decision(), t.figures...)
	}
	return t != nil
}

// updateNow is update for a goroutine that holds no bulkhead slot, and so can
// run the callbacks at once.
func (l *lockedCircuit) updateNow(call *pipeline.Call, step func(*circuit) *transition) {
	if l.update(call, step) {
		l.notifier.deliver()
	}
}

func (l *lockedCircuit) apply(step func(*circuit) *transition) *transition {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &l.circuit
	t := step(c)
	// Set fastPath before publishing, or a call of the new generation could skip
	// recording its result because the old generation had no failures.
	if fast := c.state == Closed && c.evidence.spotless(); fast != l.fastPath.Load() {
		l.fastPath.Store(fast)
	}
	if c.generation != l.current.Load() {
		l.publish(c.generation)
	}
	if t != nil {
		l.notifier.queue(t.Change, c.config.OnChange)
	}
	return t
}

// publish spares refusals a reading of the clock for most of a wait. The timer
// fires early, so that the clock still decides when the wait ends, and within a
// minute, so that it never needs stopping.
func (l *lockedCircuit) publish(g *generation) {
	l.current.Store(g)
	l.changed.Broadcast()
	if far := g.lasts - g.age() - 100*time.Millisecond; g.state == Open && far > 0 {
		l.refusing.Store(g)
		time.AfterFunc(min(far, time.Minute), func() { l.refusing.CompareAndSwap(g, nil) })
	}
}
