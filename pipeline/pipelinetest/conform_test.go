package pipelinetest_test

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/seawall-go/seawall/pipeline/pipelinetest_test.blockForGood"))
}

func made[Config any, P pipeline.Policy](newPolicy func(Config) P, c Config) func() pipeline.Policy {
	return func() pipeline.Policy { return newPolicy(c) }
}

func TestEveryBuiltInPolicyConforms(t *testing.T) {
	defer chaos.Allow()()
	for name, newPolicy := range map[string]func() pipeline.Policy{
		"bulkhead":          made(bulkhead.New, bulkhead.Config{MaxConcurrent: 3}),
		"queueing bulkhead": made(bulkhead.New, bulkhead.Config{MaxConcurrent: 3, MaxQueue: 100}),
		"adaptive bulkhead": made(bulkhead.New, bulkhead.Config{Adaptive: true, MaxConcurrent: 40, MaxQueue: 5}),
		"breaker":           made(breaker.New, breaker.Config{}),
		"elaborate breaker": made(breaker.New, breaker.Config{
			ConsecutiveFailures: 3, WindowTime: time.Minute, SlowCall: time.Second, RampUp: time.Minute, OpenJitter: 0.2,
		}),
		"adaptive breaker":   made(breaker.New, breaker.Config{Adaptive: true}),
		"adaptive retry":     made(retry.New, retry.Config{Adaptive: true}),
		"shadow breaker":     made(breaker.NewShadow, breaker.Config{}),
		"retry":              made(retry.New, retry.Config{}),
		"attempt timeout":    made(timeout.Attempt, time.Second),
		"total timeout":      made(timeout.Total, time.Second),
		"hedge":              made(hedge.New, hedge.Config{Delay: time.Second}),
		"quantile hedge":     made(hedge.New, hedge.Config{}),
		"rate limit":         made(ratelimit.New, ratelimit.Config{PerSecond: 5}),
		"waiting rate limit": made(ratelimit.New, ratelimit.Config{PerSecond: 5, MaxWait: time.Minute}),
		"chaos":              made(chaos.New, chaos.Config{ErrorRate: 0.1, HangRate: 0.1, LatencyRate: 0.1, Seed: 1}),
		"the example":        func() pipeline.Policy { return new(Maintenance) },
	} {
		t.Run(name, func(t *testing.T) { pipelinetest.Conform(t, newPolicy) })
	}
}
