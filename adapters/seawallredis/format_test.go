package seawallredis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// These tests spell out stored keys and records. Every later release must read
// them, so add to them and change none.

func TestOverridesOfFormat1AreWrittenAndRead(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		m := f.Mini
		f.Config.Namespace, f.Name = "shop eu", "stock/read"
		const key, field = "seawall:{shop+eu}:overrides", "stock%2Fread"
		m.SetTime(time.UnixMilli(1_800_000_000_500))
		m.HSet(key, field, `{"v":1,"order":"force_open","at":1800000000000,"added_later":true}`)
		r := f.Add(1)[0]
		testkit.Equal(t, "forced open", r.State() == breaker.Open && r.Snapshot().ForcedByPeers, true)

		r.Order(breaker.OrderForceClosed)
		for _, want := range []string{`"v":1`, `"order":"force_closed"`, `"at":1800000000500`} {
			if got := m.HGet(key, field); !strings.Contains(got, want) {
				t.Errorf("the record is %s, want it to hold %s", got, want)
			}
		}
	})
}

func TestOverridesOfFormat1AreFoundUnderLongNames(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		f.Config.Namespace, f.Name = "shop", strings.Repeat("a", 201)
		const key, override = "seawall:{shop}:overrides", `{"v":1,"order":"force_closed","at":900000000000}`
		f.Mini.HSet(key, "sha256=a92efd82109373e58f9a2056dee01e807e216ce6075f7051207c0a9f7d666e50", override)
		r := f.Add(1)[0]
		testkit.Equal(t, "the override of a long name", r.View().Override, breaker.OrderForceClosed)
	})
}

func TestResetsOfFormat1AreWrittenAndRead(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		m := f.Mini
		f.Config.Namespace = "shop"
		const key = "seawall:{shop}:resets"
		m.SetTime(time.UnixMilli(1_800_000_000_500))
		m.HSet("seawall:{shop}:overrides", "dep", `{"v":1,"order":"force_open","at":1800000000000}`)
		_, err := m.ZAdd(key, 1_800_000_000_100, "dep")
		testkit.Is(t, err)
		r := f.Add(1)[0]
		testkit.Equal(t, "the state after the later reset", r.State(), breaker.Closed)

		r.Order(breaker.OrderReset)
		at, err := m.ZScore(key, "dep")
		testkit.Is(t, err)
		testkit.Equal(t, "the time of the reset", at, 1_800_000_000_500)
	})
}

// During a rolling upgrade, a replica finds what one of an earlier release wrote.
func TestAnOutageOfFormat1IsRead(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		m := f.Mini
		f.Config.Namespace = "shop"
		const prefix, now = "seawall:{shop}:v1:", 1_800_000_000_000
		m.SetTime(time.UnixMilli(now))
		add := func(key string, score float64, members ...string) {
			for _, member := range members {
				_, err := m.ZAdd(prefix+key, score, member)
				testkit.Is(t, err)
			}
		}
		add("replicas", now+5000, "OLD")
		add("changes", now, "#", "dep")
		add("reports", 0, "#", "replica|OLD|dep", "circuit|dep|callers|OLD", "circuit|dep|open|OLD",
			"circuit|dep|votes|OLD", "circuit|dep|waiting|OLD")
		m.HSet(prefix+"sessions", "OLD", `{"v":1,"session":1,"serial":9,"acknowledged":8}`)
		m.HSet(prefix+"circuits", "#", "", "dep", `{"v":1,"callers":1,"open":1,"half_open":0,"votes":1,"waiting":1,"succeeded":0,
			"opened":1799999990000,"failed":1799999990000,"wait":70000,"due":1800000060000,"prober":"OLD","turn":1799999990000}`)

		all := f.Add(1)
		want := breaker.PeerView{Linked: true, Open: 2, Callers: 1, Votes: 1, Quorum: 2, OpenForAll: true}
		f.Await("it joins the outage", all, func(r *fleettest.Replica) bool { return r.View() == want })
		testkit.Equal(t, "the wait", time.Until(all[0].Snapshot().NextProbe).Round(time.Second), time.Minute)
	})
}

func TestOverridesOfFormat1AreFoundForKeysThatShareABreakerAndForTheEmptyKey(t *testing.T) {
	for _, c := range []struct {
		id     string
		keys   []string
		shared func(key string) bool
	}{
		{"db/a", []string{"a"}, func(string) bool { return true }},
		{"db", []string{"a", "b"}, func(string) bool { return true }},
		{"db", []string{"a", "b"}, func(key string) bool { return key == "a" || key == "b" }},
		{"db", []string{""}, func(string) bool { return false }},
	} {
		fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
			f.Mini.HSet(f.Key("overrides"), c.id, `{"v":1,"order":"force_open","at":900000000000}`)
			shared := breaker.New(f.Breaker)
			of := f.Add(1)[0].Group("db", func(key string) *breaker.Breaker {
				if c.shared(key) {
					return shared
				}
				return breaker.New(f.Breaker)
			})
			var b *breaker.Breaker
			for _, key := range c.keys {
				b, _ = pipeline.Find[*breaker.Breaker](of(key))
			}
			time.Sleep(time.Second)
			testkit.Equal(t, fmt.Sprintf("keys %q obey the override under %q", c.keys, c.id), b.Snapshot().ForcedByPeers, true)

			testkit.Is(t, b.OrderPeers(t.Context(), breaker.OrderReset))
			time.Sleep(time.Second)
			testkit.Equal(t, "forced after a reset", b.Snapshot().Forced, false)
			testkit.Equal(t, "an override is left", f.Mini.Exists(f.Key("overrides")), false)
		})
	}
}
