package dashboard_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

var screenshots = flag.String("screenshots", "", "a folder to save pictures of the page in; dashboard.png is the README's")

// look checks that nothing sticks out of the page or of its cell, and takes a picture.
func (b *tab) look(name string, picture chromedp.Action[[]byte]) {
	b.t.Helper()
	sticksOut := run(b, chromedp.Evaluate[[]string](`[...document.querySelectorAll("html, .glance, .cell, .panel, .notice, .message, dialog")]
		.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.tagName + " " + e.innerText.slice(0, 40))`))
	if len(sticksOut) > 0 {
		b.t.Errorf("%s: too wide: %q", name, sticksOut)
	}
	if *screenshots != "" {
		run(b, chromedp.Evaluate[chromedp.Void]("scrollTo(0, 0)"))
		testkit.Is(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), run(b, picture), 0o644))
	}
}

// lookEveryWay looks on a phone and on a desktop, in dark and in light.
func (b *tab) lookEveryWay(name string, picture chromedp.Action[[]byte]) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			b.emulate(width, 800, scheme)
			b.look(fmt.Sprintf("%s-%d-%s", name, width, scheme), picture)
		}
	}
}

func TestThePageFitsEveryScreen(t *testing.T) {
	t.Parallel()
	calm, outage := incident(t)
	var state atomic.Pointer[[]byte]
	state.Store(&calm)
	url := serve(t, replay(t, func() []byte { return *state.Load() }))
	b := newTab(t)
	whole, window := chromedp.FullScreenshot(100), chromedp.CaptureScreenshot()

	b.emulate(1280, 600, "light", chromedp.EmulateScale(2))
	b.open(url)
	b.waitForText("#verdict", "All 7 pipelines are healthy")
	b.look("calm", whole)

	state.Store(&outage)
	b.waitForText("#verdict", "crm has been open for 3 min", "webhooks has trouble with 1 of 4 keys", "search ")
	b.look("dashboard", whole)
	b.emulate(390, 844, "light")
	b.look("phone", whole)

	b.click(rowOf("crm") + " .name button")
	b.click(rowOf("webhooks") + " .name button")
	b.waitForCount(".detail", 2)
	for _, width := range []int64{320, 390, 820, 1160, 1440} {
		for _, scheme := range []string{"light", "dark"} {
			b.emulate(width, 900, scheme)
			b.look(fmt.Sprintf("detail-%d-%s", width, scheme), whole)
		}
	}

	b.emulate(1280, 800, "light")
	b.click(rowOf("crm") + " [data-action=force_closed]")
	b.waitForText("dialog", "Force crm closed?")
	b.look("confirm", window)
	b.click("#confirm-no")

	b.expectInConsole("status of 503")
	state.Store(new([]byte))
	b.waitForText("#lost", "Connection lost", "HTTP 503")
	b.look("lost", window)
}

func TestAHoldAndTheOutageAfterItAreShown(t *testing.T) {
	t.Parallel()
	holding, outage := hang(t)
	var state atomic.Pointer[[]byte]
	state.Store(&holding)
	url := serve(t, replay(t, func() []byte { return *state.Load() }))
	b := newTab(t)
	b.open(url)
	b.waitForText("#verdict", "orders usually answers in 31 ms; nothing has come back for 0.", "; holding ")
	b.click(".name button")
	b.waitForText(".row", "Holding", "An answer takes 31 ms, and is overdue after 100 ms", "overdue, and no success")
	b.lookEveryWay("holding", chromedp.FullScreenshot(100))
	state.Store(&outage)
	b.waitForText(".glance", "Opened: nothing was coming back (")
}

func TestAThousandPipelinesStayUsable(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	h := dashboard.New(registry)
	for i := range 1000 {
		p := register(t, registry, policies.Standard(fmt.Sprintf("service-%04d", i)).
			Replace(breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour})))
		testkit.Repeat(t.Context(), p, 1+i%7, testkit.Succeed)
		if i%170 == 149 {
			breakerOf(p).ForceOpen()
		}
	}
	url := serve(t, h)
	b := newTab(t)
	b.emulate(1280, 900, "dark")
	b.open(url)

	b.waitForText(".row", "service-0149", "Forced open")
	b.waitForText("#tally", "6 down", "994 healthy")
	b.waitForText("#rest", "Showing 50 of 1,000")
	b.look("thousand", chromedp.CaptureScreenshot())
	b.click("#rest button")
	b.waitForCount(".row", 100)

	b.click("#filter")
	b.press("0998")
	b.waitForCount(".row", 1)
	b.waitForText(".row", "service-0998")
	b.press("x")
	b.waitForText("#rest", "No name matches")
}
