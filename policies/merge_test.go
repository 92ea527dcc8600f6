package policies_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestStandardHasItsStatedSettingsInCodeAndInFiles(t *testing.T) {
	want := testkit.Build(t, pipeline.New("p").Use(
		timeout.Total(35*time.Second),
		bulkhead.New(bulkhead.Config{Adaptive: true}),
		breaker.New(breaker.Config{Adaptive: true}),
		retry.New(retry.Config{Adaptive: true, Budget: retry.Budget{Ratio: 0.4, Burst: 20, PerSecond: 1}}),
		timeout.Attempt(10*time.Second),
	).Idempotent(false)).String()
	testkit.Equal(t, "in code", testkit.Build(t, policies.Standard("p")).String(), want)
	testkit.Equal(t, "in a file", describeAll(load(t, "pipelines: {p: {extends: standard}}")), want)
}

func TestStandardPipelinesShareNoState(t *testing.T) {
	a, b := testkit.Build(t, policies.Standard("a")), testkit.Build(t, policies.Standard("b"))
	find[*breaker.Breaker](t, a).ForceOpen()
	testkit.Is(t, b.Do(t.Context(), testkit.Succeed))
}

func TestMerging(t *testing.T) {
	for _, c := range []struct {
		name  string
		files []string
		want  []string
	}{
		{"interactive", []string{"pipelines: {p: {extends: interactive}}"}, []string{"total=2.5s", "attempt=1s", "max_attempts=2", "breaker"}},
		{"background", []string{"pipelines: {p: {extends: background}}"}, []string{"total=10m", "max_queue=1000", "max_attempts=6"}},
		{"write has no retry", []string{"pipelines: {p: {extends: write}}"}, []string{"!retry", "breaker", "attempt=10s"}},
		{"only what is named", []string{"pipelines: {p: {retry: {}}}"}, []string{"max_attempts=3", "!breaker", "!timeout", "!bulkhead"}},
		{"on", []string{"pipelines: {p: {retry: on, breaker: true}}"}, []string{"max_attempts=3", "failure_rate=0.5"}},
		{"field by field", []string{"pipelines: {p: {extends: standard, retry: {budget: {burst: 5}}}}"}, []string{"budget.burst=5", "budget.per_second=1"}},
		{"later files win", []string{
			"pipelines: {p: {extends: standard, retry: {max_attempts: 5, delay: 1s}}}", "pipelines: {p: {retry: {max_attempts: 2}}}",
		}, []string{"max_attempts=2", "delay=1s", "breaker"}},
		{"an overlay on a parent reaches its heirs", []string{
			"policies: {a: {retry: on}, b: {extends: a}}\npipelines: {p: {extends: b}}", "policies: {a: {retry: {max_attempts: 7}}}",
		}, []string{"max_attempts=7"}},
		{"a child outranks an overlay on its parent", []string{
			"policies: {a: {}}\npipelines: {p: {extends: a, retry: {max_attempts: 2}}}", "policies: {a: {retry: {max_attempts: 7}}}",
		}, []string{"max_attempts=2"}},
		{"a parent in a later file", []string{
			"pipelines: {p: {extends: a}}", "pipelines: {p: {breaker: on}}", "policies: {a: {retry: on}}", "policies: {a: {retry: {delay: 1s}}}",
		}, []string{"delay=1s", "breaker"}},
		{"another parent", []string{"pipelines: {p: {extends: standard}}", "pipelines: {p: {extends: write}}"}, []string{"!retry"}},
		{"no parent", []string{"pipelines: {p: {extends: standard}}", "pipelines: {p: {extends: off}}"}, []string{"!timeout"}},
		{"a pipeline as a parent", []string{"pipelines: {q: {retry: on}, p: {extends: q}}"}, []string{"retry"}},
		{"a parent of the same name", []string{"policies: {p: {retry: on}}\npipelines: {p: {extends: p}}"}, []string{"retry"}},
		{"off and false unset a policy", []string{"pipelines: {p: {extends: standard, retry: off, breaker: false}}"}, []string{"!retry", "!breaker"}},
		{"off and false unset a field", []string{
			"pipelines: {p: {extends: standard, timeout: {total: off}, breaker: {grace: false, window_calls: off}}}",
		}, []string{"!total", "attempt=10s", "! grace", "no_grace=true", "adaptive=true hold"}},
		{"zero unsets a field where it means none", []string{
			"pipelines: {p: {extends: standard, chaos: {error_rate: 1}}}",
			"pipelines: {p: {breaker: {grace: 0s}, chaos: {error_rate: 0}, ratelimit: {per_second: 1, max_wait: 0}}}",
		}, []string{"! grace", "!error_rate", "!max_wait"}},
		{"no grace under a rate rule", []string{"pipelines: {p: {extends: write, breaker: {failure_rate: 0.2, grace: 0}}}"}, []string{"! grace", "hold=2s"}},
		{"a grace comes back", []string{
			"pipelines: {q: {extends: write, breaker: {no_grace: true}}, p: {extends: q, breaker: {grace: 3s}}}",
		}, []string{"grace=3s", "!no_grace"}},
		{"a classic breaker drops the hold", []string{"pipelines: {p: {extends: interactive, breaker: {adaptive: false}}}"}, []string{"!hold", "open_for=5s"}},
		{"a stated budget is charged for every retry", []string{
			"pipelines: {p: {extends: standard, breaker: off, bulkhead: off, retry: {budget: {burst: 5}}}}",
		}, []string{"!adaptive"}},
		{"unless it is said to be adaptive", []string{
			"pipelines: {p: {extends: standard, breaker: off, bulkhead: off, retry: {adaptive: true, budget: {burst: 5}}}}",
		}, []string{"adaptive=true", "burst=5"}},
		{"no wait is no queue", []string{"pipelines: {p: {extends: background, bulkhead: {max_wait: 0}}}"}, []string{"!max_queue", "!max_wait"}},
		{"no queue is no wait", []string{
			"pipelines: {q: {bulkhead: {max_wait: 1s}}, p: {extends: q, bulkhead: {max_queue: 0}}}",
		}, []string{"!max_queue", "!max_wait"}},
		{"a budget that is off is none", []string{"pipelines: {p: {extends: standard, retry: {budget: off}}}"}, []string{"no_budget=true", "!burst"}},
		{"a budget comes back", []string{
			"pipelines: {q: {retry: {budget: off}}, p: {extends: q, retry: {budget: {ratio: 0.2}}}}",
		}, []string{"!no_budget", "ratio=0.2"}},
		{"off unsets a group", []string{"pipelines: {q: {hedge: {budget: {burst: 77}}}, p: {extends: q, hedge: {budget: off}}}"}, []string{"!77", "budget.burst"}},
		{"false undoes true", []string{"pipelines: {q: {retry: {no_jitter: true}}, p: {extends: q, retry: {no_jitter: false}}}"}, []string{"!no_jitter"}},
		{"a policy that was off starts afresh", []string{"pipelines: {p: {extends: write, retry: on}}"}, []string{"budget.burst=100"}},
		{"a time window clears a count", []string{"pipelines: {p: {extends: standard, breaker: {window_time: 9s}}}"}, []string{"window_time=9s", "!window_calls"}},
		{"a count clears a time window", []string{
			"pipelines: {q: {shadow_breaker: {window_time: 9s}}, p: {extends: q, shadow_breaker: {window_calls: 30}}}",
		}, []string{"window_calls=30", "!window_time"}},
		{"no_budget clears a budget", []string{"pipelines: {p: {extends: standard, retry: {no_budget: true}}}"}, []string{"no_budget=true", "!burst"}},
		{"a budget clears no_budget", []string{
			"pipelines: {q: {retry: {no_budget: true}}, p: {extends: q, retry: {budget: {burst: 4}}}}",
		}, []string{"!no_budget", "burst=4"}},
		{"defaults come after merging", []string{
			"policies: {a: {breaker: on}}\npipelines: {p: {extends: a, breaker: {consecutive_failures: 3, open_for: 1m}}}",
		}, []string{"!failure_rate", "max_open_for=1m"}},
		{"a shared definition may leave fields to its heirs", []string{
			"policies: {a: {breaker: {min_calls: 200, slow_rate: 0.9}, ratelimit: {burst: 3}}}\n" +
				"pipelines: {p: {extends: a, breaker: {window_calls: 500, slow_call: 1s}, ratelimit: {per_second: 9}}}",
		}, []string{"min_calls=200", "slow_rate=0.9", "per_second=9 burst=3"}},
	} {
		t.Run(c.name, func(t *testing.T) { contains(t, get(t, load(t, c.files...), "p").String(), c.want...) })
	}
}

func TestABudgetThatIsOffInGoIsNone(t *testing.T) {
	r := mustNew(t, policies.WithValues(policies.Values{Pipelines: map[string]policies.Definition{
		"p": {Extends: "standard", Off: []string{"retry.budget"}},
		"q": {Extends: "standard", Off: []string{"retry"}, Set: []policies.Settings{policies.Set("retry", retry.Config{})}},
	}}))
	contains(t, get(t, r, "p").String(), "no_budget=true")
	contains(t, get(t, r, "q").String(), "!no_budget")
}

func TestATeamsRetryReplacesTheCompanysAndAttemptsNeverStack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := load(t, "policies: {company: {retry: {max_attempts: 4}}}", "pipelines: {p: {extends: company, retry: {max_attempts: 2}}}")
		attempts := 0
		err := get(t, r, "p").Do(t.Context(), func(context.Context) error { attempts++; return testkit.ErrDown })
		testkit.Is(t, err, retry.ErrExhausted)
		testkit.Equal(t, "attempts", attempts, 2)
	})
}

func TestPipelinesThatExtendOneDefinitionFailApart(t *testing.T) {
	r := load(t, "policies: {a: {breaker: {consecutive_failures: 2, open_for: 1h}}}\npipelines: {p: {extends: a}, q: {extends: a}}")
	testkit.Repeat(t.Context(), get(t, r, "p"), 2, testkit.Fail)
	testkit.Is(t, get(t, r, "p").Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
	testkit.Is(t, get(t, r, "q").Do(t.Context(), testkit.Succeed))
}

func TestChaosFromAFileDoesNothingUntilTheProgramAllowsIt(t *testing.T) {
	p := get(t, load(t, "pipelines: {p: {chaos: {error_rate: 1}}}"), "p")
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	testkit.Is(t, p.Do(chaos.AllowContext(t.Context()), testkit.Succeed), chaos.ErrInjected)
}

// chain has each definition before its parent, and each changes and locks something.
func chain(depth int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "pipelines: {p: {extends: d%d}}\npolicies:\n", depth)
	for i := depth; i > 0; i-- {
		fmt.Fprintf(&text, "  d%d: {extends: d%d, retry: {max_attempts: %[1]d}, locked: [retry.delay]}\n", i, i-1)
	}
	return text.String() + "  d0: {extends: standard, retry: {delay: 7ms}}\n"
}

func TestADeepChainTakesMemoryInStepWithItsLength(t *testing.T) {
	allocated := func(depth int) uint64 {
		var before, after runtime.MemStats
		text := chain(depth)
		runtime.ReadMemStats(&before)
		r := load(t, text)
		runtime.ReadMemStats(&after)
		contains(t, describeAll(r), fmt.Sprintf("max_attempts=%d delay=7ms", depth), "total=35s")
		return after.TotalAlloc - before.TotalAlloc
	}
	if short, long := allocated(500), allocated(5000); long > 13*short {
		t.Errorf("ten times the depth took %d bytes, against %d", long, short)
	}
}
