package ratelimit

import (
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/seawall-go/seawall/internal/clock"
)

// A bucket is a rate.Limiter with a count of those who wait for it.
//
// Waiters reserve nothing, because cancelling a rate.Reservation loses its
// token once a later one exists. The first in line takes its token when that is
// due, so one who gives up has taken none, and the rest move up.
type bucket struct {
	// mu is also held to read the clock. A rate.Limiter that is given times out
	// of order counts the gap twice.
	mu      sync.Mutex
	tokens  *rate.Limiter
	changed time.Duration // the time of the latest change to tokens
	queued  int
	alarm   *time.Timer // that of the first in line
}

var origin = time.Now()

// instant turns a reading of clock.Now into what a rate.Limiter takes.
func instant(clock time.Duration) time.Time { return origin.Add(clock) }

// forever is longer than any wait, and leaves room to add to it.
const forever = 100 * 365 * 24 * time.Hour

// timerSlack is the most lateness that waiters make up for. Making up for more,
// as after the process was paused, would send a burst.
const timerSlack = 2 * time.Millisecond

// take gets a token if there is one and nobody is waiting for it.
func (b *bucket) take() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := clock.Now()
	if b.queued > 0 || !b.tokens.AllowN(instant(now), 1) {
		return false
	}
	b.changed = now
	return true
}

// join returns the wait for a token, and takes a place in line if that is no
// more than longest. The caller must then leave.
func (b *bucket) join(longest time.Duration) (wait time.Duration, joined bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if wait = b.timeToGather(b.queued+1, clock.Now()); wait > longest {
		return wait, false
	}
	b.queued++
	return wait, true
}

func (b *bucket) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queued--
}

// claim is for the first in line, who has waited since joined. It takes a token
// and returns zero, or sets alarm and returns the time until there is one.
func (b *bucket) claim(joined time.Duration, alarm *time.Timer) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := clock.Now()
	from := max(b.changed, joined, now-timerSlack)
	due := from + b.timeToGather(1, from)
	if wait := due - now; wait > 0 {
		b.alarm = alarm
		alarm.Reset(wait)
		return wait
	}
	// As of when it was due, so that a late timer does not lower the rate.
	b.tokens.ReserveN(instant(due), 1)
	b.changed = due
	return 0
}

// silence stops the alarm of the first in line, who is about to leave.
func (b *bucket) silence() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.alarm != nil {
		b.alarm.Stop()
		b.alarm = nil
	}
}

func (b *bucket) timeToGather(n int, from time.Duration) time.Duration {
	missing := max(float64(n)-b.tokens.TokensAt(instant(from)), 0)
	wait := missing / float64(b.tokens.Limit()) * float64(time.Second)
	const rounding = 1e-3 // of a nanosecond, so that three tenths of a second are 300 ms
	return time.Duration(min(math.Ceil(wait-rounding), float64(forever)))
}

func (b *bucket) resize(c *Config) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed = clock.Now()
	b.tokens.SetLimitAt(instant(b.changed), rate.Limit(c.PerSecond))
	b.tokens.SetBurstAt(instant(b.changed), c.Burst)
	if b.alarm != nil {
		b.alarm.Reset(0)
	}
}

// load returns the whole tokens that are free, and the calls that wait.
func (b *bucket) load() (tokens, queued int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	const rounding = 1e-9
	free := b.tokens.TokensAt(instant(clock.Now())) - float64(b.queued)
	return int64(max(free+rounding, 0)), int64(b.queued)
}
