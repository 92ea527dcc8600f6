package fleettest

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

var probeScenarios = []scenario{
	oneReplicaProbesAtATimeAndAllFollowARecovery,
	failedProbesLengthenTheWaitOfTheWholeFleet,
	theLeasePassesOnFromAReplicaThatDies,
	theLeasePassesOnFromReplicasWithoutCalls,
	theLeasePassesOnFromAReplicaThatIsHeardButCannotHear,
	aReplicaWithABadNetworkNeitherHoldsTheFleetOpenNorFlapsIt,
	aReplicaWhoseProbesHangDoesNotHoldTheFleetOpen,
	rareCallsStillCloseTheFleet,
	aReplicaThatLosesRedisProbesAlone,
}

// outage returns replicas whose circuit is open for the fleet.
func outage(f *Fleet, n int, openFor time.Duration) []*Replica {
	f.tb.Helper()
	f.Breaker.OpenFor = openFor
	all := f.AddCallers(n)
	Trip(all...)
	f.Await("the fleet is open", all, InOutage)
	return all
}

const soon = 200 * time.Millisecond

func oneReplicaProbesAtATimeAndAllFollowARecovery(t *testing.T, f *Fleet) {
	all := outage(f, 4, soon)
	var well, overlapped atomic.Bool
	var probing atomic.Int64
	probes := make([]atomic.Int64, len(all))
	for i, r := range all[:3] {
		r.Call(func(context.Context) error {
			if well.Load() {
				return nil
			}
			if probing.Add(1) > 1 {
				overlapped.Store(true)
			}
			defer probing.Add(-1)
			probes[i].Add(1)
			time.Sleep(soon)
			return testkit.ErrDown
		})
	}
	Eventually(t, "each has had two turns", func() bool { return min(probes[0].Load(), probes[1].Load(), probes[2].Load()) >= 2 })
	testkit.Equal(t, "two probed at once", overlapped.Load(), false)

	well.Store(true)
	f.Await("all close", all, IsClosed)
	testkit.Equal(t, "the cause in a replica without calls", all[3].Snapshot().Cause, breaker.CausePeersRecovered)
	f.Hold("no old vote opens them again", all, IsClosed)
}

func failedProbesLengthenTheWaitOfTheWholeFleet(t *testing.T, f *Fleet) {
	f.Breaker.MaxOpenFor = time.Hour
	all := outage(f, 4, soon)
	var probes atomic.Int64
	for _, r := range all {
		r.Call(func(context.Context) error {
			probes.Add(1)
			return testkit.ErrDown
		})
	}
	f.Await("all wait for over two seconds", all, func(r *Replica) bool { return time.Until(r.Snapshot().NextProbe) > 2*time.Second })
	if n := probes.Load(); n > 6 {
		t.Errorf("it took %d probes to double 0.2 s to 3.2 s", n)
	}
}

func theLeasePassesOnFromAReplicaThatDies(t *testing.T, f *Fleet) {
	all := outage(f, 3, soon)
	probing := make(chan struct{}, 1)
	all[0].Call(func(ctx context.Context) error {
		probing <- struct{}{}
		return testkit.Hang(ctx)
	})
	Eventually(t, "it probes", func() bool { return len(probing) > 0 })
	all[0].Crash()
	all[1].Call(testkit.Succeed)
	f.Await("the others close", all[1:], IsClosed)
}

func theLeasePassesOnFromReplicasWithoutCalls(_ *testing.T, f *Fleet) {
	all := outage(f, 4, soon)
	last := all[max(slices.IndexFunc(all, func(r *Replica) bool { return !r.View().Prober }), 0)]
	last.Call(testkit.Succeed)
	f.Await("all close", all, IsClosed)
}

func theLeasePassesOnFromAReplicaThatIsHeardButCannotHear(_ *testing.T, f *Fleet) {
	all := outage(f, 2, soon)
	all[0].Call(testkit.Hang)
	f.Await("it probes", all[:1], func(r *Replica) bool { return r.Snapshot().Probing > 0 })
	all[0].Wire.LoseReplies.Store(true)
	all[1].Call(testkit.Succeed)
	f.Await("the other closes", all[1:], IsClosed)
}

func aReplicaWithABadNetworkNeitherHoldsTheFleetOpenNorFlapsIt(_ *testing.T, f *Fleet) {
	all := outage(f, 3, soon)
	all[0].CallEvery(time.Millisecond, testkit.Fail)
	f.Await("it has the lease", all[:1], func(r *Replica) bool { return r.View().Prober })
	all[1].CallEvery(soon, testkit.Succeed)
	f.Await("the others close", all[1:], IsClosed)
	f.Await("it opens again, alone", all, votes(1))
	f.Hold("the others stay closed", all[1:], IsClosed)
}

func aReplicaWhoseProbesHangDoesNotHoldTheFleetOpen(_ *testing.T, f *Fleet) {
	all := outage(f, 2, soon)
	for range 50 {
		all[0].Call(testkit.Hang)
	}
	f.Await("it probes", all[:1], func(r *Replica) bool { return r.Snapshot().Probing > 0 })
	all[1].Call(testkit.Succeed)
	f.Await("all close", all, IsClosed)
}

// Calls go to each replica in turn, further apart than an unused lease lasts.
func rareCallsStillCloseTheFleet(_ *testing.T, f *Fleet) {
	all := outage(f, 2, soon)
	const gap = 1700 * time.Millisecond
	for _, r := range all {
		r.CallEvery(gap, testkit.Succeed)
		time.Sleep(gap / 2)
	}
	f.Await("all close", all, IsClosed)
}

func aReplicaThatLosesRedisProbesAlone(_ *testing.T, f *Fleet) {
	all := outage(f, 3, soon)
	all[0].Wire.Cut.Store(true)
	all[0].Call(testkit.Succeed)
	f.Await("it closes", all[:1], IsClosed)
	f.Await("it knows that it is alone", all[:1], IsAlone)
	f.Await("the others are as they were", all[1:], InOutage)

	all[0].Wire.Cut.Store(false)
	f.Await("they hear of the recovery", all, IsClosed)
}
