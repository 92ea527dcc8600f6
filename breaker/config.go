package breaker

import (
	"cmp"
	"fmt"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/pipeline"
)

// Config is a breaker's settings. A zero field means its default.
type Config struct {
	// Adaptive makes the breaker learn what is usual, and watch every attempt.
	// When nothing succeeds it holds calls, and opens only if that lasts. The rate
	// rule is then off until one of its fields, FailureRate to NoGrace, is set; it
	// then defaults to a window of 50 calls and a second's grace.
	Adaptive bool
	// Hold is how long an adaptive breaker holds calls before it opens, from the
	// first bad attempt. The default is 2 s.
	Hold time.Duration

	// FailureRate opens the circuit when this share of the window, or more, has
	// failed. The default is 0.5.
	FailureRate float64
	// WindowCalls makes the window the last so many calls, at most a million.
	// The default is 100.
	WindowCalls int
	// WindowTime makes the window a span of time instead.
	WindowTime time.Duration
	// MinCalls is the fewest calls that a rate is judged on. The default is 20,
	// or WindowCalls if that is smaller.
	MinCalls int
	// Grace is how long a rate must hold, so that one blip at high traffic opens
	// nothing. It has no effect without a rate threshold.
	Grace time.Duration
	// NoGrace takes away the default Grace of an adaptive breaker.
	NoGrace bool

	// ConsecutiveFailures opens the circuit after so many in a row. Alone, it
	// replaces the rate rule. With any of the first four fields, either opens.
	ConsecutiveFailures int

	// SlowCall makes a call slow if its last attempt took this long, even if it
	// was cancelled. Queueing and backoff do not count. It is off by default.
	SlowCall time.Duration
	// SlowRate opens the circuit when this share of the window, or more, was
	// slow. The default is 0.5.
	SlowRate float64

	// OpenFor is the wait before the first probe. The default is 5 s; under
	// Adaptive, unless MaxOpenFor is set, the wait follows the outage's age.
	OpenFor time.Duration
	// MaxOpenFor lets each failed probe double the wait, up to this. The default
	// is OpenFor.
	MaxOpenFor time.Duration
	// OpenJitter varies each wait by up to this share, either way, so that
	// replicas do not probe together. It never takes a growing wait past
	// MaxOpenFor. It is off by default.
	OpenJitter float64
	// Probes is how many calls at a time are let through while half-open. The
	// default is 1.
	Probes int
	// SuccessesToClose is how many probes must succeed. One that fails, or is
	// slow, reopens the circuit. The default is 2, or 1 if the breaker is
	// adaptive and has no other rule.
	SuccessesToClose int
	// RampUp lets traffic back over this time once probes have closed the
	// circuit; the rest is refused. It is off by default.
	RampUp time.Duration

	// OnChange is called for each change of state, in order and under no lock.
	// It may use the breaker and call through the pipeline. A panic in it is
	// logged and goes no further. It may run on any goroutine.
	OnChange func(Change)
}

const (
	defaultWindowCalls = 100
	maxWindowCalls     = 1_000_000
)

func (c Config) withDefaults() Config {
	if c.Adaptive {
		c = c.withAdaptiveDefaults()
	} else if c.ConsecutiveFailures == 0 || c.WindowCalls != 0 || c.WindowTime != 0 || c.MinCalls != 0 {
		c.FailureRate = cmp.Or(c.FailureRate, 0.5)
	}
	if c.SlowCall != 0 {
		c.SlowRate = cmp.Or(c.SlowRate, 0.5)
	}
	if c.FailureRate != 0 || c.SlowCall != 0 {
		if c.WindowTime == 0 {
			c.WindowCalls = cmp.Or(c.WindowCalls, defaultWindowCalls)
		}
		c.MinCalls = cmp.Or(c.MinCalls, min(20, cmp.Or(c.WindowCalls, 20)))
	}
	if !c.Adaptive || c.MaxOpenFor != 0 {
		c.OpenFor = cmp.Or(c.OpenFor, 5*time.Second)
	}
	c.MaxOpenFor = cmp.Or(c.MaxOpenFor, c.OpenFor)
	c.Probes = cmp.Or(c.Probes, 1)
	c.SuccessesToClose = cmp.Or(c.SuccessesToClose, 2)
	return c
}

func (c Config) withAdaptiveDefaults() Config {
	c.Hold = cmp.Or(c.Hold, 2*time.Second)
	if c.WindowCalls != 0 || c.WindowTime != 0 || c.MinCalls != 0 || c.Grace != 0 || c.NoGrace {
		c.FailureRate = cmp.Or(c.FailureRate, 0.5)
	}
	switch {
	case c.FailureRate != 0 || c.SlowCall != 0:
		if c.WindowTime == 0 {
			c.WindowCalls = cmp.Or(c.WindowCalls, 50)
		}
		if !c.NoGrace {
			c.Grace = cmp.Or(c.Grace, time.Second)
		}
	case c.ConsecutiveFailures == 0:
		c.SuccessesToClose = cmp.Or(c.SuccessesToClose, 1)
	}
	return c
}

func (c Config) mistakes() []pipeline.Mistake {
	var m check.Mistakes
	full := c.withDefaults()
	check.NotNegative(&m, "Hold", c.Hold)
	check.That(&m, c.Hold == 0 || c.Adaptive, "Hold", c.Hold, "needs Adaptive")
	check.Fraction(&m, "FailureRate", c.FailureRate)
	check.Count(&m, "WindowCalls", c.WindowCalls, maxWindowCalls)
	check.NotNegative(&m, "WindowTime", c.WindowTime)
	check.That(&m, c.WindowCalls == 0 || c.WindowTime == 0, "WindowTime", c.WindowTime, "cannot be used with WindowCalls")
	check.NotNegative(&m, "MinCalls", c.MinCalls)
	if full.WindowCalls > 0 && c.MinCalls > full.WindowCalls {
		check.That(&m, false, "MinCalls", c.MinCalls, fmt.Sprintf("must be at most WindowCalls, %d", full.WindowCalls))
	}
	check.NotNegative(&m, "Grace", c.Grace)
	check.That(&m, !c.NoGrace || c.Grace == 0, "NoGrace", true, "cannot be used with Grace")
	check.NotNegative(&m, "ConsecutiveFailures", c.ConsecutiveFailures)
	check.NotNegative(&m, "SlowCall", c.SlowCall)
	check.Fraction(&m, "SlowRate", c.SlowRate)
	check.That(&m, c.SlowRate == 0 || c.SlowCall != 0, "SlowRate", c.SlowRate, "needs SlowCall")
	check.NotNegative(&m, "OpenFor", c.OpenFor)
	check.NotNegative(&m, "MaxOpenFor", c.MaxOpenFor)
	if c.MaxOpenFor > 0 && c.MaxOpenFor < full.OpenFor {
		check.That(&m, false, "MaxOpenFor", c.MaxOpenFor, "must be at least OpenFor, "+full.OpenFor.String())
	}
	check.Fraction(&m, "OpenJitter", c.OpenJitter)
	check.NotNegative(&m, "Probes", c.Probes)
	check.NotNegative(&m, "SuccessesToClose", c.SuccessesToClose)
	check.NotNegative(&m, "RampUp", c.RampUp)
	return m
}

func (c *Config) isSlow(waited time.Duration) bool { return c.SlowCall > 0 && waited >= c.SlowCall }
