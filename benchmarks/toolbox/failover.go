package toolbox

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// A HostFault is what goes wrong with one host.
type HostFault string

// The faults.
const (
	HostDead HostFault = "dead"
	HostHung HostFault = "hung"
	HostSlow HostFault = "ten times slower"
)

// FailoverResult compares ways to send reads to four hosts, each through
// policies.Standard. An attempt takes about 20 ms, and calls come at 200 a second.
// After ten healthy seconds, the first host has a fault for a minute.
type FailoverResult struct {
	Fault HostFault
	// RoundRobin starts each call at the next host, and retries at the one after.
	RoundRobin, Spread, InOrder FailoverRun
}

// A FailoverRun is how one way fared during the fault.
type FailoverRun struct {
	Lost int
	// Share is the attempts at the bad host, as a share of calls.
	Share float64
	P99   time.Duration
	// BackAfter is the time from the fault's end to that of the first second in
	// which the host has nine tenths of its share, if Back.
	BackAfter time.Duration
	Back      bool
}

// Failover simulates a fault at one host of four.
func Failover(t *testing.T, fault HostFault) FailoverResult {
	hosts := []string{"a", "b", "c", "d"}
	return FailoverResult{
		Fault:      fault,
		RoundRobin: failoverRun(t, fault, hosts, nil),
		Spread:     failoverRun(t, fault, hosts, &failover.Config{Targets: hosts, Spread: true}),
		InOrder:    failoverRun(t, fault, hosts, &failover.Config{Targets: hosts}),
	}
}

// failoverRun uses round-robin if config is nil.
func failoverRun(t *testing.T, fault HostFault, hosts []string, config *failover.Config) (run FailoverRun) {
	const perSecond = 200
	synctest.Test(t, func(t *testing.T) {
		b, fairShare := policies.Standard("hosts", policies.NoTelemetry).Idempotent(true), 1/float64(len(hosts))
		if config != nil {
			if b.Use(failover.New(*config)); !config.Spread {
				fairShare = 1
			}
		}
		p, traffic, c := testkit.Build(t, b), simulate.NewTraffic(seed), newCluster(fault)
		var turn atomic.Int64
		call := func() error {
			next := int(turn.Add(1))
			return p.Do(t.Context(), func(ctx context.Context) error {
				if next++; config == nil {
					return c.serve(ctx, next%len(hosts))
				}
				return c.serve(ctx, slices.Index(hosts, failover.Target(ctx)))
			})
		}
		offer := func(span time.Duration) (*simulate.Tally, float64) {
			calls, attempts := turn.Load(), c.atFirst.Load()
			tally := traffic.Offer(perSecond, span, call)
			return tally, float64(c.atFirst.Load()-attempts) / float64(turn.Load()-calls)
		}

		offer(10 * time.Second)
		c.faulty.Store(true)
		tally, share := offer(time.Minute)
		c.faulty.Store(false)
		for !run.Back && run.BackAfter < time.Minute {
			_, now := offer(time.Second)
			run.BackAfter, run.Back = run.BackAfter+time.Second, now >= 0.9*fairShare
		}
		traffic.Wait()
		run.Lost, run.Share, run.P99 = tally.Failed(), share, tally.Quantile(0.99)
	})
	return run
}

// A cluster is hosts with workers enough for nothing to queue. The first can be faulty.
type cluster struct {
	fault      HostFault
	well, slow *simulate.Server
	faulty     atomic.Bool
	atFirst    atomic.Int64 // attempts
}

func newCluster(fault HostFault) *cluster {
	const workers, usual = 200, 20 * time.Millisecond
	return &cluster{
		fault: fault,
		well:  simulate.NewServer(seed, workers, simulate.LogNormal(usual, 0.25)),
		slow:  simulate.NewServer(seed, workers, simulate.LogNormal(10*usual, 0.25)),
	}
}

func (c *cluster) serve(ctx context.Context, host int) error {
	if host == 0 {
		c.atFirst.Add(1)
	}
	switch {
	case host > 0 || !c.faulty.Load():
		return c.well.Serve(ctx)
	case c.fault == HostSlow:
		return c.slow.Serve(ctx)
	case c.fault == HostHung:
		return testkit.Hang(ctx)
	}
	return testkit.After(time.Millisecond, testkit.ErrDown)(ctx)
}
