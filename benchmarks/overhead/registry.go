package overhead

import (
	"context"
	"fmt"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v4"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

const (
	inCode    = "built in code"
	parseOnly = "parsing the YAML alone"
)

func init() {
	add(Row{"registry", "policies.Standard, selects on Done", []Contender{
		{Seawall, func(tb testing.TB) Op { return seawallOp(testkit.Build(tb, policies.Standard("bench")), selectsOnDone) }},
		{Failsafe, func(testing.TB) Op { return failsafeOp(failsafeFour[int](), selectsOnDone) }},
	}}, Row{"registry", "four policies from a file, selects on Done", []Contender{
		{Seawall, func(tb testing.TB) Op { return seawallOp(fourFromFile(tb), selectsOnDone) }},
		{inCode, func(tb testing.TB) Op { return seawallOp(testkit.Build(tb, fourPolicies()), selectsOnDone) }},
	}}, Row{"registry", "found by name among 1,000 for each call, selects on Done", []Contender{
		{Seawall, byNameOp},
		{Failsafe, func(testing.TB) Op { return failsafeOp(failsafeFour[int](), selectsOnDone) }},
	}})
	for _, n := range []int{1000, 10_000} {
		add(Row{"loading", fmt.Sprintf("%d pipelines", n), []Contender{
			{Seawall, func(testing.TB) Op { return loadOp(manyPipelines(n)) }},
			{parseOnly, func(testing.TB) Op { return parseOp(manyPipelines(n)) }},
		}})
	}
}

func registryOf(file []byte) (*policies.Registry, error) {
	return policies.New(policies.WithFS(fstest.MapFS{"policies.yaml": {Data: file}}))
}

// fourFromFile has the settings of fourPolicies, and a registry's idle telemetry.
func fourFromFile(tb testing.TB) *pipeline.Pipeline {
	tb.Helper()
	r, err := registryOf(fmt.Appendf(nil, `version: 1
pipelines:
  bench:
    bulkhead: {max_concurrent: %d}
    breaker: {open_for: %v}
    retry: {max_attempts: %d}
    timeout: {attempt: %v}
`, slots, openFor, attempts, attemptTimeout))
	if err != nil {
		tb.Fatal(err)
	}
	return r.Pipelines()[0]
}

// manyPipelines is a file in which each overrides three policies, under a lock.
func manyPipelines(n int) []byte {
	file := []byte(`version: 1
policies:
  company:
    extends: standard
    timeout: {attempt: 2s, total: 8s}
    locked: [timeout.total]
pipelines:
`)
	for i := range n {
		file = fmt.Appendf(file, `  dependency-%d:
    extends: company
    timeout: {attempt: %dms}
    bulkhead: {max_concurrent: %d}
    breaker: {consecutive_failures: 5, open_for: 30s}
`, i, 100+i%900, slots+i%200)
	}
	return file
}

func byNameOp(tb testing.TB) Op {
	r, err := registryOf(manyPipelines(1000))
	if err != nil {
		tb.Fatal(err)
	}
	return func(ctx context.Context) error {
		p, err := r.Pipeline("dependency-899")
		if err == nil {
			_, err = pipeline.Get(ctx, p, selectsOnDone)
		}
		return err
	}
}

func loadOp(file []byte) Op {
	return func(context.Context) error {
		_, err := registryOf(file)
		return err
	}
}

func parseOp(file []byte) Op {
	return func(context.Context) error { return yaml.Load(file, new(yaml.Node)) }
}
