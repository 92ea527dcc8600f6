package policies_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

func TestADraftPutsSettingsBackAndLeavesTheRegistryAlone(t *testing.T) {
	r, err := policies.New(policies.WithFS(fstest.MapFS{"a.yaml": {Data: []byte(`version: 1
pipelines:
  p:
    extends: standard
    locked: [retry]
    timeout: {attempt: 10s, total: off}
    retry: {max_attempts: 5}
    breaker: off
    ratelimit: {per_second: 50}
    failover: {targets: ["https://me:secret@eu.example", "https://us.example"]}
`)}}))
	testkit.Is(t, err)
	draft, err := r.Draft("p")
	testkit.Is(t, err)

	var got []string
	for _, d := range draft.Differences() {
		got = append(got, fmt.Sprint(d.Section, " ", d.Key, " ", d.Value, " ", d.Origin))
	}
	if want := []string{
		"timeout total off a.yaml:6", "breaker  off a.yaml:8", "retry max_attempts 5 a.yaml:7",
		"ratelimit  {per_second: 50} a.yaml:9", "failover  on a.yaml:10",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	attempts := func(d policies.Draft) int {
		p, err := d.Builder().Build()
		testkit.Is(t, err)
		found, _ := pipeline.Find[*retry.Retry](p)
		return found.Config().MaxAttempts
	}
	plain := draft.Without(draft.Differences()...)
	if attempts(plain) != 3 || plain.Differences() != nil || attempts(draft) != 5 {
		t.Errorf("%d attempts and %v when put back, and %d in the draft", attempts(plain), plain.Differences(), attempts(draft))
	}
	if _, err := r.Draft("q"); !errors.Is(err, policies.ErrUnknown) {
		t.Errorf("an unknown name: %v", err)
	}
}

func TestWhatASettingClearsIsPartOfItsDifference(t *testing.T) {
	for section, want := range map[string][]string{
		"{no_budget: true}":              {"no_budget"},
		"{budget: {burst: 5, ratio: 1}}": {"budget.burst", "budget.ratio"},
		"{budget: {ratio: 0.4}}":         {"adaptive"}, // standard's own ratio, so only what it clears differs
	} {
		r, err := policies.New(policies.WithFS(fstest.MapFS{"a.yaml": {Data: []byte("version: 1\npipelines: {p: {extends: standard, retry: " + section + "}}")}}))
		testkit.Is(t, err)
		draft, err := r.Draft("p")
		testkit.Is(t, err)
		var got []string
		for _, d := range draft.Differences() {
			got = append(got, d.Key)
		}
		if left := draft.Without(draft.Differences()...).Differences(); !slices.Equal(got, want) || left != nil {
			t.Errorf("%s: got %q, want %q; %v left when put back", section, got, want, left)
		}
	}
}
