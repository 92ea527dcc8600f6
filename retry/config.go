package retry

import (
	"cmp"
	"math"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall-go/seawall/internal/budget"
	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/pipeline"
)

// Config is a retry policy's settings. A zero field means its default.
type Config struct {
	// MaxAttempts is the most attempts, the first included. The default is 3.
	MaxAttempts int
	// Delay is the wait before the first retry. The default is 100 ms, or
	// MaxDelay if that is smaller.
	Delay time.Duration
	// Multiplier is how much each wait grows, at least 1. The default is 2.
	Multiplier float64
	// MaxDelay is never exceeded, by jitter, BackOff or anything else. The
	// default is 10 s, or Delay if that is larger.
	MaxDelay time.Duration
	// NoJitter makes waits exact. By default each varies by up to half.
	NoJitter bool
	// BackOff makes any other schedule, in place of Delay and Multiplier. It is
	// called at a call's first failure, and must return a new one each time.
	BackOff func() backoff.BackOff
	// Budget limits retries across all calls.
	Budget Budget
	// NoBudget lifts that limit.
	NoBudget bool
	// Adaptive goes by how recent retries have fared. Those that often succeed
	// are not charged to the Budget, and those that never do are mostly skipped.
	Adaptive bool
	// ResendDeclined vouches that the dependency answers 429 or 529 only before it
	// does any work, so that the HTTP transport may resend a write after one. It
	// also resends a language model's generation that got 500, 502 or 503.
	ResendDeclined bool
}

// A Budget keeps retries from multiplying the load on a failing dependency. It
// grows with traffic: successes earn retries, and behind those is a reserve.
type Budget struct {
	// Burst is the size of the reserve. The default is 100.
	Burst int
	// Ratio is the retries that each success earns. They fade over about 10 s.
	// The default is 0.15.
	Ratio float64
	// PerSecond is the rate at which the reserve refills. The default is 10.
	PerSecond float64
}

func (c Config) withDefaults() Config {
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 3)
	c.MaxDelay = cmp.Or(c.MaxDelay, max(10*time.Second, c.Delay))
	if c.BackOff == nil {
		c.Delay = cmp.Or(c.Delay, min(100*time.Millisecond, c.MaxDelay))
		c.Multiplier = cmp.Or(c.Multiplier, 2)
	}
	if !c.NoBudget {
		c.Budget = Budget{cmp.Or(c.Budget.Burst, 100), cmp.Or(c.Budget.Ratio, 0.15), cmp.Or(c.Budget.PerSecond, 10)}
	}
	return c
}

func (c Config) mistakes() []pipeline.Mistake {
	var m check.Mistakes
	check.NotNegative(&m, "MaxAttempts", c.MaxAttempts)
	check.NotNegative(&m, "Delay", c.Delay)
	check.That(&m, c.Multiplier == 0 || c.Multiplier >= 1 && !math.IsInf(c.Multiplier, 1),
		"Multiplier", c.Multiplier, "must be a finite number, at least 1")
	check.NotNegative(&m, "MaxDelay", c.MaxDelay)
	if c.MaxDelay > 0 && c.MaxDelay < c.Delay {
		check.That(&m, false, "MaxDelay", c.MaxDelay, "must be at least Delay, "+c.Delay.String())
	}
	if c.BackOff != nil {
		check.That(&m, c.Delay == 0, "Delay", c.Delay, "cannot be used with BackOff")
		check.That(&m, c.Multiplier == 0, "Multiplier", c.Multiplier, "cannot be used with BackOff")
	}
	check.NotNegative(&m, "Budget.Burst", c.Budget.Burst)
	check.NotNegative(&m, "Budget.Ratio", c.Budget.Ratio)
	check.NotNegative(&m, "Budget.PerSecond", c.Budget.PerSecond)
	check.That(&m, !c.NoBudget || c.Budget == Budget{}, "NoBudget", true, "cannot be used with a Budget")
	return m
}

func (c *Config) terms() *budget.Terms { return (*budget.Terms)(&c.Budget) }
