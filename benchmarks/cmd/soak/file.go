package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing/fstest"
)

const fileName = "policies.yaml"

// A policyFile has other settings each time that it is read. Every pipeline
// keeps its bulkhead, so that a lost slot stays lost.
type policyFile struct {
	pipelines map[string]choices
	readings  atomic.Uint64
}

// choices has the lines from which each section of a pipeline is drawn.
type choices [][]string

// anyPolicies come and go with each reload.
var anyPolicies = choices{
	{"bulkhead: {max_concurrent: 16}", "bulkhead: {max_concurrent: 8, max_queue: 32, max_wait: 2ms}", "bulkhead: {max_concurrent: 64, adaptive: true}"},
	{"", "breaker: {open_for: 2ms}", "breaker: {consecutive_failures: 4, open_for: 1ms, probes: 2, ramp_up: 2ms}",
		"breaker: {window_time: 50ms, failure_rate: 0.3, slow_call: 1ms, open_for: 1ms}", "breaker: {adaptive: true, hold: 5ms}"},
	{"", "shadow_breaker: {window_calls: 10, open_for: 1ms}", "shadow_breaker: {adaptive: true}"},
	{"", "retry: {delay: 10us}", "retry: {delay: 200us, max_attempts: 5, no_budget: true}", "retry: {adaptive: true, delay: 10us}"},
	{"", "hedge: {delay: 100us}"},
	{"", "failover: {targets: [x, y]}", "failover: {targets: [y, z, x], spread: true}"},
	{"", "", "ratelimit: {per_second: 50000, burst: 100, max_wait: 1ms}"},
	{"", "timeout: {attempt: 1ms}", "timeout: {attempt: 500us, total: 3ms}"},
}

// standard stays adaptive through reloads, so that it has the time to learn.
// One of last is added to it.
func standard(last ...string) choices {
	return choices{
		{"extends: standard"},
		{"bulkhead: {max_concurrent: 100}", "bulkhead: {max_concurrent: 200}"},
		{"breaker: {hold: 20ms}", "breaker: {hold: 150ms}"},
		{"retry: {delay: 100us}", "retry: {delay: 10us, max_attempts: 4}"},
		{"timeout: {attempt: 20ms}", "timeout: {attempt: 200ms, total: 1s}"},
		last,
	}
}

func (f *policyFile) Open(name string) (fs.File, error) {
	random := rand.New(rand.NewPCG(f.readings.Add(1), 0))
	var text strings.Builder
	text.WriteString("version: 1\npipelines:\n")
	for _, pipeline := range slices.Sorted(maps.Keys(f.pipelines)) {
		fmt.Fprintf(&text, "  %s:\n", pipeline)
		for _, lines := range f.pipelines[pipeline] {
			fmt.Fprintf(&text, "    %s\n", lines[random.IntN(len(lines))])
		}
	}
	return fstest.MapFS{fileName: {Data: []byte(text.String())}}.Open(name)
}
