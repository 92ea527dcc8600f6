// Package clock reads the monotonic clock at about half the cost of [time.Now].
package clock

import "time"

var epoch = time.Now()

// Now returns a reading. Only the difference of two has meaning. Under
// testing/synctest they are negative, so zero cannot stand for "never".
func Now() time.Duration { return time.Since(epoch) }

// At returns the reading that Now gives at t.
func At(t time.Time) time.Duration { return t.Sub(epoch) }

// Time is the inverse of At. Its wall clock is stale if the system's has been
// set since the program started, so use it only for timers.
func Time(reading time.Duration) time.Time { return epoch.Add(reading) }
