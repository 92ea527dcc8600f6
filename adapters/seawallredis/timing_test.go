package seawallredis_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

// These run in virtual time, where the network takes none: they bound the waits
// that the protocol itself adds.

func after(t *testing.T, d time.Duration, f *fleettest.Fleet, all []*fleettest.Replica, ok func(*fleettest.Replica) bool) {
	t.Helper()
	time.Sleep(d)
	if i := slices.IndexFunc(all, func(r *fleettest.Replica) bool { return !ok(r) }); i >= 0 {
		t.Fatalf("replica %d is behind after %v%v", i, d, f)
	}
}

func TestAQuorumReachesEveryoneWithin100msEvenWithARollCall(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		all := f.Add(5)
		time.Sleep(fleettest.Regroup)
		fleettest.Trip(all[:2]...)
		after(t, 100*time.Millisecond, f, all, fleettest.IsOpen)
		after(t, time.Millisecond, f, []*fleettest.Replica{f.Start()}, fleettest.IsOpen)
	})
}

func TestAMinorityThatTripsBeforeTheOthersHaveReportedACallOpensNothing(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		all := f.Add(5)
		time.Sleep(fleettest.Regroup)
		for _, r := range all[2:] {
			testkit.Is(t, r.Pipeline.Do(t.Context(), testkit.Succeed))
		}
		fleettest.Trip(all[:2]...)
		f.Hold("the others stay closed", all[2:], fleettest.IsClosed)
	})
}

func TestTheOthersFollowARecoveryWithinASecondEvenWithoutWakeUps(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		f.Breaker.OpenFor = time.Second
		all := f.AddCallers(4)
		time.Sleep(fleettest.Regroup)
		fleettest.Trip(all...)
		all[3].Wire.Deaf.Store(true)
		closed := make(chan struct{}, 1)
		all[0].Watch(func(c breaker.Change) {
			if c.To == breaker.Closed {
				closed <- struct{}{}
			}
		})
		all[0].Call(testkit.Succeed)
		<-closed
		after(t, time.Millisecond, f, all[:3], fleettest.IsClosed)
		after(t, time.Second, f, all, fleettest.IsClosed)
	})
}

func TestAllHaveCaughtUp10sAfterRedisReturns(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		all := f.AddCallers(5)
		f.Store.Stop()
		fleettest.Trip(all[:3]...)
		after(t, time.Minute, f, all[3:], fleettest.IsClosed)
		f.Store.Start()
		after(t, 10*time.Second, f, all, fleettest.InOutage)
	})
}

func TestTheFleetProbesAsOftenAsOneReplicaWould(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		f.Breaker.OpenFor = time.Second
		all := f.AddCallers(8)
		time.Sleep(fleettest.Regroup)
		fleettest.Trip(all...)
		var probes atomic.Int64
		for _, r := range all {
			r.Call(func(context.Context) error {
				probes.Add(1)
				return testkit.ErrDown
			})
		}
		time.Sleep(10500 * time.Millisecond)
		testkit.Equal(t, "probes", probes.Load(), 10)
	})
}

func TestAFleetInStepSendsOneCommandASecondFromEachReplica(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		all := f.AddCallers(3)
		time.Sleep(fleettest.Regroup)
		fleettest.Trip(all...)
		for _, r := range all {
			r.Call(testkit.Fail)
		}
		time.Sleep(3 * time.Second)
		before := len(all[0].Wire.Runs())
		time.Sleep(10 * time.Second)
		if sent := len(all[0].Wire.Runs()) - before; sent < 9 || sent > 11 {
			t.Errorf("sent %d commands in 10 s", sent)
		}
	})
}

func TestASetQuorumDoesNotWaitForTheFleetToRegroup(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		f.Config.Quorum = 2
		all := f.AddCallers(3)
		f.Mini.FlushAll()
		fleettest.Trip(all[:2]...)
		after(t, 100*time.Millisecond, f, all, fleettest.IsOpen)
	})
}

func TestTheFirstReplicasOfAFleetThatIsStartingAreNoMajority(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		first := f.Add(2)
		fleettest.Trip(first...)
		var others []*fleettest.Replica
		for range 3 {
			time.Sleep(2 * time.Second)
			others = append(others, f.AddCallers(1)...)
		}
		f.Await("the votes are counted in the end", others, func(r *fleettest.Replica) bool { return r.View().Votes == 2 })
		after(t, time.Minute, f, others, func(r *fleettest.Replica) bool { return len(r.Snapshot().History) == 0 })
	})
}

func TestReplicasThatKeepArrivingDelayVotesBy15sAtMost(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		first := f.Add(2)
		fleettest.Trip(first...)
		repeat(2*time.Second, 14*time.Second, func() { f.Start() })
		after(t, 1500*time.Millisecond, f, first, fleettest.InOutage)
	})
}

func TestAReplicaThatStartsUnderAnOverrideKnowsItsTimeAndOperator(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		const operator = `Zoë "on call" <zoe@example.com>`
		first, given := f.Add(1)[0], time.Now()
		testkit.Is(t, first.OrderPeers(breaker.WithOperator(t.Context(), operator), breaker.OrderForceOpen))
		f.Mini.FlushAll() // the copy that is put back keeps both
		time.Sleep(2 * time.Second)
		first.Leave()
		time.Sleep(time.Hour)

		v := f.Add(1)[0].View()
		testkit.Equal(t, "the operator", v.OverrideBy, operator)
		testkit.Equal(t, "the error in its time", v.OverrideAt.Sub(given).Truncate(5*time.Millisecond), 0)
	})
}
