package fleettest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

var memberScenarios = []scenario{
	namesAndNamespacesStayApartWhateverTheyHold,
	pipelinesAndBreakersComeAndGo,
	aGroupSharesEachKeyApart,
	healthyKeysAreNotStored,
	idlePipelinesAreNotStored,
}

func namesAndNamespacesStayApartWhateverTheyHold(t *testing.T, f *Fleet) {
	base := f.Config.Namespace
	f.Config.Namespace, f.Config.Quorum = "}{"+base+"} é|*\n", 1
	all := f.Add(2)
	f.Config.Namespace = "}{" + base + "}+é|*\n"
	stranger := f.Add(1)[0]

	long := strings.Repeat("x", 300)
	shared := []string{"#", "{a}", "a|open", "a b", "é\"", long + "1"}
	apart := []string{"a", "a+b", "a%7Copen", long + "2"}
	var opened, closed []*breaker.Breaker
	for _, name := range shared {
		p, _ := all[0].Register(name, f.Breaker)
		testkit.Repeat(t.Context(), p, 3, testkit.Fail)
		_, follower := all[1].Register(name, f.Breaker)
		_, foreign := stranger.Register(name, f.Breaker)
		opened, closed = append(opened, follower), append(closed, foreign)
	}
	for _, name := range apart {
		_, b := all[1].Register(name, f.Breaker)
		closed = append(closed, b)
	}
	for i, b := range opened {
		Eventually(t, shared[i]+" opens", func() bool { return b.State() == breaker.Open })
	}
	f.Hold("the rest are closed", append(all, stranger), IsClosed)
	for i, b := range closed {
		testkit.Equal(t, fmt.Sprint("circuit ", i), b.State(), breaker.Closed)
	}
}

func pipelinesAndBreakersComeAndGo(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	Trip(all[:2]...)
	f.Await("all open", all, InOutage)

	must(t, all[0].Pipeline.Update(pipeline.New(f.Name)))
	Eventually(t, "the breaker that was dropped leaves", func() bool { return all[0].Snapshot().Peers == nil })
	f.Await("its report goes", all[1:], func(r *Replica) bool { return r.View().Votes == 1 && r.View().Open == 2 })

	added := breaker.New(f.Breaker)
	must(t, all[0].Pipeline.Update(pipeline.New(f.Name).Use(added)))
	Eventually(t, "a new breaker opens", func() bool { return added.State() == breaker.Open })
}

// groups gives each of n replicas a keyed group, and returns a way to their pipelines.
func groups(f *Fleet, n int) func(replica int, key string) *pipeline.Pipeline {
	var all []func(string) *pipeline.Pipeline
	for _, r := range f.Add(n) {
		all = append(all, r.Group("hosts", func(string) *breaker.Breaker { return breaker.New(f.Breaker) }))
	}
	return func(replica int, key string) *pipeline.Pipeline { return all[replica](key) }
}

func snapshotOf(p *pipeline.Pipeline) breaker.Snapshot { return breakerOf(p).Snapshot() }

func aGroupSharesEachKeyApart(t *testing.T, f *Fleet) {
	of := groups(f, 5)
	for i := range 5 {
		testkit.Is(t, of(i, "down").Do(t.Context(), testkit.Succeed))
	}
	for i := range 3 {
		testkit.Equal(t, "the state under a minority", snapshotOf(of(4, "down")).State, breaker.Closed)
		testkit.Repeat(t.Context(), of(i, "down"), 3, testkit.Fail)
		Eventually(t, "the vote and the callers are known", func() bool {
			v := snapshotOf(of(4, "down")).Peers
			return v != nil && v.Votes == i+1 && v.Callers == 5
		})
	}
	Eventually(t, "the key opens in all", func() bool { return snapshotOf(of(4, "down")).State == breaker.Open })
	testkit.Is(t, of(4, "up").Do(t.Context(), testkit.Succeed))
}

func healthyKeysAreNotStored(t *testing.T, f *Fleet) {
	of := groups(f, 1)
	for i := range 100 {
		testkit.Is(t, of(0, fmt.Sprint(i)).Do(t.Context(), testkit.Succeed))
	}
	testkit.Repeat(t.Context(), of(0, "down"), 3, testkit.Fail)
	Eventually(t, "its vote is known", func() bool {
		v := snapshotOf(of(0, "down")).Peers
		return v != nil && v.Votes == 1
	})
	client, _ := f.Admin()
	testkit.Equal(t, "circuits, with the mark", client.HLen(t.Context(), f.Key("v1:circuits")).Val(), 2)
}

func idlePipelinesAreNotStored(t *testing.T, f *Fleet) {
	r := f.Add(1)[0]
	var last *breaker.Breaker
	for i := range 100 {
		_, last = r.Register(fmt.Sprint("idle", i), f.Breaker)
	}
	Eventually(t, "they have joined", func() bool { return last.Snapshot().Peers != nil })
	Trip(r)
	f.Await("its vote is known", []*Replica{r}, votes(1))
	client, _ := f.Admin()
	testkit.Equal(t, "circuits, with the mark", client.HLen(t.Context(), f.Key("v1:circuits")).Val(), 2)
}
