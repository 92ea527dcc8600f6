package seawallredis_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestManyPagesOfCircuitsAreReportedListedAndForgotten(t *testing.T) {
	t.Parallel()
	const many = 1600
	f := fleettest.New(t, fleettest.Redis(t))
	f.Config.Quorum = 1
	breakers := func(r *fleettest.Replica, calls int) (all []*breaker.Breaker) {
		for i := range many {
			p, b := r.Register(fmt.Sprint("p", i), f.Breaker)
			testkit.Repeat(t.Context(), p, calls, testkit.Fail)
			all = append(all, b)
		}
		return all
	}
	await := func(what string, all []*breaker.Breaker, ok func(breaker.PeerView) bool) {
		t.Helper()
		all = slices.Clone(all)
		fleettest.Eventually(t, what, func() bool {
			all = slices.DeleteFunc(all, func(b *breaker.Breaker) bool { v := b.Snapshot().Peers; return v != nil && ok(*v) })
			return len(all) == 0
		})
	}

	voter := f.Start()
	await("every vote is known", breakers(voter, 3), func(v breaker.PeerView) bool { return v.OpenForAll })
	late := breakers(f.Start(), 0)
	await("a newcomer opens them all", late, func(v breaker.PeerView) bool { return v.OpenForAll && v.Open == 2 })
	voter.Leave()
	await("every vote is withdrawn", late, func(v breaker.PeerView) bool { return v.Votes == 0 && v.Open == 1 })
}
