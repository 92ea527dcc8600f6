package bulkhead

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/internal/wake"
)

// slots is a counted semaphore that can be resized and has a bounded queue.
//
// Both counts live in one word, so that a call that finds a free slot takes it
// with one compare-and-swap. Waiters line up on a semaphore.Weighted that has
// no units but those put there to hand a slot to the head of the line.
type slots struct {
	limit  atomic.Int64
	counts atomic.Int64 // queued<<32 | active

	mu   sync.Mutex // held to change the queued count
	line *semaphore.Weighted

	freed wake.Signal // for those who wait outside the queue
}

const oneQueued = 1 << 32

func split(counts int64) (active, queued int64) { return counts % oneQueued, counts / oneQueued }

func (s *slots) load() (active, queued int64) { return split(s.counts.Load()) }

// take gets a slot if one is free and nobody is waiting for it.
func (s *slots) take() bool { return s.takeBelow(s.limit.Load()) }

// takeBelow is take for a call that may use only the first so many slots.
func (s *slots) takeBelow(limit int64) bool {
	for {
		counts := s.counts.Load()
		if counts >= limit { // as it is whenever anyone is queued
			return false
		}
		if s.counts.CompareAndSwap(counts, counts+1) {
			return true
		}
	}
}

func (s *slots) give() {
	if s.counts.Add(-1) >= oneQueued {
		s.mu.Lock()
		s.handOut()
		s.mu.Unlock()
	}
	s.freed.Broadcast()
}

func (s *slots) resize(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit.Store(int64(limit))
	s.handOut()
	s.freed.Broadcast()
}

// join takes a place in the queue, if there is one. The caller must then wait.
func (s *slots) join(maxQueue int) bool {
	if _, queued := s.load(); queued >= int64(maxQueue) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, queued := s.load(); queued >= int64(maxQueue) {
		return false
	}
	if s.line == nil {
		s.line = semaphore.NewWeighted(math.MaxInt64)
		s.line.TryAcquire(math.MaxInt64)
	}
	s.counts.Add(oneQueued)
	s.handOut() // a slot may have come free since take
	return true
}

// wait reports whether a slot came before ctx ended.
func (s *slots) wait(ctx context.Context) bool {
	if s.line.Acquire(ctx, 1) == nil {
		return true
	}
	s.leave()
	return false
}

// leave gives up a place in the queue. Places are alike, so a slot that was
// handed out too late for this waiter goes to any other.
func (s *slots) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, queued := s.load(); queued > 0 {
		s.counts.Add(-oneQueued)
		return
	}
	s.line.TryAcquire(1) // every waiter has a unit, this one included
	s.counts.Add(-1)
	s.freed.Broadcast()
}

func (s *slots) handOut() {
	for {
		if active, queued := s.load(); queued == 0 || active >= s.limit.Load() {
			return
		}
		s.counts.Add(1 - oneQueued)
		s.line.Release(1)
	}
}
