package fleettest

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

var faultScenarios = []scenario{
	allButAnOverrideExpiresAndACrashLeavesNothing,
	lostWakeUpsAreMadeUpForByHeartbeats,
	lostRepliesCountNothingTwice,
	lateAndRepeatedMessagesChangeNothing,
	recordsThatCannotBeReadDoNoHarm,
	anOutageWhoseRecordIsSpoiltKeepsItsWaitAndReachesNewcomers,
	timesOutOfRangeBlockNeitherVotesNorOrders,
	keysOfTheWrongTypeDoNoHarm,
	theFirstReplicasBackAreNoMajority,
	anOutageThatNobodyVouchesForEnds,
}

var restartScenarios = []scenario{tripsAndOverridesAreCaughtUpAfterARestart, aFlushLosesNoOutageAndNoOverride}

func wasReset(r *Replica) bool { return r.Snapshot().Cause == breaker.CausePeersReset }

func allButAnOverrideExpiresAndACrashLeavesNothing(t *testing.T, f *Fleet) {
	all := f.Add(2)
	all[0].Order(breaker.OrderReset)
	f.Await("both have obeyed", all, wasReset)
	_, other := all[0].Register("other", f.Breaker)
	Eventually(t, "the override is out", func() bool { return other.OrderPeers(t.Context(), breaker.OrderForceClosed) == nil })
	Trip(all[1])
	f.Await("its vote is known", all, votes(1))

	client, keys := f.Admin()
	testkit.Equal(t, "keys", len(keys), 7)
	for _, key := range keys {
		testkit.Equal(t, key+" expires", client.PTTL(t.Context(), key).Val() > 0, key != f.Key("overrides"))
	}

	all[1].Crash()
	f.Await("it is forgotten", all[:1], func(r *Replica) bool { return r.View() == breaker.PeerView{Linked: true, Closed: 1, Quorum: 2} })
	testkit.Equal(t, "reports", strings.Join(client.ZRange(t.Context(), f.Key("v1:reports"), 0, -1).Val(), " "), "#")
	testkit.Equal(t, "circuits", strings.Join(client.HKeys(t.Context(), f.Key("v1:circuits")).Val(), " "), "#")
	testkit.Equal(t, "sessions", client.HLen(t.Context(), f.Key("v1:sessions")).Val(), 1)
}

func lostWakeUpsAreMadeUpForByHeartbeats(_ *testing.T, f *Fleet) {
	f.Breaker.OpenFor = soon
	all := f.AddCallers(3)
	for _, r := range all {
		r.Wire.Deaf.Store(true)
	}
	Trip(all[:2]...)
	f.Await("all open", all, InOutage)
	all[2].Call(testkit.Succeed)
	f.Await("all close", all, IsClosed)
}

func lostRepliesCountNothingTwice(_ *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	all[0].Wire.LoseReplies.Store(true)
	Trip(all[0])
	f.Await("it gives up on the link", all[:1], IsAlone)
	all[0].Wire.LoseReplies.Store(false)
	f.Await("it is back, with one vote", all, func(r *Replica) bool { return IsLinked(r) && r.View().Votes == 1 })
	f.Hold("the others stay closed", all[1:], IsClosed)

	all[0].Wire.LoseReplies.Store(true)
	all[0].Reset()
	f.Await("its vote is withdrawn", all[1:], votes(0))
	Trip(all[0])
	all[0].Wire.LoseReplies.Store(false)
	f.Await("a return to what was last acknowledged is sent too", all, func(r *Replica) bool { return IsLinked(r) && r.View().Votes == 1 })
}

func lateAndRepeatedMessagesChangeNothing(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	replay := func() {
		for _, r := range all {
			runs := r.Wire.Runs()
			for _, run := range runs {
				run.Replay(t)
			}
			for _, run := range slices.Backward(runs) {
				run.Replay(t)
			}
		}
	}
	all[0].Order(breaker.OrderForceOpen)
	all[1].Order(breaker.OrderReset)
	f.Await("it is lifted", all, wasReset)
	Trip(all[:2]...)
	f.Await("all open", all, InOutage)
	replay()
	f.Hold("an old reset closes nothing", all, InOutage)

	all[2].Order(breaker.OrderReset)
	f.Await("all close", all, free)
	all[0].Leave()
	replay()
	f.Hold("old votes and overrides open nothing", all[1:], free)
}

func recordsThatCannotBeReadDoNoHarm(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	client, _ := f.Admin()
	for _, junk := range []string{
		"", "\xff\x00", "7", "null", "[1]", `{"v":1,"opened":"yes","prober":[],"order":7,"at":{}}`, `{"v":1,"opened":5}`,
		`{"v":1,"recovered":null,"wait":"x"}`, `{"v":2,"opened":5,"failed":5,"due":5,"order":"force_open","at":5}`,
	} {
		for _, key := range []string{"v1:circuits", "overrides", "v1:sessions"} {
			must(t, client.HSet(t.Context(), f.Key(key), f.Name, junk).Err())
		}
		for _, key := range []string{"v1:reports", "v1:replicas", "v1:changes"} {
			must(t, client.ZAdd(t.Context(), f.Key(key), redis.Z{Member: junk}).Err())
		}
		newcomer := f.Start()
		f.Await("a newcomer that reads "+junk+" is linked", []*Replica{newcomer}, IsLinked)
		testkit.Equal(t, "its state after "+junk, newcomer.State(), breaker.Closed)
		newcomer.ForceOpen()
		f.Await("its report replaces "+junk, []*Replica{newcomer}, func(r *Replica) bool { return r.View().Open > 0 && r.View().Callers == 3 })
		newcomer.Leave()
	}
	f.Await("all are closed", all, free)
	Trip(all[:2]...)
	f.Await("the fleet still opens", all, InOutage)
}

func anOutageWhoseRecordIsSpoiltKeepsItsWaitAndReachesNewcomers(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	Trip(all[:2]...)
	f.Await("all are known to be open", all, func(r *Replica) bool { return InOutage(r) && r.View().Open == 3 })
	f.Hold("they stay so", all, IsOpen)
	client, _ := f.Admin()
	must(t, client.HSet(t.Context(), f.Key("v1:circuits"), f.Name, "junk").Err())

	all = append(all, f.Start())
	f.Await("the newcomer opens", all, InOutage)
	f.Hold("no probe is due yet", all, IsOpen)
}

func timesOutOfRangeBlockNeitherVotesNorOrders(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	client, _ := f.Admin()
	for _, at := range []string{"1e300", "999999999999999999", `"9999999999999"`, "9999999999999.5"} {
		must(t, client.HSet(t.Context(), f.Key("v1:circuits"), f.Name, `{"v":1,"recovered":`+at+`}`).Err())
		must(t, client.HSet(t.Context(), f.Key("overrides"), f.Name, `{"v":1,"order":"force_closed","at":`+at+`}`).Err())
		must(t, client.ZAdd(t.Context(), f.Key("resets"), redis.Z{Member: f.Name, Score: math.Inf(1)}).Err())
		f.Await("votes open all, after "+at, all, func(r *Replica) bool {
			Trip(all[:2]...) // again, if the last reset is put back just after
			return InOutage(r)
		})
		all[0].Order(breaker.OrderReset)
		f.Await("an order closes all, after "+at, all, wasReset)
	}
}

func keysOfTheWrongTypeDoNoHarm(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	client, keys := f.Admin()
	for _, key := range append(keys, f.Key("overrides"), f.Key("resets")) {
		must(t, client.Set(t.Context(), key, "junk", 0).Err())
	}
	f.Hold("all stay closed", all, free)
	Trip(all[:2]...)
	f.Await("the fleet still opens", all, InOutage)
}

func theFirstReplicasBackAreNoMajority(t *testing.T, f *Fleet) {
	all := f.AddCallers(5)
	Trip(all[:2]...)
	f.Await("both votes are known", all, votes(2))
	client, _ := f.Admin()
	must(t, client.Del(t.Context(), f.Key("v1:reports")).Err()) // as an eviction would
	for _, r := range all[:2] {
		r.Reset()
		Trip(r)
	}
	f.Hold("the others stay closed", all[2:], IsClosed)
	f.Await("all are counted again", all, func(r *Replica) bool { return r.View().Callers == 5 && r.View().Votes == 2 })
	for _, r := range all[2:] {
		testkit.Equal(t, "changes in a healthy replica", len(r.Snapshot().History), 0)
	}
}

func anOutageThatNobodyVouchesForEnds(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	Trip(all[:2]...)
	f.Await("all open", all, InOutage)
	all[0].Leave()
	all[1].Leave()
	client, keys := f.Admin()
	must(t, client.Del(t.Context(), keys...).Err())
	f.Await("the replica that only followed closes", all[2:], IsClosed)
}

// overridden gives each replica a second circuit, forced open for the fleet.
func overridden(t *testing.T, f *Fleet, all []*Replica) (reachesNewcomers func()) {
	var b *breaker.Breaker
	for _, r := range all {
		_, b = r.Register("overridden", f.Breaker)
	}
	Eventually(t, "the override is out", func() bool { return b.OrderPeers(t.Context(), breaker.OrderForceOpen) == nil })
	return func() {
		_, fresh := f.Add(1)[0].Register("overridden", f.Breaker)
		Eventually(t, "the override reaches a newcomer", func() bool { return fresh.Snapshot().ForcedByPeers })
		testkit.Equal(t, "changes to the overridden circuit", len(b.Snapshot().History), 1)
	}
}

func tripsAndOverridesAreCaughtUpAfterARestart(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	reachesNewcomers := overridden(t, f, all)
	f.Store.Stop()
	f.Await("the links are down", all, IsAlone)
	Trip(all[:2]...)
	testkit.Is(t, all[0].Pipeline.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
	testkit.Is(t, all[2].Pipeline.Do(t.Context(), testkit.Succeed))

	f.Store.Start()
	f.Await("all open", all, InOutage)
	reachesNewcomers()
}

func aFlushLosesNoOutageAndNoOverride(t *testing.T, f *Fleet) {
	all := f.AddCallers(3)
	reachesNewcomers := overridden(t, f, all)
	Trip(all[:2]...)
	f.Await("all open", all, InOutage)

	client, _ := f.Admin()
	flush := func(ctx context.Context, c *redis.Client) error {
		must(t, c.ScriptFlush(ctx).Err())
		return c.FlushAll(ctx).Err()
	}
	switch c := client.(type) {
	case *redis.ClusterClient:
		must(t, c.ForEachMaster(t.Context(), flush))
	case *redis.Client:
		must(t, flush(t.Context(), c))
	}
	time.Sleep(2 * time.Second)
	f.Await("the outage is on record again", all, InOutage)
	testkit.Equal(t, "changes in the replica that followed", len(all[2].Snapshot().History), 1)
	reachesNewcomers()
	f.Await("a newcomer opens", f.Add(1), IsOpen)
}
