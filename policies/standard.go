package policies

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// presets are the definitions that every registry starts with. They may change
// from release to release: compat.go keeps stored files loading.
var presets = map[string]Definition{
	"standard": {Off: []string{keyIdempotent}, Set: []Settings{
		Set("timeout", Timeout{Attempt: 10 * time.Second, Total: 35 * time.Second}),
		Set("bulkhead", bulkhead.Config{Adaptive: true}),
		Set("breaker", breaker.Config{Adaptive: true}),
		Set("retry", retry.Config{Adaptive: true, Budget: retry.Budget{Ratio: 0.4, Burst: 20, PerSecond: 1}}),
	}},
	"interactive": {Extends: "standard", Set: []Settings{
		Set("timeout", Timeout{Attempt: time.Second, Total: 2500 * time.Millisecond}),
		Set("breaker", breaker.Config{Hold: time.Second}),
		Set("retry", retry.Config{MaxAttempts: 2, Delay: 50 * time.Millisecond}),
	}},
	"background": {Extends: "standard", Set: []Settings{
		Set("timeout", Timeout{Attempt: time.Minute, Total: 10 * time.Minute}),
		Set("bulkhead", bulkhead.Config{MaxConcurrent: 100, MaxQueue: 1000}),
		Set("retry", retry.Config{MaxAttempts: 6, Delay: time.Second, MaxDelay: 30 * time.Second}),
	}},
	"write": {Extends: "standard", Off: []string{"retry"}},
	// An answer takes from a second to minutes, as the prompt has it, so nothing
	// here learns from latency. Nor is there a budget, as the vendors' SDKs have none.
	"llm": {Off: []string{keyIdempotent}, Set: []Settings{
		Set("timeout", Timeout{Attempt: 10 * time.Minute, Total: 15 * time.Minute, Idle: 5 * time.Minute}),
		Set("bulkhead", bulkhead.Config{MaxQueue: 1000}),
		Set("breaker", breaker.Config{FailureRate: 0.9, WindowCalls: 20, Grace: 10 * time.Second, SuccessesToClose: 1}),
		Set("retry", retry.Config{MaxAttempts: 7, Delay: time.Second, MaxDelay: 2 * time.Minute, NoBudget: true, ResendDeclined: true}),
	}},
}

// presetOrigin starts the File of a preset's Origin.
const presetOrigin = "preset "

func presetNames() []string { return slices.Sorted(maps.Keys(presets)) }

func (c *compiler) presetLayers() []*layer {
	var layers []*layer
	for _, name := range presetNames() {
		layers = append(layers, c.layerOf(id{name, true}, presets[name], place{Origin: Origin{File: presetOrigin + name}}))
	}
	return layers
}

var compiledPresets = sync.OnceValue(func() catalog { return newCompiler(builtin).compile(nil) })

// Standard returns a builder with the settings that suit most dependencies: a
// 35 s total timeout, an adaptive bulkhead that sheds only when calls queue, an
// adaptive breaker that holds calls through a brief outage, an adaptive retry
// with a budget, and a 10 s attempt timeout. It does not retry a lost answer: see
// [pipeline.Builder.Idempotent]. It is the preset "standard" of files.
//
// To change some of its settings and keep the rest, use [Extend].
//
// The pipeline reports to the global OpenTelemetry providers, and to o. An
// observer from package otel replaces the former, and [NoTelemetry] removes it,
// whether it is among o or given to Observe afterwards.
func Standard(name string, o ...pipeline.Observer) *pipeline.Builder {
	return observed(compiledPresets()[id{"standard", true}].builder(name), o)
}
