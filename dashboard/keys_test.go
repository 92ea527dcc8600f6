package dashboard_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

func TestAnOverriddenKeyIsListedHoweverManyAreInTrouble(t *testing.T) {
	r := newRegistry(t)
	host := registerHooks(t, r, 200)
	for i := range 60 {
		testkit.Repeat(t.Context(), host(fmt.Sprint("down", i)), 1, testkit.Fail)
	}
	breakerOf(host("held")).ForceOpen()
	breakerOf(host("trusted")).ForceClosed()
	stateOf(dashboard.New(r)).first().has(t, "keys.troubled", "62",
		"keys.worst.50.key", "held", "keys.worst.51.key", "trusted", "keys.worst.52", "")
}

func TestAnOverrideThatKeysShareIsNotListedForEach(t *testing.T) {
	r, shared := newRegistry(t), touchy()
	g, err := keyed.New(func(string) *pipeline.Builder { return pipeline.New("hooks").Use(shared) }, keyed.Config{})
	testkit.Is(t, errors.Join(err, r.RegisterGroup(g)))
	shared.ForceOpen()
	for i := range 100 {
		p, err := g.Pipeline(fmt.Sprint(i))
		testkit.Is(t, err)
		testkit.Repeat(t.Context(), p, 1, testkit.Succeed)
	}
	stateOf(dashboard.New(r)).first().has(t, "keys.troubled", "100", "keys.worst.50", "", "keys.worst.0.circuit.shared.others", "99",
		"keys.worst.0.circuit.override.refused", "100", "keys.worst.0.circuit.override.for_all_sharers", "true")
}

func TestASmallGroupListsItsHealthyKeys(t *testing.T) {
	r := newRegistry(t)
	registerHooks(t, r, 10)("acme")
	stateOf(dashboard.New(r)).first().has(t, "keys.worst", "[]", "keys.others.0.summary", "acme is healthy")
}

func TestASearchReachesEveryKey(t *testing.T) {
	r := newRegistry(t)
	host, h := registerHooks(t, r, 500), dashboard.New(r)
	for i := range 100 {
		testkit.Repeat(t.Context(), host(fmt.Sprintf("down-%02d", i)), 1, testkit.Fail)
		host(fmt.Sprintf("A%02d.Well", i))
	}
	host("well")
	host("")
	search := func(query string) document { return document(get(h, "/state.json?"+query).Body.Bytes()).first() }

	search("").has(t, "keys.matches", "", "keys.others", "")
	search("find=down-99").has(t, "keys.matches", "1", "keys.others.0.key", "down-99", "keys.others.0.status", "down")
	search("find=a42.w").has(t, "keys.others.0.summary", "A42.Well is healthy", "keys.others.0.circuit.window.calls", "0")
	search("find=WELL").has(t, "keys.matches", "101", "keys.others.50.key", "well", "keys.others.51", "")
	search("find=(empty)").has(t, "keys.others.0.summary", "(empty) is healthy")
	search("keep.hooks=A07.Well&keep.other=well").has(t, "keys.others.0.key", "A07.Well", "keys.others.1", "")
	search("find=absent&keep.hooks=absent").has(t, "keys.others", "", "keys.total", "202")
}

func TestAFullGroupSaysSoAndKeepsItsFailingKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		g, err := keyed.New(func(string) *pipeline.Builder {
			return pipeline.New("hosts").Use(breaker.New(breaker.Config{ConsecutiveFailures: 3, OpenFor: time.Hour}))
		}, keyed.Config{})
		testkit.Is(t, errors.Join(err, r.RegisterGroup(g)))
		h := dashboard.New(r)
		stateOf(h).has(t, "notices", "")
		for i := range 3 * 2000 {
			p, err := g.Pipeline(fmt.Sprint("host", i%2000))
			testkit.Is(t, err)
			call := testkit.Succeed
			if i%2000%700 == 0 {
				call = testkit.Fail
			}
			testkit.Repeat(t.Context(), p, 1, call)
		}
		stateOf(h).has(t, "pipelines.0.keys.troubled", "3", "pipelines.0.keys.full", "true", "notices.0.kind", "group_full",
			"notices.0.summary", "hosts is full, with 1,000 keys, so trouble with other keys can go unseen: raise its MaxKeys")

		time.Sleep(5 * time.Minute)
		stateOf(h).has(t, "notices", "")
	})
}

func TestAGroupShowsItsFleetAsAPipelineDoes(t *testing.T) {
	r := newRegistry(t)
	host, h := registerHooks(t, r, 100), dashboard.New(r)
	fleets := []*peers{join(breakerOf(host("globex")), breaker.PeerView{Linked: true, Closed: 3, Open: 2})}
	for i := range 20 {
		fleets = append(fleets, join(breakerOf(host(fmt.Sprint(i))), breaker.PeerView{Linked: true, Closed: 5}))
	}
	stateOf(h).has(t, "notices", "", "pipelines.0.keys.fleet", `{"linked":true,"replicas":5,"open_elsewhere":1}`,
		"pipelines.0.keys.others.0.key", "globex", "pipelines.0.keys.others.0.circuit.fleet.open", "2")

	for _, fleet := range fleets {
		fleet.view.Linked, fleet.view.LinkError = false, fmt.Errorf("redis://:hunter2@cache: %w", syscall.ECONNREFUSED)
	}
	stateOf(h).has(t, "pipelines.0.keys.fleet.error", `{"type":"connection_refused"}`, "notices",
		`[{"kind":"fleet_down","summary":"The link to the fleet is down (connection refused), `+
			`so this replica decides alone, and the fleet's orders do not reach it"}]`)
}
