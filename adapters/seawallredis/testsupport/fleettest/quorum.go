package fleettest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

var quorumScenarios = []scenario{
	aMajorityOpensAllAndAMinorityNone,
	oneFailingReplicaOpensNothingEvenAsTheOnlyCaller,
	replicasThatHaveNotCalledLatelyDoNotCount,
	aSetQuorumReplacesTheMajority,
	aNewReplicaStartsOpenAndOverwritesNothing,
	callsRunConcurrentlyAndSendNothingToRedis,
}

func votes(n int) func(*Replica) bool { return func(r *Replica) bool { return r.View().Votes == n } }

func aMajorityOpensAllAndAMinorityNone(t *testing.T, f *Fleet) {
	all := f.AddCallers(5)
	Trip(all[:2]...)
	f.Await("both votes are known", all, votes(2))
	f.Hold("the others stay closed", all[2:], IsClosed)

	Trip(all[2])
	want := breaker.PeerView{Linked: true, Open: 5, Callers: 5, Votes: 3, Quorum: 3, OpenForAll: true}
	f.Await("all are open, and those opened by the fleet cast no vote", all, func(r *Replica) bool {
		v := r.View()
		v.Prober = false
		return v == want
	})
	testkit.Equal(t, "a voter's cause", all[0].Snapshot().Cause, breaker.CauseConsecutiveFailures)
	testkit.Equal(t, "a follower's cause", all[4].Snapshot().Cause, breaker.CausePeersOpened)
	testkit.Is(t, all[4].Pipeline.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
}

func oneFailingReplicaOpensNothingEvenAsTheOnlyCaller(_ *testing.T, f *Fleet) {
	all := f.Add(3)
	Trip(all[0])
	f.Await("its vote is known", all, votes(1))
	f.Hold("the others stay closed", all[1:], IsClosed)
}

func replicasThatHaveNotCalledLatelyDoNotCount(_ *testing.T, f *Fleet) {
	f.Config.Recent = 2 * time.Second
	all := f.Add(5)
	var stops []func()
	for _, r := range all[2:] {
		stops = append(stops, r.Call(testkit.Succeed))
	}
	f.Await("three are calling", all, func(r *Replica) bool { return r.View().Callers == 3 })
	all[0].Call(testkit.Fail)
	all[1].Call(testkit.Fail)
	f.Await("two of five callers vote", all, votes(2))
	f.Hold("the others stay closed", all[2:], IsClosed)
	for _, stop := range stops {
		stop()
	}
	f.Await("the two are the only callers, and open all", all, IsOpen)
}

func aSetQuorumReplacesTheMajority(t *testing.T, f *Fleet) {
	f.Config.Quorum = 3
	all := f.AddCallers(3)
	Trip(all[:2]...)
	f.Await("both votes are known", all, votes(2))
	f.Hold("a majority is not enough", all[2:], IsClosed)
	Trip(all[2])
	f.Await("three are", all, InOutage)

	f = New(t, f.Store)
	f.Config.Quorum = 1
	all = f.AddCallers(3)
	Trip(all[0])
	f.Await("one opens all", all, IsOpen)
}

func aNewReplicaStartsOpenAndOverwritesNothing(t *testing.T, f *Fleet) {
	old := f.AddCallers(2)
	Trip(old...)
	f.Await("the fleet is open", old, InOutage)
	due := old[0].Snapshot().NextProbe
	time.Sleep(3 * time.Second) // so that a wait begun afresh would show

	late := f.Add(1)[0]
	testkit.Equal(t, "the state, as soon as it is linked", late.State(), breaker.Open)
	f.Await("it is counted", old, func(r *Replica) bool { return InOutage(r) && r.View().Open == 3 && r.View().Votes == 2 })
	for _, r := range append(old, late) {
		if moved := r.Snapshot().NextProbe.Sub(due).Abs(); moved > 2500*time.Millisecond {
			t.Errorf("the next probe moved by %v", moved)
		}
	}
}

func callsRunConcurrentlyAndSendNothingToRedis(t *testing.T, f *Fleet) {
	r := f.AddCallers(1)[0]
	var inside, calls sync.WaitGroup
	inside.Add(100)
	for range 100 {
		calls.Go(func() {
			if err := r.Pipeline.Do(t.Context(), func(context.Context) error {
				inside.Done()
				inside.Wait()
				return nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()

	began, before := time.Now(), len(r.Wire.Runs())
	for range 20 {
		testkit.Repeat(t.Context(), r.Pipeline, 500, testkit.Succeed)
		time.Sleep(100 * time.Millisecond)
	}
	if sent, took := len(r.Wire.Runs())-before, time.Since(began); sent > 3+int(2*took.Seconds()) {
		t.Errorf("10,000 calls in %v sent %d commands, want only heartbeats", took, sent)
	}
}
