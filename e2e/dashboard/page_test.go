package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

var quietly = dashboard.WithLogger(slog.New(slog.DiscardHandler))

func guarded(name string, openFor time.Duration) *pipeline.Builder {
	return pipeline.New(name).Use(breaker.New(breaker.Config{ConsecutiveFailures: 3, OpenFor: openFor}))
}

func TestAnOutageARecoveryAndAnOverride(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	register(t, registry, guarded("billing", time.Hour))
	crm := register(t, registry, guarded("crm", time.Hour))
	url := serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
	b := newTab(t)
	b.open(url)
	b.waitForText("#verdict", "All 2 pipelines are healthy")
	b.waitForText(".row", "billing", "Closed")

	testkit.Repeat(t.Context(), crm, 3+4112, testkit.Fail)
	b.waitForText("#verdict", "crm has been open for", "4,112 calls refused; next probe in")
	b.waitForText(".row", "crm", "Open", "3 calls failed in a row", "Error: unnamed")
	b.waitFor(`document.title === "1 down · Seawall"`)
	b.waitForText("#announcement", "1 down")

	// The wait is an hour so that no machine is too slow to see it. Start a short one.
	testkit.Is(t, crm.Update(guarded("crm", time.Millisecond)))
	breakerOf(crm).Reset()
	testkit.Repeat(t.Context(), crm, 3, testkit.Fail)
	b.waitForText(".row", "crm", "Half-open")
	testkit.Repeat(t.Context(), crm, 2, testkit.Succeed)
	b.waitForText("#verdict", "All 2 pipelines are healthy")
	b.click(rowOf("crm") + " .name button")
	b.waitForText(".changes li", "Closed", "the probes succeeded")
	b.waitForText(".policies", "consecutive_failures 3", "rejected 4,112")

	b.click("[data-action=force_open]")
	b.waitForText("dialog", "Force crm open?", "Every call will be refused")
	b.click("#confirm-no")
	b.waitForCount("dialog[open]", 0)
	testkit.Equal(t, "state after cancelling", breakerOf(crm).State(), breaker.Closed)

	b.click("[data-action=force_open]")
	b.click("#confirm-yes")
	b.waitForText("#verdict", "crm was forced open by dana", "Overridden until reset: crm")
	b.waitForText(".row", "crm", "Forced open")
	testkit.Is(t, crm.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)

	b.click("[data-action=reset]")
	b.click("#confirm-yes")
	b.waitForText("#verdict", "All 2 pipelines are healthy")
	testkit.Is(t, crm.Do(t.Context(), testkit.Succeed))
}

func TestThePageWorksHoweverItIsMounted(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	crm := register(t, registry, guarded("crm", time.Hour))
	h := dashboard.New(registry, dashboard.WithOverrides(asDana), quietly)
	mux := http.NewServeMux()
	mux.Handle("/exact", h)
	mux.Handle("/a/tree/", h)
	mux.Handle("/stripped/", http.StripPrefix("/stripped", h))
	mux.Handle("/slash/", http.StripPrefix("/slash/", h))
	mux.Handle("/bare", http.StripPrefix("/bare", h))
	url := serve(t, mux)
	b := newTab(t)
	for _, path := range []string{"/exact", "/a/tree", "/stripped/", "/slash/?from=alert#top", "/bare"} {
		breakerOf(crm).Reset()
		b.open(url + path)
		b.click(".name button")
		b.click("[data-action=force_open]")
		b.click("#confirm-yes")
		b.waitForText(".row", "Forced open")
	}
}

func TestAReadOnlyPageHasNoButtons(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	register(t, registry, guarded("crm", time.Hour))
	url := serve(t, dashboard.New(registry))
	b := newTab(t)
	b.open(url)
	b.click(".name button")
	b.waitForText(".circuit", "Closed since")
	b.waitForCount("[data-action]", 0)
	b.waitForText("footer", "Read-only")
}

func TestARefusedOverrideSaysWhy(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	crm := register(t, registry, guarded("crm", time.Hour))
	url := serve(t, dashboard.New(registry, quietly, dashboard.WithOverrides(func(*http.Request) (string, bool) { return "", false })))
	b := newTab(t)
	b.expectInConsole("status of 403")
	b.open(url)
	b.click(".name button")
	b.click("[data-action=force_open]")
	b.click("#confirm-yes")
	b.waitForText("#confirm-error", "not authorised")
	testkit.Equal(t, "state", breakerOf(crm).State(), breaker.Closed)
}

func TestAnotherSiteCannotOverride(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	crm := register(t, registry, guarded("crm", time.Hour))
	url := serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
	other := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action=%q><input name="pipeline" value="crm">
			<input name="action" value="force_open"><button>Go</button></form>`, url)
	}))
	b := newTab(t)
	b.expectInConsole("status of 403")
	run(b, chromedp.Navigate(other))
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS("button"))); err != nil {
		t.Fatal(err)
	}
	b.waitForText("body", "cross-origin request")
	testkit.Equal(t, "state", breakerOf(crm).State(), breaker.Closed)
}

func TestTheKeyboardIsEnough(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	register(t, registry, guarded("billing", time.Hour))
	crm := register(t, registry, guarded("crm", time.Hour))
	url := serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
	b := newTab(t)
	b.open(url)
	focusIsOn := func(selector string) { b.waitFor("document.activeElement.matches(" + literal(selector) + ")") }

	b.press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	b.waitForText(rowOf("crm")+" .detail", "Force open")
	testkit.Repeat(t.Context(), crm, 3, testkit.Fail)
	b.waitForText(".row", "crm", "Open")
	focusIsOn(rowOf("crm") + " .name button") // though its row has moved

	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.waitForText("dialog", "Force crm closed?")
	focusIsOn("#confirm-no")
	b.press(kb.Tab + kb.Enter)
	b.waitForText(".row", "Forced closed")
	focusIsOn("[data-action=force_closed]")

	// One event, as a real key sends, so that the page can keep it from being typed.
	call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	b.press("BIL")
	b.waitForCount(".row", 1)
	b.waitForText(".row", "billing")
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="alert(1)"></script><b>&amp;`
	registry := newRegistry(t)
	group, err := keyed.New(func(string) *pipeline.Builder { return guarded(markup, time.Hour) }, keyed.Config{})
	testkit.Is(t, errors.Join(err, registry.RegisterGroup(group)))
	url := serve(t, dashboard.New(registry, dashboard.WithTitle(markup), dashboard.WithErrorText(), quietly,
		dashboard.WithOverrides(func(*http.Request) (string, bool) { return markup, true })))
	p, err := group.Pipeline("key" + markup)
	testkit.Is(t, err)
	testkit.Repeat(t.Context(), p, 3, func(context.Context) error { return errors.New("error" + markup) })

	b := newTab(t)
	b.open(url)
	b.waitForText("h1", markup)
	b.waitForText("#verdict", markup+" has trouble with 1 of 1 key: key"+markup)
	b.click(".name button")
	b.waitForText(".keys", "error"+markup)
	b.click("[data-action=force_open]")
	b.waitForText("dialog", markup+" [key"+markup+"]")
	b.click("#confirm-yes")
	b.waitForText(".keys", "forced open by "+markup)
	b.waitForCount("b, img[src=x]", 0)
}

func TestTheFleetIsShownAndCanBeOverridden(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	crm := register(t, registry, guarded("crm", time.Hour))
	join(t, crm, breaker.PeerView{Linked: true, Closed: 10, Open: 2, Votes: 2, Quorum: 7})
	join(t, register(t, registry, guarded("mail", time.Hour)), breaker.PeerView{})
	url := serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
	b := newTab(t)
	b.open(url)
	b.waitForText(rowOf("crm"), "Fleet: 2 open, 10 closed")
	b.waitForText(rowOf("mail"), "Fleet: link down")
	b.waitForText("#verdict", "The link to the fleet is down")

	b.click(rowOf("crm") + " .name button")
	b.click("[data-action=force_open]")
	b.click("input[value=fleet]")
	b.click("#confirm-yes")
	b.waitForText("#verdict", "crm was forced open for the fleet by dana")
	b.click("[data-action=reset]")
	b.waitForCount("input[value=fleet]:checked", 1)
}

// quota is a user's own policy.
type quota struct{}

func (quota) Kind() pipeline.Kind {
	return pipeline.Kind{Name: "quota", Place: pipeline.PlaceRateLimit}
}
func (quota) Settings() []slog.Attr                { return []slog.Attr{slog.String("plan", "gold")} }
func (quota) Levels() []pipeline.Level             { return []pipeline.Level{{Name: "left", Value: 1200}} }
func (quota) Exit(*pipeline.Call, pipeline.Ticket) {}

func (quota) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	c.Report("charged", slog.Float64("price", 1.0/3))
	return 0, nil
}

func TestAUsersOwnPolicyAppears(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	url := serve(t, dashboard.New(registry))
	b := newTab(t)
	b.open(url)
	b.waitForText("#verdict", "No pipelines are registered")
	testkit.Repeat(t.Context(), register(t, registry, pipeline.New("maps").Use(quota{})), 2, testkit.Succeed)
	b.click(".name button")
	b.waitForText(".policies", "quota", "plan gold", "left 1,200", "charged 2", "price 0.33")
}

func TestALostConnectionIsPlainAndMendsItself(t *testing.T) {
	t.Parallel()
	registry := newRegistry(t)
	register(t, registry, guarded("crm", time.Hour))
	h := dashboard.New(registry)
	var answer atomic.Pointer[http.HandlerFunc]
	answerWith := func(f http.HandlerFunc) { answer.Store(&f) }
	answerWith(h.ServeHTTP)
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*answer.Load())(w, r) }))
	b := newTab(t)
	b.expectInConsole("Failed to load resource")
	b.open(url)

	answerWith(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	b.waitForText("#lost", "Connection lost", "does not answer", "This is how things stood at")
	b.waitForText("#connection", "Not live")
	b.waitForText(".row", "crm")

	answerWith(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Sign in</h1>") })
	b.waitForText("#lost", "sign in again")

	answerWith(h.ServeHTTP)
	b.waitForCount("#lost[hidden]", 1)
	b.waitForText("#connection", "Live")
}
