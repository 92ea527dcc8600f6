package fleettest

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

var orderScenarios = []scenario{
	anOverrideReachesAllAndOutlivesThem,
	forcingTheFleetClosedAndResettingItEndAnOutage,
	theLaterOfAFleetsAndAReplicasOverrideWins,
	aReplicaThatMissedAResetDoesNotBringTheOverrideBack,
}

func forced(state breaker.State) func(*Replica) bool {
	return func(r *Replica) bool {
		s := r.Snapshot()
		return s.State == state && s.Forced && s.ForcedByPeers
	}
}

func free(r *Replica) bool { return IsClosed(r) && !r.Snapshot().Forced }

func anOverrideReachesAllAndOutlivesThem(t *testing.T, f *Fleet) {
	all := f.Add(2)
	all[0].Order(breaker.OrderForceOpen)
	testkit.Equal(t, "the state, once the order is out", all[0].State(), breaker.Open)
	f.Await("all are forced", all, forced(breaker.Open))
	testkit.Equal(t, "the override in view", all[1].View().Override, breaker.OrderForceOpen)
	all[0].Leave()
	all[1].Leave()
	testkit.Is(t, all[0].OrderPeers(t.Context(), breaker.OrderReset), breaker.ErrNoPeers)

	later := f.Add(2)
	f.Await("those that come later are forced", later, forced(breaker.Open))
	later[1].Order(breaker.OrderReset)
	f.Await("it is lifted", later, free)
	f.Hold("it stays lifted", append(later, f.Add(1)...), free)
}

func forcingTheFleetClosedAndResettingItEndAnOutage(_ *testing.T, f *Fleet) {
	all := outage(f, 3, time.Hour)
	all[0].Order(breaker.OrderForceClosed)
	f.Await("all are forced", all, forced(breaker.Closed))
	Trip(all...)
	f.Hold("failures open nothing", all, forced(breaker.Closed))

	all[1].Order(breaker.OrderReset)
	f.Await("it is lifted", all, free)
	Trip(all[:2]...)
	f.Await("the fleet opens as before", all, InOutage)
	all[2].Order(breaker.OrderReset)
	f.Await("a reset closes all", all, free)
	f.Hold("they stay closed", all, free)
}

func theLaterOfAFleetsAndAReplicasOverrideWins(_ *testing.T, f *Fleet) {
	f.Config.Quorum = 2
	all := f.Add(3)
	all[1].ForceOpen()
	all[2].ForceOpen()
	f.Await("both are counted", all, func(r *Replica) bool { return r.View().Open == 2 })
	f.Hold("their overrides are no votes", all[:1], free)

	all[0].Order(breaker.OrderForceClosed)
	f.Await("the fleet's replaces theirs", all, forced(breaker.Closed))
	all[1].ForceOpen()
	f.Hold("its own outranks the fleet's", all[1:2], IsOpen)
	all[1].Reset()
	f.Await("the fleet's applies again", all, forced(breaker.Closed))
}

func aReplicaThatMissedAResetDoesNotBringTheOverrideBack(t *testing.T, f *Fleet) {
	all := f.Add(2)
	all[0].Order(breaker.OrderForceOpen)
	f.Await("all are forced", all, forced(breaker.Open))
	all[1].Wire.Cut.Store(true)
	all[0].Order(breaker.OrderReset)
	testkit.Is(t, all[1].OrderPeers(t.Context(), breaker.OrderForceClosed), seawallredis.ErrLinkDown)
	f.Await("the fleet forgets it", all[:1], func(r *Replica) bool { return r.View().Closed == 1 && r.View().Open == 0 })
	f.Await("it is still forced", all[1:], forced(breaker.Open))

	all[1].Wire.Cut.Store(false)
	f.Await("it is lifted", all, free)
	f.Hold("the order that failed does not go out later", all, free)
}
