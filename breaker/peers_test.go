package breaker_test

import (
	"context"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

type stubPeers struct {
	mayProbe bool
	view     breaker.PeerView
	ordered  breaker.Order
}

func (p *stubPeers) MayProbe() bool         { return p.mayProbe }
func (p *stubPeers) View() breaker.PeerView { return p.view }

func (p *stubPeers) Order(_ context.Context, o breaker.Order) error {
	p.ordered = o
	return nil
}

func (r rig) joinPeers() (*breaker.Membership, *stubPeers) {
	r.Helper()
	peers := new(stubPeers)
	m, ok := r.b.Join(peers)
	testkit.Equal(r, "joined", ok, true)
	return m, peers
}

func (r rig) isBecause(state breaker.State, cause breaker.Cause) {
	r.Helper()
	r.is(state)
	testkit.Equal(r, "cause", r.b.Snapshot().Cause, cause)
}

func TestPeersOpenTheCircuitUntilTheirNextProbe(t *testing.T) {
	with(t, touchy, func(r rig) {
		m, _ := r.joinPeers()
		m.Open(time.Now().Add(time.Minute), time.Hour)
		r.isBecause(breaker.Open, breaker.CausePeersOpened)
		delay, _ := pipeline.RetryDelay(r.do(testkit.Succeed))
		testkit.Equal(r, "the refusal's delay", delay, time.Minute)
		time.Sleep(time.Minute)
		r.is(breaker.HalfOpen)
	})
}

func TestACircuitThatIsOpenTakesItsPeersWaitAndKeepsItsCause(t *testing.T) {
	with(t, touchy, func(r rig) {
		m, _ := r.joinPeers()
		r.fail(1)
		time.Sleep(time.Second)
		due := time.Now().Add(time.Minute)
		m.Open(due, time.Minute)
		time.Sleep(time.Minute - 1)
		r.isBecause(breaker.Open, breaker.CauseConsecutiveFailures)
		testkit.Equal(r, "the next probe is theirs", r.b.Snapshot().NextProbe.Equal(due), true)
		testkit.Equal(r, "changes", len(r.b.Snapshot().History), 1)
	})
}

func TestAHalfOpenCircuitProbesOnlyWhenItsPeersAllow(t *testing.T) {
	with(t, touchy, func(r rig) {
		_, peers := r.joinPeers()
		r.halfOpen()
		testkit.Is(r, r.do(testkit.Succeed), breaker.ErrOpen, pipeline.ErrRejected)
		peers.mayProbe = true
		r.succeed(1)
		probe := r.start()
		s := r.b.Snapshot()
		testkit.Equal(r, "probes under way and succeeded", [2]int{s.Probing, s.ProbesSucceeded}, [2]int{1, 1})
		testkit.Is(r, probe.End(nil))
		r.is(breaker.Closed)
	})
}

func TestAFailedProbeDoublesThePeersWait(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 1, MaxOpenFor: time.Hour}, func(r rig) {
		m, peers := r.joinPeers()
		peers.mayProbe = true
		m.Open(time.Now().Add(-time.Second), time.Minute)
		r.fail(1)
		testkit.Equal(r, "wait", time.Until(r.b.Snapshot().NextProbe), 2*time.Minute)
	})
}

func TestARecoveryThatPeersFoundRampsUpToo(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 1, RampUp: time.Minute}, func(r rig) {
		m, _ := r.joinPeers()
		m.Close()
		r.isBecause(breaker.Closed, "")
		r.fail(1)
		m.Close()
		r.isBecause(breaker.Closed, breaker.CausePeersRecovered)
		testkit.Equal(r, "ramping up", r.b.Snapshot().RampingUp, true)
	})
}

func TestOnlyAnOrderFromPeersMovesAForcedCircuit(t *testing.T) {
	with(t, touchy, func(r rig) {
		m, _ := r.joinPeers()
		r.b.ForceOpen()
		m.Close()
		r.isBecause(breaker.Open, breaker.CauseForced)
		testkit.Equal(r, "forced by peers", r.b.Snapshot().ForcedByPeers, false)

		m.Obey(breaker.OrderForceClosed)
		m.Open(time.Now().Add(time.Hour), time.Hour)
		r.fail(5)
		r.isBecause(breaker.Closed, breaker.CausePeersForced)
		testkit.Equal(r, "forced by peers", r.b.Snapshot().Forced && r.b.Snapshot().ForcedByPeers, true)

		m.Obey(breaker.OrderForceOpen)
		time.Sleep(time.Hour)
		r.isBecause(breaker.Open, breaker.CausePeersForced)
		m.Obey(breaker.OrderReset)
		r.isBecause(breaker.Closed, breaker.CausePeersReset)
	})
}

func TestOrdersAndTheViewGoThroughThePeers(t *testing.T) {
	with(t, touchy, func(r rig) {
		testkit.Is(r, r.b.OrderPeers(r.Context(), breaker.OrderReset), breaker.ErrNoPeers)
		_, peers := r.joinPeers()
		peers.view = breaker.PeerView{Linked: true, Closed: 3, Quorum: 2}
		testkit.Equal(r, "view", *r.b.Snapshot().Peers, peers.view)
		testkit.Is(r, r.b.OrderPeers(r.Context(), breaker.OrderForceOpen))
		testkit.Equal(r, "an unknown order is refused", r.b.OrderPeers(r.Context(), "open") != nil, true)
		testkit.Equal(r, "order", peers.ordered, breaker.OrderForceOpen)
	})
}

func TestABreakerThatHasLeftDecidesAloneAndMayJoinAgain(t *testing.T) {
	with(t, touchy, func(r rig) {
		m, peers := r.joinPeers()
		_, twice := r.b.Join(peers)
		testkit.Equal(r, "joined twice", twice, false)
		r.halfOpen()
		m.Leave()
		testkit.Equal(r, "peers", r.b.Snapshot().Peers, nil)
		r.succeed(2)

		r.joinPeers()
		m.Obey(breaker.OrderForceOpen)
		m.Leave()
		r.is(breaker.Closed)
		testkit.Equal(r, "still in the new group", r.b.Snapshot().Peers != nil, true)
	})
}

// Peers look at a circuit all the time, and let go of an outage once it is idle.
func TestLookingAtAForgottenCircuitLeavesItIdle(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.fail(1)
		time.Sleep(time.Hour)
		r.is(breaker.HalfOpen)
		testkit.Equal(r, "idle", r.b.Idle(), true)
	})
}
