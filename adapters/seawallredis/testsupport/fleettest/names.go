package fleettest

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

var nameScenarios = []scenario{
	circuitsThatWouldHaveOneNameStayApartAndQuiet,
	aBreakerThatKeysShareIsOneCircuitHoweverManyTheyAre,
	anOverrideHoldsWhenAnotherPipelineComesToShareTheBreaker,
	anOverrideReachesReplicasThatHaveOneOfTheKeysThatShareABreaker,
}

// Group adds a group whose keys get their breakers from breakerOf, and returns a
// way to its pipelines.
func (r *Replica) Group(name string, breakerOf func(key string) *breaker.Breaker) func(key string) *pipeline.Pipeline {
	g, err := keyed.New(func(key string) *pipeline.Builder { return pipeline.New(name).Use(breakerOf(key)) }, keyed.Config{})
	must(r.tb, err)
	must(r.tb, r.Registry.RegisterGroup(g))
	return func(key string) *pipeline.Pipeline {
		p, err := g.Pipeline(key)
		must(r.tb, err)
		return p
	}
}

func breakerOf(p *pipeline.Pipeline) *breaker.Breaker {
	b, _ := pipeline.Find[*breaker.Breaker](p)
	return b
}

func order(t *testing.T, p *pipeline.Pipeline, o breaker.Order) {
	t.Helper()
	Eventually(t, "the order is out", func() bool { return breakerOf(p).OrderPeers(t.Context(), o) == nil })
}

func awaitForced(t *testing.T, what string, want bool, pipelines ...*pipeline.Pipeline) {
	t.Helper()
	for _, p := range pipelines {
		Eventually(t, what, func() bool { return snapshotOf(p).ForcedByPeers == want })
	}
}

// byInitial gives one breaker to all the keys that start with the same letter.
func byInitial(c breaker.Config) func(key string) *breaker.Breaker {
	breakers := map[string]*breaker.Breaker{}
	return func(key string) *breaker.Breaker {
		initial := key[:min(len(key), 1)]
		if breakers[initial] == nil {
			breakers[initial] = breaker.New(c)
		}
		return breakers[initial]
	}
}

func circuitsThatWouldHaveOneNameStayApartAndQuiet(t *testing.T, f *Fleet) {
	r := f.Add(1)[0]
	of := r.Group(f.Name, byInitial(f.Breaker))
	circuits := []*pipeline.Pipeline{r.Pipeline, of(""), of("eu1"), of("us1"), of("(like the overflow)")}
	of("eu2")
	of("us2")
	for i, p := range circuits {
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		order(t, p, breaker.OrderForceOpen)
		for j, other := range circuits {
			testkit.Equal(t, "an override on "+other.Key(), snapshotOf(other).Forced, j <= i)
		}
	}
	time.Sleep(time.Second)
	began, before := time.Now(), len(r.Wire.Runs())
	time.Sleep(3 * time.Second)
	if sent, took := len(r.Wire.Runs())-before, time.Since(began); sent > 3+int(2*took.Seconds()) {
		t.Errorf("sent %d scripts in %v, want only heartbeats", sent, took)
	}
}

func aBreakerThatKeysShareIsOneCircuitHoweverManyTheyAre(t *testing.T, f *Fleet) {
	all := f.Add(2)
	var of []func(string) *pipeline.Pipeline
	for _, r := range all {
		shared := breaker.New(f.Breaker)
		of = append(of, r.Group("db", func(string) *breaker.Breaker { return shared }))
	}
	first, other := of[0]("a"), of[1]("z")
	order(t, first, breaker.OrderForceOpen)
	awaitForced(t, "a replica with another key obeys", true, other)
	of[0]("b")
	f.Hold("a second key lifts nothing", all, func(*Replica) bool { return snapshotOf(first).ForcedByPeers })
	testkit.Equal(t, "changes", len(snapshotOf(first).History), 1)

	order(t, other, breaker.OrderReset)
	awaitForced(t, "it is lifted", false, first, other)
	testkit.Repeat(t.Context(), first, 3, testkit.Fail)
	testkit.Repeat(t.Context(), other, 3, testkit.Fail)
	Eventually(t, "their votes add up", func() bool { return snapshotOf(first).Peers.OpenForAll })
}

func anOverrideHoldsWhenAnotherPipelineComesToShareTheBreaker(t *testing.T, f *Fleet) {
	all := f.Add(2)
	all[0].Order(breaker.OrderForceOpen)
	must(t, all[0].Registry.Register(testkit.Build(t, pipeline.New("alias").Use(all[0].Breaker))))
	f.Await("all are forced", all, forced(breaker.Open))
	f.Hold("they stay so", all, forced(breaker.Open))

	all[0].Order(breaker.OrderReset)
	f.Await("a reset under either name lifts it", all, free)
	client, _ := f.Admin()
	Eventually(t, "no copy is left", func() bool { return client.HLen(t.Context(), f.Key("overrides")).Val() == 0 })
}

func anOverrideReachesReplicasThatHaveOneOfTheKeysThatShareABreaker(t *testing.T, f *Fleet) {
	all := f.Add(2)
	here, there := all[0].Group("db", byInitial(f.Breaker)), all[1].Group("db", byInitial(f.Breaker))
	here("eu1")
	order(t, here("eu2"), breaker.OrderForceOpen)
	awaitForced(t, "the other obeys", true, there("eu2"))
	testkit.Is(t, there("us1").Do(t.Context(), testkit.Succeed))
	order(t, there("eu2"), breaker.OrderReset)
	awaitForced(t, "it is lifted", false, here("eu1"), there("eu2"))
}
