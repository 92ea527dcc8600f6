package dashboard_test

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

func TestATargetThatIsSetAsideIsNamed(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	p := register(t, r, policies.Standard("orders").Use(failover.New(failover.Config{
		Targets: []string{"https://app:secret@eu.example", "https://us.example", "https://asia.example"},
	})))
	url := serve(t, dashboard.New(r, quietly))
	b := newTab(t)
	b.open(url)

	testkit.Repeat(t.Context(), p, 10, func(ctx context.Context) error {
		return map[bool]error{true: testkit.ErrDown}[strings.Contains(failover.Target(ctx), "eu.")]
	})
	b.waitForText(rowOf("orders"), "Has set aside https://eu.example (failing)")
	b.click(rowOf("orders") + " .name button")
	b.waitForText(".panel.targets", "https://eu.example", "Set aside", "failing", "https://us.example", "In use")
	b.waitForText(".panel.policies", "Not idempotent", "in_use 2", "set_aside 1")
	b.waitFor(`!document.documentElement.outerHTML.includes("secret")`)
	b.lookEveryWay("targets", chromedp.FullScreenshot(100))
}
