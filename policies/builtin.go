package policies

import (
	"reflect"
	"slices"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/health"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

const keyIdempotent = "idempotent"

// builtin has one entry for each policy that a definition can name.
var builtin = format{
	newSwitch(keyIdempotent),
	newSection("timeout", Timeout.policies).withoutState(),
	NewSection("bulkhead", bulkhead.New).zeroIsOffForBoth("max_queue", "max_wait").
		whileUnset(unused, "min_concurrent", "initial_concurrent"),
	breakerSection("breaker", breaker.New),
	breakerSection("shadow_breaker", breaker.NewShadow),
	NewSection("retry", retry.New).Either("budget", "no_budget").Either("back_off", "delay").Either("back_off", "multiplier").
		clearing("budget", "adaptive").clearing("no_budget", "adaptive").addingLoad(),
	NewSection("hedge", hedge.New).ZeroIsOff("budget.per_second").addingLoad().
		whileUnset(span{}, "delay", "quantile"), // it waits for the longer of the two
	NewSection("ratelimit", ratelimit.New).ZeroIsOff("max_wait"),
	NewSection("failover", failover.New),
	NewSection("chaos", chaos.New).ZeroIsOff("error_rate", "latency_rate", "hang_rate").addingLoad().
		whileUnset(unused, "latency"),
}

func breakerSection[P pipeline.Policy](key string, newPolicy func(breaker.Config) P) *Section {
	s := NewSection(key, newPolicy).Either("window_calls", "window_time").ZeroIsOff("grace", "open_jitter", "ramp_up").
		clearing("grace", "no_grace").clearing("no_grace", "grace").needing("hold", "adaptive").
		whileUnset(unused, "hold", "window_calls", "window_time", "min_calls", "slow_rate").
		whileUnset(span{float64(health.LeastProbeWait), float64(health.MostProbeWait)}, "open_for", "max_open_for")
	grace, _ := s.field("grace")
	s.refine = func(m *merged, config reflect.Value) {
		// Unset, it would come back as an adaptive breaker's default.
		if c, _ := reflect.TypeAssert[*breaker.Config](config.Addr()); c.Adaptive && slices.Contains(m.unsetFields(), grace) {
			c.NoGrace = true
		}
	}
	return s
}

// Timeout is the Config of the section "timeout". No field has a default.
type Timeout struct {
	// Attempt bounds each attempt, as [timeout.Attempt] does.
	Attempt time.Duration
	// Total bounds the whole call, as [timeout.Total] does.
	Total time.Duration
	// Idle bounds each wait for more of an HTTP stream, as [timeout.Idle] does.
	Idle time.Duration
}

func (t Timeout) policies() []pipeline.Policy {
	var policies []pipeline.Policy
	if t.Total != 0 {
		policies = append(policies, timeout.Total(t.Total))
	}
	if t.Attempt != 0 {
		policies = append(policies, timeout.Attempt(t.Attempt))
	}
	if t.Idle != 0 {
		policies = append(policies, timeout.Idle(t.Idle))
	}
	return policies
}
