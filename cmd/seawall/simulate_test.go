package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/cmd/seawall/internal/simulation"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

const slowToClose = `pipelines:
  p:
    extends: standard
    timeout: {total: 40s}
    breaker:
      hold: 2s
      open_for: 60s
      consecutive_failures: 5
`

func simulated(t *testing.T, args string) simulation.Report {
	t.Helper()
	var r simulation.Report
	testkit.Is(t, json.Unmarshal([]byte(seawall(t, 0, "simulate --json "+args)), &r))
	return r
}

// blamed returns the causes of an incident's lost calls.
func blamed(r simulation.Report, incident string) string {
	for _, o := range r.Incidents {
		if o.Name == incident && len(o.Worse) > 0 && o.Worse[0].Cost == "lost" {
			return o.Worse[0].Blame()
		}
	}
	return ""
}

func TestSimulateNamesTheSettingsThatDoHarmAndNoOthers(t *testing.T) {
	files(t, slowToClose)
	r := simulated(t, "a.yaml --rate 9")
	for incident, want := range map[string]string{
		"hung":           "breaker.open_for: 1m0s, a.yaml:8",
		"restart-writes": "breaker.consecutive_failures: 5, a.yaml:9; breaker.open_for: 1m0s, a.yaml:8",
		"heavy-tail":     "",
	} {
		if got := blamed(r, incident); got != want {
			t.Errorf("%s: blamed %q, want %q", incident, got, want)
		}
	}
	var lost float64
	for _, o := range r.Incidents {
		lost += o.Lost
	}
	if !r.Worse || math.Abs(lost-r.Total.Lost) > 1e-6 || r.Total.Lost < 5*r.Total.Standard.Lost {
		t.Errorf("worse %v, total %+v, sum of lost %v", r.Worse, r.Total, lost)
	}
}

func TestSimulateFailsIfWorseAfterItsReport(t *testing.T) {
	files(t, slowToClose)
	var stdout, stderr strings.Builder
	if status := run(strings.Fields("simulate a.yaml --rate 4 --fail-if-worse"), &stdout, &stderr); status != 1 {
		t.Errorf("status %d", status)
	}
	says(t, stdout.String(), "this standard none", "s after it is over (breaker.open_for: 1m0s, a.yaml:8)", "overloads are left out")
	says(t, stderr.String(), "p does worse than standard in")
	seawall(t, 0, "simulate a.yaml --rate 4 --fail-if-worse=wasted")
}

func TestStandardIsNeverWorseThanItself(t *testing.T) {
	files(t, only("extends: standard"))
	r := simulated(t, "a.yaml --rate 10 --fail-if-worse")
	if r.Worse || r.Total.Costs != r.Total.Standard || r.Total.Lost >= r.Total.Unprotected.Lost || len(r.Incidents) != 29 {
		t.Errorf("worse %v in %d incidents, total %+v", r.Worse, len(r.Incidents), r.Total)
	}
	if slices.ContainsFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, "It loses") }) {
		t.Errorf("standard's own losses are put down to the file: %q", r.Notes)
	}
}

func TestSimulateGivesTheSameReportOnEveryRun(t *testing.T) {
	for settings, rate := range map[string]string{
		"extends: interactive": "10",
		// One call's timeout falls on the instant of another's token.
		"extends: standard, hedge: on, timeout: {attempt: 500ms}, ratelimit: {per_second: 2, max_wait: 2s}": "2",
	} {
		files(t, only(settings))
		if first, again := seawall(t, 0, "simulate a.yaml --json --rate "+rate), seawall(t, 0, "simulate a.yaml --json --rate "+rate); first != again {
			t.Errorf("%s: first:\n%s\nagain:\n%s", settings, first, again)
		}
	}
}

func TestSimulateBlamesAVariable(t *testing.T) {
	files(t, only("extends: standard"))
	t.Setenv("SHOP_P_TIMEOUT_ATTEMPT", "300ms")
	if got := blamed(simulated(t, "a.yaml --env SHOP --rate 2"), "always-slow"); got != "timeout.attempt: 300ms, env SHOP_P_TIMEOUT_ATTEMPT" {
		t.Errorf("blamed %q", got)
	}
}

func TestSimulateBlamesWhatTheFileSaysAndNotWhatThatClears(t *testing.T) {
	files(t, only("extends: standard, retry: {no_budget: true}"))
	r := simulated(t, "a.yaml --rate 4")
	if culprits := r.Culprits(); len(culprits) != 1 || culprits[0].Setting != "retry.no_budget" {
		t.Errorf("blamed %v", culprits)
	}
}

func TestSimulateTellsOfNoEndToALastingChange(t *testing.T) {
	files(t, only("extends: standard, timeout: {attempt: 100ms}"))
	for _, o := range simulated(t, "a.yaml --rate 2").Incidents {
		if o.Name == "slower" || o.Name == "always-slow" {
			if text := o.Worse[0].Text; !strings.HasSuffix(text, " calls, where standard refuses 0") {
				t.Errorf("%s: %s", o.Name, text)
			}
		}
	}
}

func TestSimulateStopsARetryStormEarlyAndSaysSo(t *testing.T) {
	files(t, only("extends: standard, breaker: off, retry: {max_attempts: 25, delay: 1ms, max_delay: 1ms, no_budget: true}"))
	r := simulated(t, "a.yaml --rate 2")
	says(t, strings.Join(r.Notes, " "), "stopped early", "than is shown: down")
	// All of the 37 s, at 25 attempts a call, would be over 900.
	if down := r.Incidents[5]; down.Name != "down" || down.Wasted > 350 || len(down.Worse) == 0 {
		t.Errorf("%+v", down)
	}
}

func TestSimulateCopesWithAnyValidFile(t *testing.T) {
	for settings, note := range map[string]string{
		"":                    "",
		"extends: background": "",
		"extends: write":      "",
		"extends: llm":        "",
		"extends: standard, timeout: {attempt: 2000000h, total: 2500000h}, retry: {delay: 1000h, max_delay: 2000h}": "",
		"retry: {max_attempts: 100000, delay: 1ms, max_delay: 1ms, no_budget: true}":                                "",
		"hedge: on, ratelimit: {per_second: 0.01, max_wait: 1000h}, chaos: {error_rate: 1}":                         "chaos injects nothing",
		"extends: standard, idempotent: true, failover: {targets: [a, b]}":                                          "targets together",
		"extends: base, shares: [breaker]":                                                                          "shared with base",
	} {
		files(t, fmt.Sprintf("pipelines: {base: {extends: standard}, p: {%s}}", settings))
		r := simulated(t, "a.yaml --pipeline p --rate 0.5 --html p.html")
		says(t, strings.Join(r.Notes, " "), note)
		for _, o := range r.Incidents {
			if slices.ContainsFunc(o.Worse, func(f simulation.Finding) bool { return len(f.Causes) == 0 }) {
				t.Errorf("%s: %s is worse for no cause", settings, o.Name)
			}
		}
	}
}

func TestSimulateRefusesBadInputAtOnce(t *testing.T) {
	text := "policies: {company: {}}\npipelines: {orders: {}, search: {}}"
	files(t, text)
	for args, want := range map[string]string{
		"":                                   "choose one with --pipeline",
		"--pipeline order":                   "orders",
		"--pipeline company":                 "a definition to share",
		"--rate 1e9":                         "--rate must be from 0.1 to 2000",
		"--rate 0":                           "--rate must be",
		"--rate NaN":                         "--rate must be",
		"--latency 1h":                       "--latency must be from 100µs to 1m0s",
		"--latency -1s":                      "--latency must be",
		"--latency 20":                       "missing unit",
		"--rate 2000 --latency 1m":           "the limit is 5000",
		"--fail-if-worse=cost":               "lost,waited,wasted",
		"--fail-if-worse lost,waited":        "write --fail-if-worse=lost,waited",
		"--html a.yaml":                      "policy file",
		"--pipeline orders --html no/p.html": "--html: open no/p.html",
	} {
		says(t, seawall(t, 1, "simulate a.yaml "+args), want)
	}
	if kept, _ := os.ReadFile("a.yaml"); !strings.HasSuffix(string(kept), text) {
		t.Errorf("the file now has %q", kept)
	}
}
