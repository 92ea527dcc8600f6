package dashboard_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

func (b *tab) waitForFocusInView(selector string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`(e => e.matches(%s) && e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().bottom <= innerHeight)(document.activeElement)`,
		literal(selector)))
}

func TestAnOverrideKeepsItsPlaceItsFocusAndItsOwnAnswer(t *testing.T) {
	t.Parallel()
	registry, service := newRegistry(t), &gate{method: http.MethodPost}
	for i := range 45 {
		register(t, registry, guarded(fmt.Sprintf("service-%02d", i), time.Hour))
	}
	url := serve(t, service.before(dashboard.New(registry, quietly, dashboard.WithOverrides(func(r *http.Request) (string, bool) {
		return "dana", r.PostForm.Get("action") != "force_closed"
	}))))
	b := newTab(t)
	b.expectInConsole("status of 403")
	b.open(url)
	far := rowOf("service-40")
	b.click(far + " .name button")

	b.click(far + " [data-action=force_open]")
	b.click("#confirm-yes")
	b.waitForText(".row", "service-40", "Forced open") // now the first
	b.waitForText("#messages", "service-40 was forced open.")
	b.waitForFocusInView(far + " [data-action=force_open]")

	b.click(far + " [data-action=force_closed]")
	b.press(kb.Tab + kb.Enter)
	b.waitForText("#confirm-error", `signed in as "dana", who is not authorised`)
	b.waitForFocusInView("#confirm-yes")

	// A refusal and a success each come after their dialog has given way to another.
	for _, late := range []struct{ next, message string }{{"reset", "a problem forcing service-40 closed. You are"}, {"force_open", "service-40 was reset."}} {
		answer := service.shut()
		b.click("#confirm-yes")
		b.waitForText("dialog", "does not take it back")
		b.press(kb.Escape)
		b.click(far + " [data-action=" + late.next + "]")
		answer()
		b.waitForText("#messages", late.message)
		b.waitForCount("dialog[open] #confirm-error:empty, dialog[open] #confirm-yes[aria-disabled=false]", 2)
	}
	b.waitForText("#verdict", "All 45 pipelines are healthy")
	b.click("#confirm-no")
	b.waitForFocusInView(far + " [data-action=force_open]")
	b.lookEveryWay("messages", chromedp.CaptureScreenshot())
}

func TestEveryKeyCanBeFoundAndOverridden(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	hooks, err := keyed.New(func(string) *pipeline.Builder { return guarded("hooks", time.Hour) }, keyed.Config{})
	testkit.Is(t, errors.Join(err, registry.RegisterGroup(hooks)))
	host := func(key string) *pipeline.Pipeline {
		p, err := hooks.Pipeline(key)
		testkit.Is(t, err)
		return p
	}
	for i := range 70 {
		testkit.Repeat(t.Context(), host(fmt.Sprintf("down-%02d.example", i)), 3, testkit.Fail)
		testkit.Repeat(t.Context(), host(fmt.Sprintf("well-%02d.example", i)), 3, testkit.Succeed)
	}
	url := serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
	b := newTab(t)
	b.open(url)

	b.click("#filter")
	b.press("WELL-69")
	b.waitForText(".key", "well-69.example is healthy", "3 succeeded")
	b.click(".key [data-action=force_open]")
	b.click("#confirm-yes")
	b.waitForText("#verdict", "Overridden until reset: hooks [well-69.example]")
	testkit.Equal(t, "state", breakerOf(host("well-69.example")).State(), breaker.Open)

	b.open(url)
	b.click("#verdict [data-find]")
	b.waitForCount(".key", 1)
	b.click(".key-name")
	b.waitForText(".key-detail", "For this replica, by dana", "an override")
	b.lookEveryWay("key", chromedp.FullScreenshot(100))

	// With no filter, a key that is reset is healthy, and stays under the hand that reset it.
	b.open(url)
	b.click(".name button")
	b.waitForText(".keys", "Not listed: 89 keys, 20 in trouble")
	const reset = `[data-key="well-69.example"][data-action=reset]`
	b.click(reset)
	b.click("#confirm-yes")
	b.waitForText(".keys", "well-69.example is healthy")
	b.waitForFocusInView(reset)
}
