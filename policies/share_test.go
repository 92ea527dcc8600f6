package policies_test

import (
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/policies"
)

// routes defines orders, billing and, on line 5, export.
func routes(orders, export string) string {
	return `
pipelines:
  orders: {extends: standard, ` + orders + `}
  billing: {extends: standard, breaker: {probes: 7}}
  export: {` + export + "}\n"
}

const sharing = "extends: orders, timeout: {attempt: 6s}, shares: [breaker]"

func circuit(t *testing.T, r *policies.Registry, name string) *breaker.Breaker {
	t.Helper()
	return find[*breaker.Breaker](t, get(t, r, name))
}

func TestARouteHasItsOwnTimeoutAndItsParentsCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := load(t, routes("retry: off, breaker: {consecutive_failures: 2, open_for: 1h}", sharing),
			"pipelines: {a: {extends: export, shares: [bulkhead, breaker]}, heir: {extends: export}}")
		contains(t, get(t, r, "export").String(), "attempt=6s")
		testkit.Repeat(t.Context(), get(t, r, "export"), 2, testkit.Fail)
		testkit.Is(t, get(t, r, "orders").Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		testkit.Is(t, get(t, r, "a").Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		testkit.Is(t, get(t, r, "heir").Do(t.Context(), testkit.Succeed))

		slots := func(name string) *bulkhead.Bulkhead { return find[*bulkhead.Bulkhead](t, get(t, r, name)) }
		testkit.Equal(t, "a has export's slots", slots("a") == slots("export"), true)
		testkit.Equal(t, "export has orders' slots", slots("export") == slots("orders"), false)
	})
}

func TestSharingFollowsReloads(t *testing.T) {
	d := newDisk(routes("", "extends: orders"))
	r := d.load(t)
	g, err := r.Group("export", keyed.Config{})
	testkit.Is(t, err)
	keys := []string{"first"}
	_, _ = g.Pipeline("first")
	sharedWith := func(owner string, want bool) {
		t.Helper()
		testkit.Equal(t, "export", circuit(t, r, "export") == circuit(t, r, owner), want)
		keys = append(keys, keys[len(keys)-1]+"+")
		for _, key := range keys {
			p, err := g.Pipeline(key)
			testkit.Is(t, err)
			testkit.Equal(t, key, find[*breaker.Breaker](t, p) == circuit(t, r, owner), want)
		}
	}
	orders := circuit(t, r, "orders")
	orders.ForceOpen()

	d.reload(t, r, routes("", sharing))
	sharedWith("orders", true)

	d.reload(t, r, routes("breaker: {probes: 3}", sharing), "pipelines: {late: {extends: export, shares: breaker}}")
	sharedWith("orders", true)
	testkit.Equal(t, "a new pipeline's", circuit(t, r, "late"), orders)

	const late = "pipelines: {late: {extends: orders, shares: breaker}}"
	d.reload(t, r, routes("breaker: {probes: 3}", "extends: billing, shares: [breaker]"), late)
	sharedWith("billing", true)
	d.reload(t, r, routes("breaker: {probes: 3}", sharing), late)
	sharedWith("orders", true)

	d.reload(t, r, routes("breaker: {probes: 3}", "extends: orders, breaker: {probes: 5}"), late)
	sharedWith("orders", false)
	testkit.Equal(t, "the owner's circuit", circuit(t, r, "orders"), orders)
	testkit.Equal(t, "its state", orders.State(), breaker.Open)
	testkit.Equal(t, "its probes", orders.Config().Probes, 3)
	testkit.Equal(t, "billing's probes", circuit(t, r, "billing").Config().Probes, 7)
}

func TestAPolicyThatAReloadMakesOrReplacesIsShared(t *testing.T) {
	d := newDisk(routes("", "extends: orders"))
	r := d.load(t, withGate)
	const late = "pipelines: {late: {extends: orders, shares: gate}}"
	for _, orders := range []string{"gate: {country: fr}", "gate: {country: fr}, retry: off"} {
		d.reload(t, r, routes(orders, "extends: orders, retry: off, shares: [gate]"), late)
		for _, name := range []string{"export", "late"} {
			testkit.Equal(t, name, find[*gate](t, get(t, r, name)) == find[*gate](t, get(t, r, "orders")), true)
		}
	}
}

func TestAnOverlayReplacesTheListOfShares(t *testing.T) {
	for overlay, want := range map[string]bool{"retry: off": true, "shares: []": false, "shares: off": false, "shares: [retry]": false} {
		r := load(t, routes("", sharing), "pipelines: {export: {"+overlay+"}}")
		testkit.Equal(t, overlay, circuit(t, r, "export") == circuit(t, r, "orders"), want)
	}
}

func TestSharesInGo(t *testing.T) {
	r := newDisk(routes("", "")).load(t, policies.WithValues(policies.Values{Pipelines: map[string]policies.Definition{
		"export": {Extends: "orders", Shares: []string{"breaker"}},
	}}))
	testkit.Equal(t, "circuit", circuit(t, r, "export"), circuit(t, r, "orders"))
}

func TestMistakesInShares(t *testing.T) {
	for export, want := range map[string]string{
		sharing + ", breaker: {probes: 2}":     "breaker.probes: changes breaker.probes from 1 to 2, but breaker is shared with orders",
		sharing + ", breaker: off":             "breaker: is off, but is shared with orders",
		"extends: orders, shares: [hedge]":     "shares: orders has no hedge to share",
		"extends: orders, shares: [braker]":    `shares: braker is not a policy…did you mean "breaker"?`,
		"extends: orders, shares: [timeout]":   "shares: timeout has no state to share",
		"extends: orders, shares: {a: b}":      "shares: must list policies",
		"extends: standard, shares: [breaker]": "shares: needs a pipeline to share with",
		"shares: [breaker]":                    "shares: needs a pipeline to share with",
		"extends: nobody, shares: [breaker]":   "extends: nothing is named nobody",
		"extends: export, shares: [breaker]":   "extends: a cycle",
	} {
		problems(t, tryLoad(routes("", export)), "a.yaml:5: pipelines.export."+want)
	}
	problems(t, tryLoad("policies: {a: {shares: [breaker]}}"), "a.yaml:2: policies.a.shares: is for an entry of pipelines")
}
