package dashboard_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// replica joins a registry to a fleet, and returns its dashboard's URL.
func replica(t *testing.T, store fleettest.Store, registry *policies.Registry) string {
	t.Helper()
	client := store.Client(nil)
	var joined sync.WaitGroup
	joined.Go(func() {
		defer client.Close()
		err := seawallredis.Join(t.Context(), client, registry, seawallredis.Config{Namespace: "shop", Quorum: 2, Logger: slog.New(slog.DiscardHandler)})
		if err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	t.Cleanup(joined.Wait)
	return serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
}

func replicaWithCRM(t *testing.T, store fleettest.Store) (crm *pipeline.Pipeline, url string) {
	t.Helper()
	registry := newRegistry(t)
	return register(t, registry, guarded("crm", time.Hour)), replica(t, store, registry)
}

func replicaWithOnlyAGroup(t *testing.T, store fleettest.Store) (acme *pipeline.Pipeline, url string) {
	t.Helper()
	registry := newRegistry(t)
	hooks, err := keyed.New(func(string) *pipeline.Builder { return guarded("hooks", time.Hour) }, keyed.Config{})
	testkit.Is(t, errors.Join(err, registry.RegisterGroup(hooks)))
	acme, err = hooks.Pipeline("acme")
	testkit.Is(t, err)
	return acme, replica(t, store, registry)
}

func TestAFleetOnRedisClusterIsShownAndOverridden(t *testing.T) {
	t.Parallel()
	store := fleettest.Cluster(t)
	_, here := replicaWithCRM(t, store)
	second, _ := replicaWithCRM(t, store)
	third, _ := replicaWithCRM(t, store)
	b := newTab(t)
	b.open(here)
	b.click(".name button")
	b.waitForText(".circuit", "Link up; 3 closed")

	fleettest.Eventually(t, "a quorum", func() bool {
		testkit.Repeat(t.Context(), second, 3, testkit.Fail)
		testkit.Repeat(t.Context(), third, 3, testkit.Fail)
		return breakerOf(second).Snapshot().Peers.OpenForAll
	})
	b.waitForText(".glance", "Opened: a quorum of replicas found it failing", "Fleet: 3 open")
	b.click("[data-action=reset]")
	b.waitForText("dialog", "The fleet holds this circuit open, so this replica will open again")
	b.click("#confirm-no")

	b.click("[data-action=force_open]")
	b.click("input[value=fleet]")
	b.click("#confirm-yes")
	b.waitForText("#verdict", "crm was forced open for the fleet by dana")

	late, there := replicaWithCRM(t, store)
	b.open(there)
	b.click(".name button")
	b.waitForText("#verdict", "crm was forced open for the fleet by dana")
	if given, obeyed := b.timeIn(".circuit dd:nth-of-type(2) time"), breakerOf(late).Snapshot().Since; !given.Before(obeyed) {
		t.Errorf("a replica that first heard of the order at %v dates it %v", obeyed, given)
	}

	b.click("[data-action=reset]")
	b.waitForText("dialog", "calls go through at once")
	b.click("input[value=replica]")
	b.waitForText("dialog", "this replica will be forced open again")
	b.lookEveryWay("undone", chromedp.CaptureScreenshot())
	b.click("#confirm-yes")
	b.waitForText("#messages", "crm was reset on this replica", "forced open again")
	fleettest.Eventually(t, "it does as the dialog said", func() bool { return breakerOf(late).Snapshot().ForcedByPeers })
}

func (b *tab) timeIn(selector string) time.Time {
	b.t.Helper()
	at, err := time.Parse(time.RFC3339Nano, run(b, chromedp.Evaluate[string]("document.querySelector("+literal(selector)+").dateTime")))
	testkit.Is(b.t, err)
	return at
}

func TestAFleetOfGroupsOnSentinelIsShownUntilRedisDies(t *testing.T) {
	t.Parallel()
	store := fleettest.Sentinel(t)
	acme, here := replicaWithOnlyAGroup(t, store)
	other, _ := replicaWithOnlyAGroup(t, store)
	b := newTab(t)
	b.expectInConsole("status of 502")
	b.open(here)
	b.click(".name button")
	b.waitForText(".keys", "Fleet: link up, 2 replicas")
	testkit.Repeat(t.Context(), other, 3, testkit.Fail)
	b.waitForText(".glance", "1 key open elsewhere")
	b.waitForText(".key", "acme is healthy", "Fleet: 1 open, 1 closed")
	b.click(".key [data-action=force_open]")
	b.click("input[value=fleet]")

	store.Stop()
	b.waitForText("#verdict", "The link to the fleet is down (")
	b.waitForText(".glance", "Fleet: link down")
	b.waitForText("dialog", "this order cannot be sent")
	b.click("#confirm-yes")
	b.waitForText("#confirm-error", "The order was not sent, and nothing has changed")
	testkit.Equal(t, "state", breakerOf(acme).State(), breaker.Closed)
	b.click("#confirm-no")
	b.lookEveryWay("fleet-down", chromedp.FullScreenshot(100))

	store.Start()
	b.waitForCount(".notice", 0)
}

func TestAFullRedisIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	fleettest.NeedRedis(t)
	_, url := replicaWithCRM(t, fleettest.StartServer(t, "redis-server", "maxmemory 1\nmaxmemory-policy noeviction").Store())
	b := newTab(t)
	b.open(url)
	b.waitForText("#verdict", "The link to the fleet is down (its store is out of memory)")
	b.waitFor(`document.title === "1 warning · Seawall"`)
}
