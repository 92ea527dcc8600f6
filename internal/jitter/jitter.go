// Package jitter draws the random part of a policy's waits.
package jitter

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
)

var fromClock atomic.Bool

// Below returns a duration from zero up to, but not including, n, which must be
// positive.
func Below(n time.Duration) time.Duration {
	if !fromClock.Load() {
		return rand.N(n)
	}
	return time.Duration(rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), uint64(n))).Int64N(int64(n)))
}

// FromClock makes every later draw in the process depend on the time alone, so
// that a simulation in virtual time can be repeated.
func FromClock() { fromClock.Store(true) }
