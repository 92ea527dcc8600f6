package policies_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// limited has its limits on line 4.
func limited(limits string) string {
	return fmt.Sprintf(`
policies:
  base: {extends: standard}
  company: {extends: base, limits: {%s}}
  loose: {extends: standard, timeout: {total: 1h}}
pipelines:
  p: {extends: company}
`, limits)
}

const atMost8s = "timeout.total: {max: 8s}"

func TestWhatALimitAllows(t *testing.T) {
	for _, c := range []struct{ name, limits, overlay, want string }{
		{"a preset's value is brought within it", atMost8s, only(""), "total=8s"},
		{"so is a default", "bulkhead.max_concurrent: {max: 200}", only(""), "max_concurrent=200"},
		{"from below too", "retry.delay: {min: 1s}", only(""), "delay=1s"},
		{"so is what it inherits", atMost8s, "policies: {base: {timeout: {total: 1h}}}", "total=8s"},
		{"so is another preset's", atMost8s, only("extends: background"), "total=8s"},
		{"a policy that an heir switches on", "hedge.budget.burst: {max: 2}", only("hedge: on"), "budget.burst=2"},
		{"a value within it stays", "timeout.total: {min: 1s, max: 1m}", only(""), "total=35s"},
		{"an heir tightens", atMost8s, only("timeout: {total: 300ms}"), "total=300ms"},
		{"an heir states the bound", atMost8s, only("timeout: {total: 8000ms}"), "total=8s"},
		{"an heir narrows the limit", atMost8s, only("limits: {timeout.total: {max: 2s}}"), "total=2s"},
		{"a wider limit does nothing", atMost8s, only("limits: {timeout.total: {max: 20s}}"), "total=8s"},
		{"a lock holds the limited value", atMost8s, only("limits: {timeout.total: {max: 2s}}, locked: timeout"), "total=2s"},
		{"no retries are within a most", "retry.max_attempts: {max: 2}", only("retry: off"), "!retry"},
		{"no queue is within a most", "bulkhead.max_queue: {max: 9}, bulkhead.max_wait: {max: 1s}", only(""), "!max_queue"},
		{"a queue gets the longest wait", "bulkhead.max_wait: {max: 1s}", only("bulkhead: {max_queue: 5}"), "max_wait=1s"},
		{"a least switches no rule on", "breaker.consecutive_failures: {min: 5}", only(""), "!consecutive"},
		{"a learnt wait within it stays learnt", "breaker.open_for: {max: 30s}, breaker.max_open_for: {max: 1m}", only(""), "!open_for"},
		{"one that could be too long is fixed", "breaker.open_for: {max: 2s}", only(""), " open_for=2s"},
		{"so is one that could be too short", "breaker.open_for: {min: 1s}", only(""), " open_for=1s"},
		{"a hedge's learnt delay gets a floor", "hedge.delay: {min: 50ms}", only("hedge: on"), "delay=50ms quantile=0.95"},
		{"a hedge's fixed delay gets a quantile", "hedge.quantile: {min: 0.9}", only("hedge: {delay: 1ms}"), "delay=1ms quantile=0.9"},
		{"a most does not fix a hedge's delay", "hedge.delay: {max: 5s}", only("hedge: on"), "hedge quantile=0.95"},
		{"a most brings in no window", "breaker.window_calls: {max: 999}, breaker.window_time: {max: 1m}, breaker.min_calls: {max: 99}", only(""), "!failure_rate"},
		{"nor a starting limit", "bulkhead.initial_concurrent: {max: 500}", only(""), "!initial_concurrent"},
		{"nor a rate of slow calls", "breaker.slow_rate: {max: 0.9}", only(""), "!slow"},
		{"a classic breaker holds nothing", "breaker.hold: {max: 1s}", only("breaker: {adaptive: false}"), "!hold"},
		{"nor does a preset's", "breaker.hold: {max: 3s}", only("extends: llm"), "!hold"},
		{"a most on the budget binds every retry", "retry.budget.ratio: {max: 0.5}", only(""), "budget.ratio=0.4 budget.per_second=1\n"},
		{"a least on it need not", "retry.budget.ratio: {min: 0.1}", only(""), "budget.per_second=1 adaptive=true"},
	} {
		t.Run(c.name, func(t *testing.T) { contains(t, get(t, load(t, limited(c.limits), c.overlay), "p").String(), c.want) })
	}
}

func TestNothingGetsRoundALimit(t *testing.T) {
	for _, c := range []struct{ name, limits, overlay, want string }{
		{"too much", atMost8s, only("timeout: {total: 9s}"), "b.yaml:2: pipelines.p.timeout.total: is 9s, but timeout.total is limited to at most 8s"},
		{"too little", "retry.delay: {min: 1s}", only("retry: {delay: 1ms}"), "b.yaml:2: pipelines.p.retry.delay: is 1ms…at least 1s"},
		{"an overlay", atMost8s, "policies: {company: {timeout: {total: 9s}}}", "b.yaml:2: policies.company.timeout.total: is 9s"},
		{"an heir's heir", atMost8s, "pipelines: {q: {extends: p, timeout: {total: 9s}}}", "b.yaml:2: pipelines.q.timeout.total: is 9s"},
		{"a wider limit", atMost8s, only("limits: {timeout.total: {max: 1m}}, timeout: {total: 9s}"), "b.yaml:2: pipelines.p.timeout.total: is 9s"},
		{"no limits", atMost8s, "policies: {company: {limits: {}, timeout: {total: 9s}}}", "b.yaml:2: policies.company.timeout.total: is 9s"},
		{"off for the field", atMost8s, only("timeout: {total: off}"), "b.yaml:2: pipelines.p.timeout.total: is off"},
		{"off under a least", "timeout.total: {min: 1s}", only("timeout: {total: off}"), "b.yaml:2: pipelines.p.timeout.total: is off"},
		{"off, to a default", "retry.max_attempts: {max: 2}", only("retry: {max_attempts: off}"), "b.yaml:2: pipelines.p.retry.max_attempts: is 3"},
		{"off for the policy", atMost8s, only("timeout: off"), "b.yaml:2: pipelines.p.timeout: switches timeout off"},
		{"off for a bulkhead", "bulkhead.max_concurrent: {max: 9}", only("bulkhead: off"), "b.yaml:2: pipelines.p.bulkhead: switches bulkhead off"},
		{"off for retry, under a least", "retry.max_attempts: {min: 2}", only("retry: off"), "b.yaml:2: pipelines.p.retry: switches retry off"},
		{"a rival", "retry.budget.burst: {max: 20}", only("retry: {no_budget: true}"), "b.yaml:2: pipelines.p.retry: makes retry.budget.burst off"},
		{"a rival window", "breaker.window_calls: {max: 99}", only("breaker: {window_time: 1h}"), "b.yaml:2: pipelines.p.breaker: makes breaker.window_calls off"},
		{"retries that are not charged", "retry.budget.ratio: {max: 0.1}", only("retry: {adaptive: true}"), "b.yaml:2: pipelines.p.retry.adaptive: lets retry go past retry.budget.ratio"},
		{"a learnt wait", "breaker.open_for: {min: 1s}", only("breaker: {open_for: off}"), "b.yaml:2: pipelines.p.breaker.open_for: is off"},
		{"zero", "breaker.ramp_up: {min: 1s}", only("breaker: {ramp_up: 0}"), "b.yaml:2: pipelines.p.breaker.ramp_up: is off"},
		{"a most of zero", "chaos.error_rate: {max: 0}", only("chaos: {error_rate: 0.1}"), "b.yaml:2: pipelines.p.chaos.error_rate: is 0.1"},
		{"another parent", atMost8s, only("extends: loose"), "a.yaml:5: policies.loose.timeout.total: is 1h"},
		{"no parent", atMost8s, only("extends: off"), "a.yaml:7: pipelines.p: has no timeout"},
		{"leaving the policy out", "ratelimit.per_second: {max: 9}", only(""), "a.yaml:7: pipelines.p: has no ratelimit"},
		{"a limit that leaves nothing", atMost8s, only("limits: {timeout.total: {min: 9s}}"), "b.yaml:2: pipelines.p.limits: leaves no value"},
	} {
		t.Run(c.name, func(t *testing.T) {
			problems(t, tryLoad(limited(c.limits), c.overlay), c.want+"…by policies.company (a.yaml:4)")
		})
	}
}

func TestALimitCannotMoveALockedValue(t *testing.T) {
	problems(t, tryLoad(company("", "timeout.total"), "pipelines: {pay: {limits: {"+atMost8s+"}}}"), "b.yaml:2: …from 35s to 8s…is locked")
}

func TestMistakesInLimits(t *testing.T) {
	for limits, want := range map[string]string{
		"[timeout.total]":                     "limits: must be a mapping",
		"{timeout.totl: {max: 1s}}":           `limits: timeout.totl is not a field…did you mean "timeout.total"?`,
		"{timeout: {total: {max: 1s}}}":       "limits: timeout is not a number or a duration…as in timeout.total: {max: 8s}",
		"{retry.no_jitter: {max: 1}}":         "limits: retry.no_jitter is not a number or a duration",
		"{timeout.total: 8s}":                 "limits.timeout.total: must have a min, a max or both",
		"{timeout.total: {maximum: 8s}}":      "limits.timeout.total.maximum: unknown key",
		"{timeout.total: {max: 8}}":           "limits.timeout.total.max: 8 has no unit",
		"{timeout.total: {max: }}":            "limits.timeout.total.max: must be a single value",
		"{timeout.total: {max: off}}":         "limits.timeout.total.max: off is not a duration",
		"{timeout.total: {max: 0s}}":          "limits.timeout.total.max: must not be zero",
		"{retry.max_attempts: {max: -1}}":     "limits.retry.max_attempts.max: must not be negative",
		"{timeout.total: {min: 2s, max: 1s}}": "limits: leaves no value for timeout.total",
	} {
		problems(t, tryLoad(only("extends: standard, limits: "+limits)), "a.yaml:2: pipelines.p."+want)
	}
}

func TestLimitsInGoBindFilesAndCode(t *testing.T) {
	d := policies.Extend("standard")
	d.Limits = []policies.Limit{policies.AtMost("timeout.total", 8*time.Second), policies.AtLeast("retry.max_attempts", 2)}
	contains(t, testkit.Build(t, d.Builder("p")).String(), "total=8s")
	_, err := d.TotalTimeout(time.Minute).Builder("p").Build()
	contains(t, fmt.Sprint(err), "is 1m0s, but timeout.total is limited to at most 8s")

	_, err = policies.New(policies.WithValues(policies.Values{Policies: map[string]policies.Definition{"a": d}}),
		policies.WithFS(newDisk(only("extends: a, retry: {max_attempts: 1}"))))
	problems(t, err, "a.yaml:2: pipelines.p.retry.max_attempts: is 1…at least 2…limit_test.go:")
}
