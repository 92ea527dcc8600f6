package policies_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

func TestCodeChangesAPresetAsAFileDoes(t *testing.T) {
	standard := policies.Extend("standard")
	for file, d := range map[string]policies.Definition{
		"extends: standard": standard,
		"extends: write":    policies.Extend("write"),
		"extends: standard, retry: {max_attempts: 2}":           standard.Retry(retry.Config{MaxAttempts: 2}),
		"extends: standard, retry: {no_budget: true}":           standard.Retry(retry.Config{NoBudget: true}),
		"extends: standard, breaker: {window_time: 9s}":         standard.Breaker(breaker.Config{WindowTime: 9 * time.Second}),
		"extends: standard, timeout: {attempt: 1s, total: 4s}":  standard.AttemptTimeout(time.Second).TotalTimeout(4 * time.Second),
		"extends: standard, retry: off, timeout: {total: off}":  standard.Unset("retry", "timeout.total"),
		"extends: background, bulkhead: {max_concurrent: 2000}": policies.Extend("background").Bulkhead(bulkhead.Config{MaxConcurrent: 2000}),
	} {
		testkit.Equal(t, file, testkit.Build(t, d.Builder("p")).String(), describeAll(load(t, only(file))))
	}
}

func TestChangingOneSettingKeepsThePresetsBudget(t *testing.T) {
	want := find[*retry.Retry](t, testkit.Build(t, policies.Standard("p"))).Config()
	got := find[*retry.Retry](t, testkit.Build(t, policies.Extend("standard").Retry(retry.Config{MaxAttempts: 2}).Builder("p"))).Config()
	testkit.Equal(t, "attempts", got.MaxAttempts, 2)
	testkit.Equal(t, "budget", got.Budget, want.Budget)
}

func TestDefinitionsMadeFromOneBaseStayApart(t *testing.T) {
	base := policies.Extend("standard").AttemptTimeout(time.Second).TotalTimeout(time.Minute).Retry(retry.Config{Delay: time.Second})
	two, five := base.Retry(retry.Config{MaxAttempts: 2}), base.Retry(retry.Config{MaxAttempts: 5})
	contains(t, testkit.Build(t, two.Builder("p")).String(), "max_attempts=2 delay=1s")
	contains(t, testkit.Build(t, five.Builder("p")).String(), "max_attempts=5 delay=1s")
}

func TestBuildReportsTheMistakesOfADefinition(t *testing.T) {
	for want, d := range map[string]policies.Definition{
		`no preset is named standrd: did you mean "standard"?`:     policies.Extend("standrd"),
		"use one of background, interactive, llm, standard, write": policies.Extend("company"),
		"needs a preset: use one of background, interactive":       policies.Extend("").AttemptTimeout(time.Second),
		`did you mean "timeout.total"?`:                            policies.Extend("write").Unset("timeout.totl"),
		"retry: MaxAttempts is -1: must not be negative":           policies.Extend("standard").Retry(retry.Config{MaxAttempts: -1}),
	} {
		_, err := d.Builder("p").Build()
		contains(t, fmt.Sprint(err), want)
	}
}

func TestARegistryRefusesToExtendNothing(t *testing.T) {
	_, err := policies.New(policies.WithValues(policies.Values{Pipelines: map[string]policies.Definition{"p": policies.Extend("")}}))
	problems(t, err, "…pipelines.p.extends: Extend needs a preset")
}

func TestTheLaterOfSettingAndUnsettingWins(t *testing.T) {
	base := policies.Extend("standard").Retry(retry.Config{MaxAttempts: 2}).TotalTimeout(time.Minute)
	for file, d := range map[string]policies.Definition{
		"extends: standard, retry: off, timeout: {total: 1m}":                base.Unset("retry"),
		"extends: standard, retry: {max_attempts: 2}, timeout: {total: off}": base.Unset("timeout.total"),
		"extends: standard, retry: {max_attempts: 2}, timeout: {total: 5s}":  base.Unset("timeout.total").TotalTimeout(5 * time.Second),
		"extends: standard, timeout: {total: 1m}":                            base.Unset("retry.max_attempts"),
	} {
		testkit.Equal(t, file, testkit.Build(t, d.Builder("p")).String(), describeAll(load(t, only(file))))
	}
}
