package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

// A gate holds up requests of one method while it is shut.
type gate struct {
	method string
	opened atomic.Pointer[chan struct{}]
}

func (g *gate) shut() (open func()) {
	opened := make(chan struct{})
	g.opened.Store(&opened)
	return func() { close(opened) }
}

func (g *gate) before(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if opened := g.opened.Load(); opened != nil && r.Method == g.method && r.ParseForm() == nil {
			select {
			case <-*opened:
			case <-r.Context().Done():
				return
			}
		}
		h.ServeHTTP(w, r)
	})
}

// wantNotLive does not wait: this is what the very next frame would show.
func (b *tab) wantNotLive(when string) {
	b.t.Helper()
	looks := run(b, chromedp.Evaluate[string](`document.body.dataset.connection + ": " + document.getElementById("connection").textContent.slice(0, 8)`))
	testkit.Equal(b.t, when, looks, "stale: Not live")
}

func TestOldFiguresAreNeverShownAsLive(t *testing.T) {
	t.Parallel()
	registry, service := newRegistry(t), &gate{method: http.MethodGet}
	crm := register(t, registry, guarded("crm", time.Hour))
	url := serve(t, service.before(dashboard.New(registry)))
	b := newTab(t)
	b.expectInConsole("Failed to load resource")
	b.open(url)
	ours := target.ActivateTargetParams{TargetID: chromedp.FromContext(b.ctx).Target.TargetID}

	// The tab is hidden behind another, and comes back to a service that hangs.
	call(b, target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	b.waitFor("document.hidden")
	b.waitFor(`document.body.dataset.connection === "stale"`)
	testkit.Equal(t, "the hidden tab's title", run(b, chromedp.Title()), "Seawall")
	answer := service.shut()
	call(b, target.ActivateTarget, ours)
	b.waitFor("!document.hidden")
	b.wantNotLive("on coming back")
	b.waitForText("#lost", "slow to answer", "This is how things stood at")
	b.look("stale", chromedp.CaptureScreenshot())
	answer()
	b.waitForText("#connection", "Live")

	// The computer sleeps for an hour, which only the wall clock notices.
	answer = service.shut()
	run(b, chromedp.Evaluate[chromedp.Void]("{ const now = Date.now; Date.now = () => now() + 3600e3 }"))
	b.waitForText("#connection", "Not live, 1 h 0 min old")
	answer()
	b.waitForText("#connection", "Live")

	call(b, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: page.SetWebLifecycleStateStateFrozen})
	b.waitFor(`document.title === "Not live · Seawall"`)
	b.wantNotLive("while frozen")
	testkit.Repeat(t.Context(), crm, 3, testkit.Fail)
	call(b, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: page.SetWebLifecycleStateStateActive})
	b.waitFor(`document.title === "1 down · Seawall"`)
}

func TestAnExpiredLoginIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	crm := register(t, registry, guarded("crm", time.Hour))
	service, err := url.Parse(serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly)))
	testkit.Is(t, err)
	loginPage := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Who are you?</h1>") }
	elsewhere, forward := serve(t, http.HandlerFunc(loginPage)), httputil.NewSingleHostReverseProxy(service)
	var answer atomic.Pointer[http.HandlerFunc]
	answerWith := func(f http.HandlerFunc) { answer.Store(&f) }
	answerWith(forward.ServeHTTP)
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*answer.Load())(w, r) }))
	b := newTab(t)
	b.expectInConsole("Failed to load resource")
	b.open(proxy)
	b.click(".name button")

	for _, expired := range []http.HandlerFunc{
		loginPage,
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusUnauthorized) },
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) },
		http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP,
	} {
		answerWith(forward.ServeHTTP)
		b.waitForText("#connection", "Live")
		b.click("[data-action=force_open]")
		answerWith(expired)
		b.click("#confirm-yes")
		b.waitForText("#confirm-error", "Nothing was changed", "sign in again")
		b.waitForText("#lost", "Signed out", "login seems to have expired")
		b.click("#confirm-no")
	}
	testkit.Equal(t, "state", breakerOf(crm).State(), breaker.Closed)
	b.lookEveryWay("signed-out", chromedp.CaptureScreenshot())
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS("#sign-in"))); err != nil {
		t.Fatal(err)
	}
	b.waitForText("h1", "Who are you?")
}
