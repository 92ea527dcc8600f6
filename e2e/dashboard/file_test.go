package dashboard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/chaos"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/policies"
)

const policyFile = `version: 1
policies:
  hooks:
    bulkhead: {max_concurrent: 4}
    breaker: {consecutive_failures: 1, open_for: 1h}
pipelines:
  crm:
    breaker: {failure_rate: 0.5, open_for: 1h}
  drill:
    chaos: {error_rate: 1}
  maps:
    ratelimit: {per_second: 0.0001, burst: 1}
  trial:
    shadow_breaker: {consecutive_failures: 1, open_for: 1h}
`

func TestEachRowSaysWhatIsBehindItsTrouble(t *testing.T) {
	t.Parallel()
	t.Cleanup(chaos.Allow())
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "policies.yaml")
	testkit.Is(t, os.WriteFile(path, []byte(policyFile), 0o600))
	registry, err := policies.Load(path)
	testkit.Is(t, err)
	url := serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
	b := newTab(t)
	b.open(url)

	for _, p := range registry.Pipelines() {
		testkit.Repeat(ctx, p, 5, testkit.Succeed)
		testkit.Repeat(ctx, p, 15, testkit.Fail)
	}
	b.waitForText(rowOf("maps"), "Is refusing 95% of recent calls", "Refusal: rate limited")
	b.waitForText(rowOf("drill"), "Error: chaos", "Chaos is switched on")
	b.waitForText(rowOf("trial"), "Shadow only", "The shadow breaker would be open")
	b.waitForText(rowOf("crm"), "Opened: 75% of 20 calls failed (the limit was 50%)")

	testkit.Is(t, os.WriteFile(path, []byte(strings.Replace(policyFile, "0.5", "0.9", 1)), 0o600))
	testkit.Is(t, registry.Reload())
	b.waitForText(rowOf("crm"), "limit 90%", "Opened: 75% of 20 calls failed (the limit was 50%)")
	b.waitForText("footer", "Policies were reloaded at")

	hooks, err := registry.Group("hooks", keyed.Config{MaxKeys: 2})
	testkit.Is(t, err)
	nameless, err := hooks.Pipeline("")
	testkit.Is(t, err)
	testkit.Repeat(ctx, nameless, 1, testkit.Fail)
	b.waitForText(rowOf("hooks"), "(empty)", "by key")
	b.click(rowOf("hooks") + " .name button")
	b.waitForText(".keys li", "(empty) has been open")
	b.click(".keys [data-action=reset]")
	b.waitForText("dialog", "Reset hooks [(empty)]?")
	b.click("#confirm-yes")
	b.waitForText(rowOf("hooks"), "none in trouble")

	for _, key := range []string{"a", "b", "c"} {
		_, err := hooks.Pipeline(key)
		testkit.Is(t, err)
	}
	crm, err := registry.Pipeline("crm")
	testkit.Is(t, err)
	breakerOf(crm).ForceOpen()
	reload := func(old, with string) error {
		testkit.Is(t, os.WriteFile(path, []byte(strings.Replace(policyFile, old, with, 1)), 0o600))
		return registry.Reload()
	}
	testkit.Is(t, reload("breaker: {failure_rate: 0.5, open_for: 1h}", "timeout: {total: 1s}"))
	testkit.Equal(t, "refused", reload("per_second", "per_secnd") != nil, true)
	b.waitForText("#verdict", "hooks is full", "crm is no longer forced open", "A change to the policies was refused", "per_secnd")
	b.waitForText(rowOf("hooks"), "Full: 2 keys dropped")
	b.lookEveryWay("notices", chromedp.FullScreenshot(100))
}
