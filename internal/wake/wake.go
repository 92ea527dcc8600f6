// Package wake lets goroutines sleep until something changes, with no polling.
package wake

import (
	"context"
	"sync/atomic"
	"time"
)

// A Signal wakes all who wait on it. It costs one load while nobody does. The
// zero value is ready.
type Signal struct{ next atomic.Pointer[chan struct{}] }

// Next returns a channel that the next Broadcast closes. Take it before looking
// at the condition, so that no change is missed.
func (s *Signal) Next() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		s.next.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// Broadcast wakes everyone who has called Next.
func (s *Signal) Broadcast() {
	if s.next.Load() != nil {
		if next := s.next.Swap(nil); next != nil {
			close(*next)
		}
	}
}

// Sleep waits until changed is closed or d has passed. If ctx ends first, it
// returns its error.
func Sleep(ctx context.Context, changed <-chan struct{}, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-ctx.Done():
	}
	if late, ok := ctx.Value(lateKey{}).(time.Duration); ok {
		time.Sleep(late)
	}
	return ctx.Err()
}

type lateKey struct{}

// Late returns a context under which Sleep returns d late. A simulation gives
// each call its own d, so that those woken together always run in one order.
func Late(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, lateKey{}, d)
}
