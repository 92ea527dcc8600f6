package policies_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// company locks its targets on line 4.
func company(settings, locked string) string {
	return fmt.Sprintf(`
policies:
  base: {extends: standard}
  money: {extends: base, locked: [%s], %s}
  other: {extends: interactive}
pipelines:
  pay: {extends: money}
`, locked, settings)
}

func TestNothingGetsRoundALock(t *testing.T) {
	for _, c := range []struct{ name, settings, locked, overlay, want string }{
		{"an heir switches a policy on", "retry: off", "retry", "pipelines: {p: {extends: money, retry: on}}", "pipelines.p.retry: switches retry on"},
		{"an heir's heir", "retry: off", "retry", "pipelines: {p: {extends: pay, retry: on}}", "pipelines.p.retry: switches retry on"},
		{"a policy that was never named", "", "hedge", "pipelines: {pay: {hedge: on}}", "pipelines.pay.hedge: switches hedge on"},
		{"an overlay on the definition", "retry: off", "retry", "policies: {money: {retry: on}}", "policies.money.retry: switches retry on"},
		{"emptying the list", "retry: off", "retry", "policies: {money: {locked: [], retry: on}}", "policies.money.retry: switches retry on"},
		{"emptying the list for an heir", "retry: off", "retry", "policies: {money: {locked: []}}\npipelines: {pay: {retry: on}}", "pipelines.pay.retry"},
		{"locking it again", "", "retry.delay", "pipelines: {pay: {retry: {delay: 1s}, locked: [retry.delay]}}", "pipelines.pay.retry.delay"},
		{"redefining the parent", "", "retry", "policies: {base: {retry: {max_attempts: 9}}}", "policies.base.retry.max_attempts: changes retry.max_attempts from 3 to 9"},
		{"switching it off in the parent", "", "retry", "policies: {base: {retry: off}}", "policies.base.retry: switches retry off"},
		{"switching off what is inherited", "retry: {delay: 1s}", "retry.budget.burst", "policies: {base: {retry: off}}", "policies.base.retry: changes retry.budget.burst from 20 to 100"},
		{"a default, in the parent", "retry: {max_attempts: 2}", "retry.max_delay", "policies: {base: {retry: {delay: 1m}}}", "policies.base.retry: changes retry.max_delay"},
		{"giving the parent another parent", "", "timeout.total", "policies: {base: {extends: other}}", "policies.base.extends: changes timeout.total from 35s to 2.5s"},
		{"giving the definition another parent", "", "timeout.total", "policies: {money: {extends: other}}", "policies.money.extends: changes timeout.total"},
		{"extending something else", "retry: off", "retry", "pipelines: {pay: {extends: other}}", "pipelines.pay.extends: switches retry on"},
		{"extending a preset", "retry: off", "retry", "pipelines: {pay: {extends: standard}}", "pipelines.pay.extends: switches retry on"},
		{"extending nothing", "", "breaker", "pipelines: {pay: {extends: off}}", "pipelines.pay.extends: switches breaker off"},
		{"extending something else that agrees, and changing it", "retry: off", "retry", "pipelines: {pay: {extends: write, retry: on}}", "pipelines.pay.retry: switches retry on"},
		{"off for the policy", "", "timeout.total", "pipelines: {pay: {timeout: off}}", "pipelines.pay.timeout: switches timeout off"},
		{"off for a policy whose locked field is unset", "", "bulkhead.max_queue", "pipelines: {pay: {bulkhead: off}}", "pipelines.pay.bulkhead: switches bulkhead off"},
		{"off for the field", "", "timeout.total", "pipelines: {pay: {timeout: {total: off}}}", "pipelines.pay.timeout.total: changes timeout.total from 35s to off"},
		{"off for its group", "", "retry.budget.burst", "pipelines: {pay: {retry: {budget: off}}}", "pipelines.pay.retry.budget.burst"},
		{"a field of a locked policy", "", "breaker", "pipelines: {pay: {breaker: {probes: 2}}}", "pipelines.pay.breaker.probes"},
		{"a field of a locked group", "", "retry.budget", "pipelines: {pay: {retry: {budget: {ratio: 0.9}}}}", "pipelines.pay.retry.budget.ratio"},
		{"the other window", "breaker: {window_calls: 50}", "breaker.window_calls", "pipelines: {pay: {breaker: {window_time: 1s}}}", "pipelines.pay.breaker: changes breaker.window_calls from 50 to off"},
		{"no_budget", "", "retry.budget", "pipelines: {pay: {retry: {no_budget: true}}}", "pipelines.pay.retry: changes retry.budget.burst from 20 to off"},
		{"a default that follows another field", "breaker: {open_for: 5s}", "breaker.max_open_for", "pipelines: {pay: {breaker: {open_for: 1h}}}", "pipelines.pay.breaker: changes breaker.max_open_for from 5s to 1h"},
		{"a queue that a wait implies", "", "bulkhead.max_queue", "pipelines: {pay: {bulkhead: {max_wait: 1s}}}", "pipelines.pay.bulkhead: changes bulkhead.max_queue from off to 1000"},
		{
			"a rule that replaces the default one", "breaker: {adaptive: false, window_calls: off}", "breaker.failure_rate",
			"pipelines: {pay: {breaker: {consecutive_failures: 999}}}", "pipelines.pay.breaker: changes breaker.failure_rate from 0.5 to off",
		},
		{"a field of a policy that is off", "retry: off", "retry.max_attempts", "pipelines: {pay: {retry: on}}", "pipelines.pay.retry: changes retry.max_attempts from off to 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			problems(t, tryLoad(company(c.settings, c.locked), c.overlay), "b.yaml:…: "+c.want+"…is locked by policies.money (a.yaml:4)")
		})
	}
}

func TestALockOutlastsAMoveThatChangedNothing(t *testing.T) {
	err := tryLoad(company("retry: off", "retry"), "pipelines: {pay: {extends: write}}", "pipelines: {p: {extends: pay, retry: on}}")
	problems(t, err, "c.yaml:2: pipelines.p.retry: switches retry on")
}

func TestALockInALaterFileBindsEarlierHeirs(t *testing.T) {
	problems(t, tryLoad("pipelines: {p: {extends: money, retry: on}}", company("retry: off", "retry")), "a.yaml:2: pipelines.p.retry: switches retry on")
}

func TestALockOnAPipelineBindsItsOverlays(t *testing.T) {
	problems(t, tryLoad("pipelines: {p: {retry: on, locked: retry}}", "pipelines: {p: {retry: off}}"), "b.yaml:2: pipelines.p.retry: switches retry off")
}

func TestAParentCannotBeHiddenByANewDefinitionOfItsName(t *testing.T) {
	err := tryLoad("pipelines: {q: {locked: [retry]}, p: {extends: q}}", "policies: {q: {retry: on}}")
	problems(t, err, "b.yaml:2: policies.q: would take the place of pipelines.q (a.yaml:2)")
}

func TestAPresetCannotBeRedefined(t *testing.T) {
	problems(t, tryLoad(company("", "retry"), "policies: {standard: {retry: off}}"), `b.yaml:2: policies.standard: "standard" is a preset`)
}

func TestGoValuesAreBoundByLocks(t *testing.T) {
	schedule := func() backoff.BackOff { return &backoff.ZeroBackOff{} }
	for locked, d := range map[string]policies.Definition{
		"retry":              {Off: []string{"retry"}},
		"retry.max_attempts": {Set: []policies.Settings{policies.Set("retry", retry.Config{MaxAttempts: 9})}},
		"retry.delay":        {Set: []policies.Settings{policies.Set("retry", retry.Config{BackOff: schedule})}},
		"retry.back_off":     {Set: []policies.Settings{policies.Set("retry", retry.Config{BackOff: schedule})}},
		"timeout":            {Extends: "background"},
	} {
		_, err := policies.New(policies.WithFS(newDisk(company("", locked))),
			policies.WithValues(policies.Values{Pipelines: map[string]policies.Definition{"pay": d}}))
		contains(t, fmt.Sprint(err), "lock_test.go:", locked+" is locked by policies.money")
	}
}

func TestALockInGoValuesBindsFiles(t *testing.T) {
	_, err := policies.New(policies.WithValues(policies.Values{Policies: map[string]policies.Definition{
		"a": {Set: []policies.Settings{policies.Set("retry", retry.Config{Delay: time.Second})}, Locked: []string{"retry.delay"}},
	}}), policies.WithFS(newDisk("pipelines: {p: {extends: a, retry: {delay: 2s}}}")))
	problems(t, err, "a.yaml:2: pipelines.p.retry.delay: changes retry.delay from 1s to 2s…lock_test.go:")
}

func TestALockLeavesTheRestFree(t *testing.T) {
	for name, overlay := range map[string]string{
		"another field":        "pipelines: {pay: {timeout: {attempt: 1s}}}",
		"another policy":       "pipelines: {pay: {breaker: off}}",
		"the same value":       "pipelines: {pay: {retry: off, timeout: {total: 8000ms}}}",
		"the default, spelled": "pipelines: {pay: {bulkhead: {max_concurrent: 1000}}}",
		"a hidden change":      "policies: {base: {retry: {max_attempts: 9}, timeout: {total: 1s}}}",
		"a sibling":            "pipelines: {p: {extends: base, retry: {max_attempts: 9}}}",
		"more locks":           "pipelines: {pay: {locked: [breaker]}}",
	} {
		t.Run(name, func(t *testing.T) {
			r := load(t, company("retry: off, timeout: {total: 8s}", "retry, timeout.total, bulkhead"), overlay)
			contains(t, get(t, r, "pay").String(), "total=8s", "!retry", "max_concurrent=1000")
		})
	}
}

func TestWhateverLoadsHasTheLockedSettings(t *testing.T) {
	line := func(r *policies.Registry) string {
		_, rest, _ := strings.Cut(get(t, r, "pay").String(), "retry")
		settings, _, _ := strings.Cut(rest, "\n")
		return settings
	}
	pick := func(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }
	rapid.Check(t, func(rt *rapid.T) {
		files := []string{company(pick(rt, "", "retry: off", "retry: {delay: 1s}"), "retry")}
		want := line(load(t, files...))
		for range 6 {
			overlay := fmt.Sprintf("%s: {%s%s%s}}",
				pick(rt, "policies: {base", "policies: {money", "policies: {other", "policies: {pay", "pipelines: {pay"),
				pick(rt, "", "", "extends: base,", "extends: other,", "extends: money,", "extends: write,", "extends: standard,", "extends: off,"),
				pick(rt, "", "", "locked: [],", "locked: [retry],"),
				pick(rt, "", "", "retry: on", "retry: off", "retry: {delay: 1s}", "retry: {delay: off}", "retry: {no_budget: true}"))
			if r, err := policies.New(policies.WithFS(newDisk(append(files, overlay)...))); err == nil {
				if files = append(files, overlay); line(r) != want {
					rt.Fatalf("got %q, want %q, from %q", line(r), want, files)
				}
			}
		}
	})
}
