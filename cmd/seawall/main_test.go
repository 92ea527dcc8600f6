package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// files writes a.yaml, b.yaml and so on in a new working directory. Each text
// starts on line 2.
func files(t *testing.T, texts ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i, text := range texts {
		testkit.Is(t, os.WriteFile(fmt.Sprintf("%c.yaml", 'a'+i), []byte("version: 1\n"+text), 0o600))
	}
}

func only(settings string) string { return "pipelines: {p: {" + settings + "}}" }

// seawall runs a command line. It returns standard output or, if the status is
// meant to be a failure, standard error.
func seawall(t *testing.T, status int, line string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := run(strings.Fields(line), &stdout, &stderr); got != status || (status == 0) != (stderr.Len() == 0) {
		t.Fatalf("status %d, want %d:\n%s%s", got, status, &stdout, &stderr)
	}
	if status != 0 {
		return stderr.String()
	}
	return stdout.String()
}

// says fails the test unless text has each part, however it is spaced.
func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestCheckFailsWithEveryMistake(t *testing.T) {
	files(t, "policies: {money: {locked: [retry], breaker: {failure_rate: 50}}}", only("extends: money, retry: on"))
	says(t, seawall(t, 1, "check a.yaml b.yaml"), "a.yaml:2: policies.money.breaker.failure_rate", "b.yaml:2: pipelines.p.retry", "2 errors")
}

func TestCheckWarnsOfWhatIsLegalAndUnwise(t *testing.T) {
	for settings, want := range map[string]string{
		"retry: on": "no timeout",
		"extends: standard, timeout: {attempt: off, total: off}":           "no timeout",
		"extends: standard, breaker: {consecutive_failures: 1}":            "one failure opens the circuit",
		"extends: standard, breaker: {min_calls: 2}":                       "one failure opens the circuit",
		"extends: standard, breaker: {failure_rate: 0.05}":                 "one failure opens the circuit",
		"extends: standard, breaker: {open_for: 10m}":                      "breaker.open_for, 10m0s",
		"extends: standard, breaker: {open_for: 5ms}":                      "breaker.open_for, 5ms",
		"extends: standard, timeout: {total: 25s}":                         "retries cannot fit timeout.total, 25s: 3 attempts and the waits between them can take 30.3s",
		"timeout: {total: 1s}, retry: {delay: 2s}":                         "retries cannot fit",
		"timeout: {total: 1s}, retry: {max_attempts: 9000000000000000000}": "can take over 30 years",
		"extends: write, timeout: {total: 1s}":                             "timeout.attempt, 10s, is longer than timeout.total",
		"extends: standard, retry: {max_attempts: off}":                    "off does not lift retry.max_attempts: it goes back to its default, 3",
		"extends: standard, chaos: {error_rate: 0.1}":                      "chaos injects faults",
		"extends: write, locked: [retry], hedge: on":                       "hedge repeats calls, though retry is locked off",
	} {
		t.Run(settings, func(t *testing.T) {
			files(t, only(settings))
			says(t, seawall(t, 0, "check a.yaml"), "a.yaml:2: warning: p: ", want, "no errors, 1 warning")
			says(t, seawall(t, 1, "check --strict a.yaml"), "allows no warnings")
		})
	}
}

func TestCheckIsContentWithPresetsAndSoundSettings(t *testing.T) {
	files(t, `policies: {part: {breaker: {consecutive_failures: 2, min_calls: 3, open_for: 1m}}}
pipelines: {a: {extends: standard}, b: {extends: interactive}, c: {extends: background}, d: {extends: write, timeout: {total: off}}, e: {extends: llm}}`)
	testkit.Equal(t, "output", seawall(t, 0, "check --strict a.yaml"), "1 shared definition, 5 pipelines: no errors, 0 warnings\n")
}

func TestCheckWarnsOfAnOverlayUnderTheWrongKey(t *testing.T) {
	files(t, only("extends: standard"), "policies: {p: {extends: write}}", only("extends: p"))
	says(t, seawall(t, 0, "check a.yaml b.yaml"), "a.yaml:2: warning: p: has the name of policies.p (b.yaml:2)")
	says(t, seawall(t, 0, "check a.yaml b.yaml c.yaml"), "0 warnings")
}

func TestAnInheritedWarningIsGivenOnce(t *testing.T) {
	files(t, "policies: {a: {extends: standard, breaker: {open_for: 1h}}}", "pipelines: {p: {extends: a}, q: {extends: a}}")
	says(t, seawall(t, 0, "check a.yaml b.yaml"), "a.yaml:2: warning: a: ", "1 warning")
}

func TestAProgramsOwnSectionCanBeIgnored(t *testing.T) {
	files(t, only("extends: standard, quota: {daily: 5}, locked: [quota.daily]"))
	says(t, seawall(t, 1, "check a.yaml"), "quota: unknown key")
	says(t, seawall(t, 0, "check a.yaml --ignore-section quota"), "no errors")
	says(t, seawall(t, 0, "schema --ignore-section quota"), `"quota"`)
}

const company = `policies:
  company:
    extends: standard
    timeout: {attempt: 2s, total: 8s}
    locked: [timeout.total]
`

func TestExplainShowsTheChainAndWhereEachValueCameFrom(t *testing.T) {
	files(t, company, "pipelines:\n  p:\n    extends: company\n    breaker: off\n    retry: {delay: 1s}\n  q: {}")
	testkit.Equal(t, "output", seawall(t, 0, "explain a.yaml b.yaml --pipeline p"), `p (b.yaml:3), extends company

  1. timeout     total              8s    a.yaml:5, locked at a.yaml:6
  2. bulkhead    max_concurrent     1000  default
                 adaptive           true  preset standard
                 min_concurrent     1     default
  3. retry       max_attempts       3     default
                 delay              1s    b.yaml:6
                 multiplier         2     default
                 max_delay          10s   default
                 budget.burst       20    preset standard
                 budget.ratio       0.4   preset standard
                 budget.per_second  1     preset standard
                 adaptive           true  preset standard
  4. timeout     attempt            2s    a.yaml:5
     breaker     off                      b.yaml:5
     idempotent  false                    preset standard

  Longest call:   8s
  Retries add:    2 attempts to a call; in all, 40% of successful calls, plus 20 at once and then 1 a second; more while retries often succeed
  Learnt:         the bulkhead's limit; which retries pay
  A lost answer:  not retried, unless it is marked Repeatable or an adapter knows that it is safe
  Over gRPC:      a call that was sent is retried only if its method is known to be idempotent
`)
	says(t, seawall(t, 0, "explain a.yaml b.yaml"), "p (b.yaml:3)", "q (b.yaml:7) Longest call: no limit")
	says(t, seawall(t, 0, "explain a.yaml"), "company (a.yaml:3)")
	files(t, company, "policies: {company: {breaker: {hold: 1s}}}")
	says(t, seawall(t, 0, "explain a.yaml b.yaml"), "7.45s, or 8s if the dependency asks")
}

func explainJSON(t *testing.T, args string) jsonPipeline {
	t.Helper()
	var out jsonOutput
	testkit.Is(t, json.Unmarshal([]byte(seawall(t, 0, "explain --json "+args)), &out))
	return out.Pipelines[0]
}

func TestExplainAsJSON(t *testing.T) {
	files(t, company, "pipelines: {p: {extends: company, hedge: on}, q: {retry: {no_budget: true}}}")
	says(t, seawall(t, 0, "explain --json --pipeline p a.yaml b.yaml"),
		`"key": "total", "value": "8s", "origin": { "file": "a.yaml", "line": 5 }, "locked": { "file": "a.yaml", "line": 6 }`,
		`"key": "max_concurrent", "value": 1000, "default": true`,
		`"longest_call_seconds": 8,`, `"max_attempts_per_call": 6`, `"retry_budget": { "ratio": 0.4, "burst": 20, "per_second": 1 }`)
	says(t, seawall(t, 0, "explain --json --pipeline q a.yaml b.yaml"), `"longest_call_seconds": null`, `"retry_budget": null`, `"warnings": [ "no timeout`)
}

func TestTheLongestCallIsWhatAHungDependencyReallyTakes(t *testing.T) {
	for _, settings := range []string{
		"timeout: {attempt: 2s}",
		"timeout: {attempt: 2s, total: 5s}, retry: {no_jitter: true}",
		"timeout: {attempt: 2s}, retry: {no_jitter: true, max_attempts: 9, multiplier: 3, max_delay: 4s}",
		"timeout: {attempt: 2s}, retry: {no_jitter: true, max_attempts: 5, multiplier: 1}",
		"timeout: {attempt: 2s}, retry: {no_jitter: true, delay: 1s, max_delay: 1s}",
		"timeout: {attempt: 2s}, retry: {no_jitter: true, max_attempts: 2}, hedge: {delay: 300ms, max_attempts: 3}",
	} {
		files(t, only(settings))
		want := time.Duration(*explainJSON(t, "a.yaml").LongestCall * 1e9).Round(time.Microsecond)
		synctest.Test(t, func(t *testing.T) {
			r, err := policies.Load("a.yaml")
			testkit.Is(t, err)
			began := time.Now()
			_, _ = hedge.Get(t.Context(), r.Pipelines()[0], func(ctx context.Context) (int, error) { return 0, testkit.Hang(ctx) })
			testkit.Equal(t, settings, time.Since(began), want)
		})
	}
}

func TestTheLongestCallCountsQueuesAndJitter(t *testing.T) {
	for settings, want := range map[string]float64{
		"timeout: {attempt: 1s}, bulkhead: {max_wait: 2s}, ratelimit: {per_second: 1, max_wait: 4s}": 7,
		"timeout: {attempt: 1s, total: 10s}, bulkhead: {max_queue: 2}":                               6,
		"timeout: {attempt: 1s}, retry: {delay: 2s, max_delay: 5s}":                                  3 + 3 + 5,
	} {
		files(t, only(settings))
		testkit.Equal(t, settings, *explainJSON(t, "a.yaml").LongestCall, want)
	}
}

func TestSchemaIsJSONWithEverySection(t *testing.T) {
	schema := seawall(t, 0, "schema")
	testkit.Equal(t, "valid", json.Valid([]byte(schema)), true)
	says(t, schema, `"$schema"`, `"max_concurrent"`, `"shadow_breaker"`, `"per_second"`)
}

func TestBenchPrintsTimeAndAllocationsDespiteARateLimitAndChaos(t *testing.T) {
	files(t, only("extends: standard, ratelimit: {per_second: 1}, chaos: {error_rate: 1}"))
	out := seawall(t, 0, "bench a.yaml --pipeline p --time 1ms")
	says(t, out, "p: timeout > bulkhead > breaker > retry > ratelimit", "rate limit is raised", "ns/call", "allocs/call")
	testkit.Equal(t, "rows", len(regexp.MustCompile(`(?m) [1-9]\d* +\d+-\d+ +[1-9]\d*\.\d +\d+ +\d+$`).FindAllString(out, -1)), 3)
}

func TestAMistakeOnTheCommandLineIsNamed(t *testing.T) {
	files(t, "pipelines: {payments: {}, search: {}}")
	for line, want := range map[string]string{
		"check":                            "name at least one policy file",
		"check absent.yaml":                "absent.yaml: cannot be read",
		"chekc a.yaml":                     "Did you mean this? check",
		"explain a.yaml --pipeline serach": `did you mean "search"?`,
		"bench a.yaml --pipeline serach":   `did you mean "search"?`,
		"bench a.yaml":                     "the files define 2 pipelines: choose one with --pipeline",
		"bench a.yaml --time 0s":           "--time must be positive",
	} {
		says(t, seawall(t, 1, line), want)
	}
}

func TestExplainShowsVariablesLimitsAndShares(t *testing.T) {
	files(t, `policies: {company: {extends: standard, limits: {timeout.total: {max: 8s}}}}
pipelines: {order-api: {extends: company, idempotent: true}, export: {extends: order-api, shares: [breaker]}}`)
	t.Setenv("SHOP_ORDER_API_TIMEOUT_TOTAL", "300ms")
	says(t, seawall(t, 0, "explain a.yaml --pipeline export"), "total 8s a.yaml:2, at most 8s by a.yaml:2", "shared with order-api", "idempotent true a.yaml:3")
	says(t, seawall(t, 0, "explain a.yaml --env SHOP"), "total 300ms env SHOP_ORDER_API_TIMEOUT_TOTAL, at most 8s")
	says(t, seawall(t, 0, "explain a.yaml --env SHOP --json"), `"origin": { "file": "env SHOP_ORDER_API_TIMEOUT_TOTAL" }, "max": { "value": "8s"`,
		`"shared_with": "order-api"`, `"idempotent": { "key": "idempotent", "value": true`)
	says(t, seawall(t, 0, "check a.yaml --env SHOP"), "env SHOP_ORDER_API_TIMEOUT_TOTAL: warning: ")
	t.Setenv("SHOP_ORDER_API_QUOTA_DAILY", "5")
	says(t, seawall(t, 1, "check a.yaml --env SHOP"), "env SHOP_ORDER_API_QUOTA_DAILY: pipelines.order-api has no setting")
	seawall(t, 0, "check a.yaml --env SHOP --ignore-section quota")
}

func TestExplainTellsOfEffectsThatSettingsDoNotShow(t *testing.T) {
	for _, c := range []struct{ with, without, want string }{
		{"ratelimit: {per_second: 5}", "ratelimit: {per_second: 5, max_wait: 1s}", "refused at once"},
		{"extends: standard, timeout: {total: 60s}", "extends: standard, timeout: {attempt: 20s, total: 60s}", "is cut at timeout.attempt, 10s (preset standard), though timeout.total is 1m0s"},
		{"extends: standard", "extends: standard, breaker: {open_for: 3s}", "when an answer is overdue; how many failures are usual; breaker.open_for"},
		{"extends: standard", "extends: write", "only if its method is known to be idempotent"},
		{"extends: standard", "extends: standard, idempotent: true", "A lost answer: not retried"},
	} {
		files(t, only(c.with), only(c.without))
		says(t, seawall(t, 0, "explain a.yaml"), c.want)
		says(t, strings.Join(explainJSON(t, "a.yaml").Effects, " "), c.want)
		testkit.Equal(t, c.without, strings.Contains(strings.Join(explainJSON(t, "b.yaml").Effects, " "), c.want), false)
	}
}
