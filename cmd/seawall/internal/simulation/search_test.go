package simulation_test

import (
	"io"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/seawall-go/seawall/cmd/seawall/internal/simulation"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

func TestWhenReplaysRunOutVerdictsStandAndNoCauseIsGuessed(t *testing.T) {
	r, err := policies.New(policies.WithFS(fstest.MapFS{"a.yaml": {Data: []byte(
		"version: 1\npipelines: {p: {extends: standard, timeout: {total: 40s}, ratelimit: {per_second: 1}}}")}}))
	testkit.Is(t, err)
	draft, err := r.Draft("p")
	testkit.Is(t, err)
	within := func(allowance int) *simulation.Report {
		report, err := simulation.RunWithin(draft, simulation.Traffic{Rate: 2, Latency: 20 * time.Millisecond}, allowance, func(string) {})
		testkit.Is(t, err)
		return report
	}
	short, full := within(2000), within(1e6)
	testkit.Equal(t, "verdict", short.Verdict(), full.Verdict())

	some, all := short.Culprits(), full.Culprits()
	if len(some) != 1 || len(all) != 1 || some[0].Setting != "ratelimit" || len(some[0].Incidents) >= len(all[0].Incidents) {
		t.Errorf("blamed %+v, and with replays to spare %+v", some, all)
	}
	var text strings.Builder
	testkit.Is(t, short.WriteText(&text))
	testkit.Is(t, short.WritePage(io.Discard))
	if !strings.Contains(text.String(), "(cause not found)") || !strings.Contains(text.String(), "Replays are limited") {
		t.Error(text.String())
	}
}
