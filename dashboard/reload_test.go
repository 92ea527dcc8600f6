package dashboard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/policies"
)

// loadCRM returns a registry whose one pipeline has these settings, and a
// function that reloads it with others.
func loadCRM(t *testing.T, settings string) (r *policies.Registry, reload func(settings string) error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policies.yaml")
	write := func(settings string) {
		testkit.Is(t, os.WriteFile(path, []byte("version: 1\npipelines:\n  crm: {"+settings+"}\n"), 0o600))
	}
	write(settings)
	r, err := policies.New(policies.WithFiles(path))
	testkit.Is(t, err)
	return r, func(settings string) error {
		write(settings)
		return r.Reload()
	}
}

func TestARefusedReloadIsToldUntilOneIsApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, reload := loadCRM(t, "timeout: {total: 1s}")
		h := dashboard.New(r)
		stateOf(h).has(t, "reload", "", "notices", "")

		testkit.Equal(t, "refused", reload("timeout: {totl: 2s}") != nil, true)
		time.Sleep(3 * time.Minute)
		s := stateOf(h)
		s.has(t, "reload.applied", "false",
			"notices.0.summary", "A change to the policies was refused 3 min ago, so the earlier settings are still in force")
		if problem := s.at("notices.0.details.0"); !strings.Contains(problem, "policies.yaml:3") || !strings.Contains(problem, "totl") {
			t.Errorf("the problem is %s", problem)
		}

		testkit.Is(t, reload("timeout: {total: 2s}"))
		stateOf(h).has(t, "notices", "", "reload.applied", "true", "reload.at", time.Now().Format(time.RFC3339Nano))
	})
}

func TestTheOpeningOutlastsAReloadAndFailedProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, reload := loadCRM(t, "breaker: {failure_rate: 0.5, open_for: 1s, max_open_for: 1s}")
		crm, h := r.Pipelines()[0], dashboard.New(r)
		testkit.Repeat(t.Context(), crm, 5, testkit.Succeed)
		testkit.Repeat(t.Context(), crm, 15, testkit.Fail)
		testkit.Is(t, reload("breaker: {failure_rate: 0.9, window_calls: 4, min_calls: 4, open_for: 1s, max_open_for: 1s}"))
		for range 20 {
			time.Sleep(2 * time.Second)
			testkit.Repeat(t.Context(), crm, 1, testkit.Fail)
		}
		stateOf(h).first().has(t, "circuit.changes.0.cause", "failure_rate", "circuit.changes.2.repeats", "19",
			"circuit.outage.evidence.calls", "20",
			"circuit.outage.evidence.failure_rate", "0.75", "circuit.outage.evidence.threshold", "0.5")
	})
}

func TestAnOverrideThatAReloadEndsIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const with, without = "breaker: {consecutive_failures: 1}", "timeout: {total: 1s}"
		r, reload := loadCRM(t, with)
		g, err := r.Group("crm", keyed.Config{})
		testkit.Is(t, err)
		acme, err := g.Pipeline("acme")
		testkit.Is(t, err)
		breakerOf(acme).ForceClosed() // before the page is mounted
		h, log := withOverrides(r)
		post(h, "pipeline=crm&action=force_open")
		testkit.Is(t, reload("breaker: {consecutive_failures: 2}"))
		stateOf(h).has(t, "notices", "")

		testkit.Is(t, reload(without))
		time.Sleep(time.Minute)
		testkit.Is(t, reload(with))
		stateOf(h).has(t, "notices.2", "",
			"notices.0.summary", "crm is no longer forced open by dana: a reload removed its breaker 1 min ago",
			"notices.1.summary", "crm [acme] is no longer forced closed: a reload removed its breaker 1 min ago")
		contains(t, log, `msg="seawall: override ended, as its breaker was removed" pipeline=crm state=open operator=dana`)

		post(h, "pipeline=crm&action=force_open")
		post(h, "pipeline=crm&action=reset")
		testkit.Is(t, reload(without))
		stateOf(h).has(t, "notices.0.kind", "override_ended", "notices.1", "")
		time.Sleep(time.Hour)
		stateOf(h).has(t, "notices", "")
	})
}

func TestAnOverrideThatGoesWithItsPipelineIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "policies.yaml")
		testkit.Is(t, os.WriteFile(path, []byte("version: 1\npipelines: {crm: {extends: standard}}"), 0o600))
		r, err := policies.Load(path)
		testkit.Is(t, err)
		h, _ := withOverrides(r)
		post(h, "pipeline=crm&action=force_open")

		testkit.Is(t, os.WriteFile(path, []byte("version: 1\npipelines: {mail: {extends: standard}}"), 0o600))
		testkit.Is(t, r.Reload())
		time.Sleep(2 * time.Minute)
		stateOf(h).has(t, "notices.0.summary", "crm is no longer forced open by dana: a reload removed its breaker 2 min ago")
	})
}
