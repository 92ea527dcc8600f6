package pipeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// A boundContext behaves as one from [context.WithDeadlineCause] does, but
// puts off making that one, with its timer and its link to the parent, until
// someone needs to wait on it. From then on it delegates, so that the context
// package recognises it and children cost no goroutine.
type boundContext struct {
	parent   context.Context
	limit    *Limit
	deadline time.Duration

	state  atomic.Uint32
	mu     sync.Mutex // guards the making of real and of wall
	real   context.Context
	cancel context.CancelFunc
	wall   *time.Time
}

// The bits of boundContext.state.
const (
	isReal = 1 << iota
	isEnded
)

func (b *boundContext) Deadline() (time.Time, bool) {
	if theirs, ok := b.parent.Deadline(); ok && clock.At(theirs) <= b.deadline {
		return theirs, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wall == nil {
		// Not epoch.Add: the wall clock may have been set since then.
		now := time.Now()
		b.wall = new(now.Add(b.deadline - clock.At(now)))
	}
	return *b.wall, true
}

func (b *boundContext) Done() <-chan struct{} { return b.realise().Done() }

func (b *boundContext) Err() error {
	if b.state.Load() == 0 && b.parent.Err() == nil && clock.Now() < b.deadline {
		return nil
	}
	return b.realise().Err()
}

func (b *boundContext) Value(key any) any {
	if b.state.Load()&isReal != 0 {
		return b.real.Value(key)
	}
	return b.parent.Value(key)
}

// String keeps fmt from reading the fields without the lock.
func (b *boundContext) String() string { return fmt.Sprint(b.realise()) }

func (b *boundContext) realise() context.Context {
	if b.state.Load()&isReal != 0 {
		return b.real
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if state := b.state.Load(); state&isReal == 0 {
		b.real, b.cancel = b.makeReal()
		// Whoever sees the other's bit cancels, before anyone can see it live.
		if state&isEnded != 0 || !b.state.CompareAndSwap(0, isReal) {
			b.cancel()
			b.state.Store(isReal | isEnded)
		}
	}
	return b.real
}

func (b *boundContext) makeReal() (context.Context, context.CancelFunc) {
	if theirs, ok := b.parent.Deadline(); ok && clock.At(theirs) <= b.deadline {
		return context.WithCancel(b.parent) // on a tie too, the cause is the caller's
	}
	return context.WithDeadlineCause(b.parent, clock.Time(b.deadline), b.limit.Cause)
}

// end cancels the context, when its attempt is over.
func (b *boundContext) end() {
	if b.state.Load() != 0 || !b.state.CompareAndSwap(0, isEnded) {
		b.cancel()
	}
}
