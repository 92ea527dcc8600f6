package pipeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// A deadlineContext behaves as one from [context.WithDeadlineCause] does, but
// puts off making that one, with its timer and its link to the parent, until
// someone needs to wait on it. From then on it delegates, so that the context
// package recognises it and children cost no goroutine.
type deadlineContext struct {
	parent   context.Context
	limit    *Limit
	deadline time.Duration

	writes writeCount
	state  atomic.Uint32
	mu     sync.Mutex // guards the making of real and of wall
	real   context.Context
	cancel context.CancelFunc
	wall   *time.Time
}

// The bits of deadlineContext.state.
const (
	isReal = 1 << iota
	isEnded
)

func (c *Call) newDeadlineContext(parent context.Context) attemptContext {
	if first := c.limits.first(c.position.stage); first != nil {
		return &deadlineContext{parent: parent, limit: first.Limit, deadline: first.deadline}
	}
	return &countingContext{Context: parent}
}

func (d *deadlineContext) Deadline() (time.Time, bool) {
	if theirs, ok := d.parent.Deadline(); ok && clock.At(theirs) <= d.deadline {
		return theirs, true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wall == nil {
		// Not epoch.Add: the wall clock may have been set since then.
		now := time.Now()
		d.wall = new(now.Add(d.deadline - clock.At(now)))
	}
	return *d.wall, true
}

func (d *deadlineContext) Done() <-chan struct{} { return d.realise().Done() }

func (d *deadlineContext) Err() error {
	if d.state.Load() == 0 && d.parent.Err() == nil && clock.Now() < d.deadline {
		return nil
	}
	return d.realise().Err()
}

func (d *deadlineContext) Value(key any) any {
	if key == (writeScopeKey{}) {
		return d
	}
	if d.state.Load()&isReal != 0 {
		return d.real.Value(key)
	}
	return d.parent.Value(key)
}

// String keeps fmt from reading the fields without the lock.
func (d *deadlineContext) String() string { return fmt.Sprint(d.realise()) }

func (d *deadlineContext) realise() context.Context {
	if d.state.Load()&isReal != 0 {
		return d.real
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if state := d.state.Load(); state&isReal == 0 {
		d.real, d.cancel = d.makeReal()
		// Whoever sees the other's bit cancels, before anyone can see it live.
		if state&isEnded != 0 || !d.state.CompareAndSwap(0, isReal) {
			d.cancel()
			d.state.Store(isReal | isEnded)
		}
	}
	return d.real
}

func (d *deadlineContext) makeReal() (context.Context, context.CancelFunc) {
	if theirs, ok := d.parent.Deadline(); ok && clock.At(theirs) <= d.deadline {
		return context.WithCancel(d.parent) // on a tie too, the cause is the caller's
	}
	return context.WithDeadlineCause(d.parent, clock.Time(d.deadline), d.limit.Cause)
}

func (d *deadlineContext) writeCount() *writeCount  { return &d.writes }
func (d *deadlineContext) outside() context.Context { return d.parent }
func (d *deadlineContext) forgiven() time.Duration  { return 0 }

func (d *deadlineContext) settle(bool) bool {
	d.end()
	return false
}

func (d *deadlineContext) end() {
	if d.state.Or(isEnded)&isReal != 0 {
		d.cancel()
	}
}
