package dashboard_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// withOverrides lets anyone but mallory override anything but payments.
func withOverrides(r *policies.Registry) (http.Handler, *strings.Builder) {
	log := new(strings.Builder)
	return dashboard.New(r, dashboard.WithLogger(slog.New(slog.NewTextHandler(log, nil))),
		dashboard.WithOverrides(func(r *http.Request) (string, bool) {
			user := r.Header.Get("User")
			return user, user != "mallory" && r.PostForm.Get("pipeline") != "payments"
		})), log
}

// post is from dana, unless the pairs of header and value say otherwise.
func post(h http.Handler, form string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("User", "dana")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestItIsReadOnlyByDefault(t *testing.T) {
	r, b := newRegistry(t), touchy()
	register(t, r, "crm", b)
	for _, h := range []http.Handler{dashboard.New(r), dashboard.New(r, dashboard.WithOverrides(nil))} {
		w := post(h, "pipeline=crm&action=force_open")
		testkit.Equal(t, "status", w.Code, http.StatusMethodNotAllowed)
		testkit.Equal(t, "Allow", w.Header().Get("Allow"), "GET, HEAD")
		testkit.Equal(t, "state", b.State(), breaker.Closed)
	}
}

func TestAnOverrideIsLoggedAndShownUntilLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := newRegistry(t), touchy()
		crm := register(t, r, "crm", b)
		h, log := withOverrides(r)
		testkit.Equal(t, "status", post(h, "pipeline=crm&action=force_open", "Sec-Fetch-Site", "same-origin").Code, http.StatusNoContent)
		contains(t, log, `level=WARN msg="seawall: override" operator=dana`, "pipeline=crm action=force_open")
		testkit.Is(t, crm.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		time.Sleep(125 * time.Minute)
		stateOf(h).first().has(t, "circuit.override.operator", "dana", "circuit.override.fleet", "false",
			"summary", "crm was forced open by dana 2 h 5 min ago; 1 call refused; no probes until it is reset")

		post(h, "pipeline=crm&action=force_closed", "User", "lee")
		stateOf(h).first().has(t, "status", "degraded", "summary", "crm was forced closed by lee 0 s ago")

		time.Sleep(time.Second)
		b.ForceClosed()
		stateOf(h).has(t, "summary", "crm was forced closed 0 s ago") // by the program, and not by lee

		post(h, "pipeline=crm&action=reset")
		stateOf(h).first().has(t, "status", "healthy", "circuit.override", "")
	})
}

func TestABadOverrideChangesNothingAndSaysWhy(t *testing.T) {
	const good = "pipeline=crm&action=force_open"
	for name, c := range map[string]struct {
		form    string
		headers []string
		status  int
		why     string
	}{
		"another site":      {good, []string{"Sec-Fetch-Site", "cross-site"}, 403, "cross-origin"},
		"a sibling site":    {good, []string{"Sec-Fetch-Site", "same-site"}, 403, "cross-origin"},
		"an old browser":    {good, []string{"Origin", "https://other.example"}, 403, "cross-origin"},
		"a user":            {good, []string{"User", "mallory"}, 403, "not authorised"},
		"a guarded name":    {"pipeline=payments&action=reset", nil, 403, "not authorised"},
		"an unknown action": {"pipeline=crm&action=open", nil, 400, `action is "open"`},
		"an unknown scope":  {good + "&scope=all", nil, 400, `scope is "all"`},
		"a broken form":     {good + "&x=%zz", nil, 400, "cannot read the form"},
		"a huge form":       {good + "&x=" + strings.Repeat("x", 1<<20), nil, 400, "too large"},
		"an unknown name":   {"pipeline=cmr%0Alevel=INFO&action=reset", nil, 404, `no pipeline "cmr\nlevel=INFO"`},
		"an unknown key":    {"pipeline=hooks&key=acme&action=reset", nil, 404, `no key "acme" of group "hooks"`},
		"a key of no group": {good + "&key=", nil, 404, `no key "" of group "crm"`},
		"no breaker":        {"pipeline=cache&action=reset", nil, 409, "has no breaker"},
		"no fleet":          {good + "&scope=fleet", nil, 409, "not shared with a fleet"},
	} {
		t.Run(name, func(t *testing.T) {
			r, b := newRegistry(t), touchy()
			register(t, r, "crm", b)
			register(t, r, "cache")
			registerHooks(t, r, 10)
			h, log := withOverrides(r)
			w := post(h, c.form, c.headers...)
			testkit.Equal(t, "status", w.Code, c.status)
			contains(t, w.Body, c.why)
			contains(t, log, "seawall: override failed")
			testkit.Equal(t, "lines logged", strings.Count(log.String(), "\n"), 1)
			testkit.Equal(t, "changes", len(b.Snapshot().History), 0)
			stateOf(h).has(t, "pipelines.2.keys.total", "0")
		})
	}
}

func TestAGetNeverOverrides(t *testing.T) {
	r, b := newRegistry(t), touchy()
	register(t, r, "crm", b)
	h, _ := withOverrides(r)
	get(h, "/?pipeline=crm&action=force_open")
	testkit.Equal(t, "state", b.State(), breaker.Closed)
}

func TestOneKeyOfAGroupCanBeOverridden(t *testing.T) {
	r := newRegistry(t)
	host := registerHooks(t, r, 10)
	acme, globex := host("acme"), host("globex")
	h, _ := withOverrides(r)
	post(h, "pipeline=hooks&key=globex&action=force_open")
	testkit.Is(t, acme.Do(t.Context(), testkit.Succeed))
	testkit.Is(t, globex.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
	stateOf(h).first().has(t, "keys.worst.0.circuit.override.operator", "dana")
}

func TestAnOverrideCanApplyToTheFleet(t *testing.T) {
	r, b := newRegistry(t), touchy()
	register(t, r, "crm", b)
	fleet := join(b, breaker.PeerView{Linked: true})
	h, log := withOverrides(r)
	post(h, "pipeline=crm&action=force_open&scope=fleet")
	stateOf(h).first().has(t, "state", "open", "circuit.override.operator", "dana", "circuit.override.fleet", "true")
	contains(t, log, "scope=fleet")

	fleet.err = errors.New("redis://:hunter2@cache is down")
	w := post(h, "pipeline=crm&action=reset&scope=fleet")
	testkit.Equal(t, "status", w.Code, http.StatusBadGateway)
	testkit.Equal(t, "answer", w.Body.String(), "the fleet did not confirm the order, so it may or may not be in force\n")
	testkit.Equal(t, "state", b.State(), breaker.Open)

	fleet.view.LinkError, fleet.err = syscall.ECONNRESET, breaker.ErrOrderNotSent
	testkit.Equal(t, "answer", post(h, "pipeline=crm&action=reset&scope=fleet").Body.String(),
		"the order was not sent, and nothing has changed: the link to the fleet is down (connection reset)\n")
}

func TestAReplicaThatStartsUnderAFleetsOverrideShowsItsOwnTimeAndOperator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := newRegistry(t), touchy()
		register(t, r, "crm", b)
		view := breaker.PeerView{Linked: true, Override: breaker.OrderForceClosed, OverrideAt: time.Now().Add(-3 * time.Hour), OverrideBy: "lee"}
		join(b, view).membership.Obey(breaker.OrderForceClosed)
		stateOf(dashboard.New(r)).has(t, "summary", "crm was forced closed for the fleet by lee 3 h 0 min ago")
	})
}
