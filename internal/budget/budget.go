// Package budget limits extra attempts to a share of recent traffic.
package budget

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

const (
	defaultFade = 10 * time.Second
	// settleEvery bounds how many earnings are of unknown age, at the price of
	// one reading of the clock for that many calls.
	settleEvery = 64
)

// Terms say how a [Budget] fills.
type Terms struct {
	// Burst is the size of the reserve, which is spent when earnings are gone.
	Burst int
	// Ratio is what each call to Earn is worth.
	Ratio float64
	// PerSecond is the rate at which the reserve refills. If it is zero,
	// earnings refill the reserve before any are saved.
	PerSecond float64
}

// A Budget starts with a full reserve. Its terms are passed in each time, so
// that they can change while it keeps its balance. The zero value is ready.
type Budget struct {
	// Fade returns the time in which earnings fall to 1/e. If it is nil or
	// returns zero, that is 10 s.
	Fade func() time.Duration

	earnings atomic.Uint64

	mu        sync.Mutex
	settled   uint64 // earnings already in earned
	settledAt time.Duration
	started   bool
	earned    float64
	drawn     float64 // from the reserve
}

// Earn adds one call's worth.
func (b *Budget) Earn(t *Terms) {
	if n := b.earnings.Add(1); n%settleEvery == 1 && b.mu.TryLock() {
		b.settle(t)
		b.mu.Unlock()
	}
}

// Spend takes one attempt's worth, if there is one.
func (b *Budget) Spend(t *Terms) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settle(t)
	if b.balance(t) < 1 {
		return false
	}
	fromEarnings := min(b.earned, 1)
	b.earned -= fromEarnings
	b.drawn += 1 - fromEarnings
	return true
}

// Left returns how many attempts could be paid for now.
func (b *Budget) Left(t *Terms) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settle(t)
	return int64(min(b.balance(t), 1<<53))
}

func (b *Budget) balance(t *Terms) float64 {
	const rounding = 1e-9 // so that ten tenths make one
	return b.earned + float64(t.Burst) - b.drawn + rounding
}

func (b *Budget) settle(t *Terms) {
	now, earnings := clock.Now(), b.earnings.Load()
	fresh := float64(earnings-b.settled) * t.Ratio
	if t.PerSecond == 0 {
		repaid := min(fresh, b.drawn)
		fresh, b.drawn = fresh-repaid, b.drawn-repaid
	}
	if elapsed := now - b.settledAt; b.started && elapsed > 0 {
		// Fresh earnings are taken to have come evenly since the last time.
		ages := float64(elapsed) / float64(b.fade())
		b.earned *= math.Exp(-ages)
		fresh *= -math.Expm1(-ages) / ages
		b.drawn = max(b.drawn-t.PerSecond*elapsed.Seconds(), 0)
	}
	b.earned += fresh
	b.drawn = min(b.drawn, float64(t.Burst))
	b.settled, b.settledAt, b.started = earnings, now, true
}

func (b *Budget) fade() time.Duration {
	if b.Fade == nil {
		return defaultFade
	}
	return cmp.Or(b.Fade(), defaultFade)
}
