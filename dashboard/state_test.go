package dashboard_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestItIsRightWhenMountedAfterTheOutageBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		crm := register(t, r, "crm", breaker.New(breaker.Config{OpenFor: 91 * time.Second}))
		testkit.Repeat(t.Context(), crm, 5, testkit.Succeed)
		testkit.Repeat(t.Context(), crm, 15+4000, testkit.Fail)
		time.Sleep(91 * time.Second)
		testkit.Repeat(t.Context(), crm, 1+112, testkit.Fail)
		time.Sleep(89*time.Second + time.Millisecond)

		s := stateOf(dashboard.New(r))
		s.has(t, "summary", "crm has been open for 3 min; 4,112 calls refused; next probe in 2 s")
		s.first().has(t, "state", "open", "status", "down",
			"calls", `{"total":4133,"success":5,"failure":16,"rejected":4112,"cancelled":0}`, "recent.total", "0",
			"circuit.cause", "probe_failed", "circuit.outage.cause", "failure_rate", "circuit.outage.refused", "4112",
			"circuit.outage.since", time.Now().Add(-180001*time.Millisecond).Format(time.RFC3339Nano),
			"circuit.window.failure_rate", "0.75", "circuit.opens_at.failure_rate", "0.5",
			"circuit.changes.1.to", "half_open", "circuit.changes.2.to", "open")
	})
}

func TestTheSummaryFollowsAnOutageToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		crm := register(t, r, "crm", breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: 10 * time.Second, RampUp: 10 * time.Second}))
		h := dashboard.New(r)
		stateOf(h).first().has(t, "state", "closed", "summary", "crm is healthy")
		testkit.Repeat(t.Context(), crm, 2, testkit.Fail)
		stateOf(h).has(t, "summary", "crm has been open for 0 s; 1 call refused; next probe in 10 s")

		time.Sleep(26 * time.Hour)
		stateOf(h).first().has(t, "state", "half_open", "summary", "crm has been open for 1 d 2 h; 1 call refused; the next call is a probe")
		probe := testkit.Start(t.Context(), crm)
		testkit.Repeat(t.Context(), crm, 50, testkit.Succeed)
		stateOf(h).has(t, "summary", "crm has been open for 1 d 2 h; 51 calls refused; probing now")
		testkit.Is(t, probe.End(nil))
		testkit.Repeat(t.Context(), crm, 50, testkit.Succeed)
		stateOf(h).first().has(t, "state", "closed", "status", "degraded", "summary", "crm is letting traffic back gradually")

		time.Sleep(10 * time.Second)
		stateOf(h).first().has(t, "status", "healthy", "circuit.outage", "", "recent.total", "101")
	})
}

func TestTroubleSortsFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, r := t.Context(), newRegistry(t)
		h := dashboard.New(r)
		stateOf(h).has(t, "summary", "No pipelines are registered", "pipelines", "[]")
		blip := register(t, r, "a")
		full := register(t, r, "b", bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}))
		flaky := register(t, r, "c", retry.New(retry.Config{Budget: retry.Budget{Burst: 2, PerSecond: 0.1}}))
		open := register(t, r, "d", touchy())
		stateOf(h).has(t, "summary", "All 4 pipelines are healthy")

		testkit.Repeat(ctx, blip, 2, testkit.Fail)
		running, waiting := testkit.Start(ctx, full), testkit.Start(ctx, full)
		testkit.Repeat(ctx, full, 3, testkit.Succeed)
		testkit.Repeat(ctx, flaky, 3, testkit.Fail)
		testkit.Repeat(ctx, flaky, 1, testkit.Succeed)
		testkit.Repeat(ctx, open, 1, testkit.Fail)
		stateOf(h).has(t, "pipelines.0.name", "d",
			"pipelines.1.summary", "b has a full bulkhead (1 in use, 1 queued) and is refusing 100% of recent calls",
			"pipelines.2.summary", "c has no retry budget left and is failing 75% of recent calls", "pipelines.2.recent.retries", "2",
			"pipelines.3.summary", "a is healthy", "pipelines.3.state", "")

		testkit.Is(t, running.End(nil))
		testkit.Is(t, waiting.End(nil))
		time.Sleep(time.Minute)
		stateOf(h).has(t, "pipelines.1.name", "a", "pipelines.2.status", "healthy", "pipelines.3.status", "healthy")
	})
}

func TestAnOutageSortsBeforeAnOverride(t *testing.T) {
	r, forced := newRegistry(t), touchy()
	register(t, r, "a", forced)
	forced.ForceOpen()
	testkit.Repeat(t.Context(), register(t, r, "b", touchy()), 1, testkit.Fail)
	stateOf(dashboard.New(r)).has(t, "pipelines.0.name", "b", "pipelines.1.status", "down")
}

func TestAHungDependencyWithNoBreakerIsNotHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		p, h := register(t, r, "crm"), dashboard.New(r)
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			testkit.Repeat(ctx, p, 1, testkit.Hang)
			cancel()
		}
		stateOf(h).first().has(t, "status", "degraded", "summary", "crm had 100% of recent callers give up")
	})
}

func TestErrorTextIsShownOnlyWhenAskedFor(t *testing.T) {
	r := newRegistry(t)
	secret := &url.Error{Op: "Get", URL: "https://crm.example/?token=hunter2", Err: testkit.ErrDown}
	crm := register(t, r, "crm", touchy(), &quota{figure: slog.Any("error", secret)})
	plain, verbose := dashboard.New(r), dashboard.New(r, dashboard.WithErrorText())
	testkit.Repeat(t.Context(), crm, 1, func(context.Context) error { return secret })

	s := stateOf(plain)
	s.first().has(t, "last_error.type", "*url.Error", "circuit.outage.error", `{"type":"*url.Error"}`)
	if strings.Contains(string(s), "hunter2") {
		t.Errorf("the token is in %s", s)
	}
	stateOf(verbose).first().has(t, "last_error.text", secret.Error(), "circuit.outage.error.text", secret.Error())
}

// quota is a user's own policy.
type quota struct {
	figure   slog.Attr
	decision func() string
}

func (*quota) Kind() pipeline.Kind {
	return pipeline.Kind{Name: "quota", Place: pipeline.PlaceRateLimit}
}
func (*quota) Settings() []slog.Attr                { return []slog.Attr{slog.String("plan", "gold")} }
func (*quota) Levels() []pipeline.Level             { return []pipeline.Level{{Name: "left", Value: 7}} }
func (*quota) Exit(*pipeline.Call, pipeline.Ticket) {}

func (q *quota) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	decision := "charged"
	if q.decision != nil {
		decision = q.decision()
	}
	c.Report(decision, q.figure)
	return 0, nil
}

func TestEveryPolicyShowsItsSettingsLevelsAndDecisions(t *testing.T) {
	r := newRegistry(t)
	p := register(t, r, "maps", timeout.Total(time.Hour), timeout.Attempt(time.Minute), &quota{figure: slog.Int("price", 3)},
		breaker.NewShadow(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour}))
	h := dashboard.New(r)
	for range 2 {
		_, err := pipeline.GetOr(t.Context(), p, func(context.Context) (int, error) { return 0, testkit.ErrDown },
			func(context.Context, error) (int, error) { return 1, nil })
		testkit.Is(t, err)
	}
	stateOf(h).first().has(t, "state", "",
		"policies.0", `{"name":"timeout","settings":[{"name":"total","value":"1h0m0s"},{"name":"attempt","value":"1m0s"}]}`,
		"policies.1.levels.1", `{"name":"state","state":"open","value":1}`, "policies.1.decisions.1", `{"name":"would_reject","count":1}`,
		"policies.2", `{"name":"quota","settings":[{"name":"plan","value":"gold"}],"levels":[{"name":"left","value":7}],`+
			`"decisions":[{"name":"charged","count":2,"figures":[{"name":"price","value":"3"}]}]}`,
		"policies.3.name", "fallback", "policies.3.decisions.0.count", "2")
}

func TestSettingsAreThoseInForce(t *testing.T) {
	r, shared := newRegistry(t), bulkhead.New(bulkhead.Config{MaxConcurrent: 5})
	register(t, r, "a", shared)
	other := register(t, r, "b", shared)
	h := dashboard.New(r)
	stateOf(h).first().has(t, "policies.0.settings.0.value", "5")
	testkit.Is(t, other.Update(pipeline.New("b").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: 9}))))
	stateOf(h).first().has(t, "policies.0.settings.0.value", "9")
}

func TestAGroupShowsItsTroubledKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		host := registerHooks(t, r, 100)
		testkit.Repeat(t.Context(), host("well"), 5, testkit.Succeed)
		testkit.Repeat(t.Context(), host("acme"), 3, testkit.Fail)
		h := dashboard.New(r)
		stateOf(h).first().has(t, "status", "down", "calls.total", "8", "keys.worst.0.state", "open", "keys.worst.1", "",
			"summary", "hooks has trouble with 1 of 2 keys: acme has been open for 0 s; 2 calls refused; next probe in 1 min",
			"policies.0.settings.0.name", "consecutive_failures")

		for i := range 60 {
			testkit.Repeat(t.Context(), host(fmt.Sprint("down", i)), 1, testkit.Fail)
		}
		stateOf(h).first().has(t, "keys.troubled", "61", "keys.worst.49.status", "down", "keys.worst.50", "")
	})
}

func TestAGroupsCountsOutlastItsKeys(t *testing.T) {
	r := newRegistry(t)
	h := dashboard.New(r)
	host := registerHooks(t, r, 2)
	for i := range 1000 {
		testkit.Repeat(t.Context(), host(fmt.Sprint(i)), 1, testkit.Succeed)
	}
	stateOf(h).first().has(t, "status", "healthy", "keys.total", "2", "calls.success", "1000", "recent.success", "1000")
}

func TestTheFleetIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := newRegistry(t), touchy()
		register(t, r, "crm", b)
		h := dashboard.New(r)
		fleet := join(b, breaker.PeerView{Linked: true, Closed: 1, Open: 8, HalfOpen: 2, Votes: 6, Quorum: 5, OpenForAll: true})
		fleet.membership.Open(time.Now().Add(time.Second), time.Second)
		time.Sleep(2 * time.Second)
		stateOf(h).first().has(t, "circuit.outage.cause", "peers_opened",
			"summary", "crm has been open for 2 s; 0 calls refused; waiting for the fleet's probe",
			"circuit.fleet", `{"linked":true,"closed":1,"open":8,"half_open":2,"quorum":5,"votes":6,"open_for_all":true,"prober":false}`)
	})
}
