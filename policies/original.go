package policies

import (
	"cmp"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	naming "github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/retry"
)

// This file records the presets, keys and defaults that version 1 of the format
// was first released with. Stored files were written against them, so it never
// changes. See compat.go for its use.

var originalPresets = map[string]Definition{
	"standard": {Off: []string{keyIdempotent}, Set: []Settings{
		Set("timeout", Timeout{Attempt: 10 * time.Second, Total: 35 * time.Second}),
		Set("bulkhead", bulkhead.Config{}),
		Set("breaker", breaker.Config{WindowCalls: 50, Grace: time.Second}),
		Set("retry", retry.Config{Budget: retry.Budget{Burst: 20, PerSecond: 1}}),
	}},
	"interactive": {Extends: "standard", Set: []Settings{
		Set("timeout", Timeout{Attempt: time.Second, Total: 2500 * time.Millisecond}),
		Set("retry", retry.Config{MaxAttempts: 2, Delay: 50 * time.Millisecond}),
	}},
	"background": {Extends: "standard", Set: []Settings{
		Set("timeout", Timeout{Attempt: time.Minute, Total: 10 * time.Minute}),
		Set("bulkhead", bulkhead.Config{MaxConcurrent: 100, MaxQueue: 1000}),
		Set("breaker", breaker.Config{OpenFor: 15 * time.Second}),
		Set("retry", retry.Config{MaxAttempts: 6, Delay: time.Second, MaxDelay: 30 * time.Second}),
	}},
	"write": {Extends: "standard", Off: []string{"retry"}},
}

const originalBreakerKeys = `failure_rate window_calls window_time min_calls grace consecutive_failures slow_call slow_rate
	open_for max_open_for open_jitter probes successes_to_close ramp_up on_change`

var originalKeys = map[string][]string{
	"timeout":        strings.Fields("attempt total"),
	"bulkhead":       strings.Fields("max_concurrent max_queue max_wait adaptive min_concurrent initial_concurrent tolerance"),
	"breaker":        strings.Fields(originalBreakerKeys),
	"shadow_breaker": strings.Fields(originalBreakerKeys),
	"retry":          strings.Fields("max_attempts delay multiplier max_delay no_jitter back_off budget budget.burst budget.ratio budget.per_second no_budget"),
	"hedge":          strings.Fields("delay quantile max_attempts budget budget.burst budget.ratio budget.per_second"),
	"ratelimit":      strings.Fields("per_second burst max_wait"),
	"chaos":          strings.Fields("error_rate err latency_rate latency hang_rate max_hang seed"),
}

// originalDefaults lists a Config with its defaults filled in. The sections that
// it lacks still have the defaults that they began with.
var originalDefaults = map[string]func(config reflect.Value) []slog.Attr{
	"bulkhead":       listed(originalBulkhead),
	"breaker":        listed(originalBreaker),
	"shadow_breaker": listed(originalBreaker),
	"retry":          listed(originalRetry),
}

func listed[Config any](withDefaults func(Config) Config) func(reflect.Value) []slog.Attr {
	return func(config reflect.Value) []slog.Attr {
		c, _ := reflect.TypeAssert[Config](config)
		return naming.List(withDefaults(c))
	}
}

func originalBulkhead(c bulkhead.Config) bulkhead.Config {
	c.MaxConcurrent = cmp.Or(c.MaxConcurrent, 1000)
	if c.MaxWait > 0 {
		c.MaxQueue = cmp.Or(c.MaxQueue, c.MaxConcurrent)
	}
	if c.Adaptive {
		c.MinConcurrent = cmp.Or(c.MinConcurrent, min(4, cmp.Or(c.InitialConcurrent, c.MaxConcurrent)))
		c.InitialConcurrent = cmp.Or(c.InitialConcurrent, min(max(20, c.MinConcurrent), c.MaxConcurrent))
		c.Tolerance = cmp.Or(c.Tolerance, 1.4)
	}
	return c
}

func originalBreaker(c breaker.Config) breaker.Config {
	if c.ConsecutiveFailures == 0 || c.WindowCalls != 0 || c.WindowTime != 0 || c.MinCalls != 0 {
		c.FailureRate = cmp.Or(c.FailureRate, 0.5)
	}
	if c.SlowCall != 0 {
		c.SlowRate = cmp.Or(c.SlowRate, 0.5)
	}
	if c.FailureRate != 0 || c.SlowCall != 0 {
		if c.WindowTime == 0 {
			c.WindowCalls = cmp.Or(c.WindowCalls, 100)
		}
		c.MinCalls = cmp.Or(c.MinCalls, min(20, cmp.Or(c.WindowCalls, 20)))
	}
	c.OpenFor = cmp.Or(c.OpenFor, 5*time.Second)
	c.MaxOpenFor = cmp.Or(c.MaxOpenFor, c.OpenFor)
	c.Probes = cmp.Or(c.Probes, 1)
	c.SuccessesToClose = cmp.Or(c.SuccessesToClose, 2)
	return c
}

func originalRetry(c retry.Config) retry.Config {
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 3)
	c.MaxDelay = cmp.Or(c.MaxDelay, max(10*time.Second, c.Delay))
	if c.BackOff == nil {
		c.Delay = cmp.Or(c.Delay, min(100*time.Millisecond, c.MaxDelay))
		c.Multiplier = cmp.Or(c.Multiplier, 2)
	}
	if !c.NoBudget {
		c.Budget = retry.Budget{Burst: cmp.Or(c.Budget.Burst, 100), Ratio: cmp.Or(c.Budget.Ratio, 0.15), PerSecond: cmp.Or(c.Budget.PerSecond, 10)}
	}
	return c
}
