package breaker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

// history returns the causes of the changes, each with any repeats.
func (r rig) history() string {
	var causes []string
	for _, c := range r.b.Snapshot().History {
		causes = append(causes, strings.TrimSuffix(fmt.Sprintf("%s+%d", c.Cause, c.Repeats), "+0"))
	}
	return strings.Join(causes, " ")
}

func TestReopeningsFoldByCauseWithinOneOutage(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.waits(3)
		r.succeed(2)
		m, peers := r.joinPeers()
		peers.mayProbe = true
		r.halfOpen()
		for range 20 {
			r.waits(1)
			m.Open(time.Now(), time.Second)
		}
		testkit.Equal(r, "history", r.history(), "consecutive_failures wait_over probe_failed+1 wait_over probes_succeeded "+
			"consecutive_failures wait_over probe_failed+19 wait_over peers_opened+19 wait_over")
	})
}

func TestHistoryIsBoundedAndKeepsThePresentOpening(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.b.Reset()
		r.fail(1)
		for range 40 {
			r.b.ForceOpen()
		}
		testkit.Equal(r, "history", r.history(), "consecutive_failures"+strings.Repeat(" forced", 15))
		for range 16 {
			r.b.Reset()
		}
		testkit.Equal(r, "history", r.history(), "reset"+strings.Repeat(" reset", 15))
	})
}

func TestAReloadDoesNotRewriteWhyItOpened(t *testing.T) {
	with(t, breaker.Config{}, func(r rig) {
		r.succeed(30)
		r.fail(30)
		r.update(breaker.Config{WindowCalls: 5, FailureRate: 0.9})
		s := r.b.Snapshot()
		testkit.Equal(r, "outage", *s.Outage, breaker.Outage{
			Since: time.Now(), Cause: breaker.CauseFailureRate, Threshold: 0.5,
			Calls: 60, Failures: 30, ConsecutiveFailures: 30, Err: testkit.ErrDown,
		})
		testkit.Equal(r, "calls in the window", s.Calls, 60)

		r.b.Reset()
		r.succeed(10)
		testkit.Equal(r, "calls in the next window", r.b.Snapshot().Calls, 5)
	})
}

func TestAnOverrideAndAnOutageCountTheirOwnRefusals(t *testing.T) {
	with(t, touchy, func(r rig) {
		refused := func(byOutage, byOverride int64) {
			r.Helper()
			s := r.b.Snapshot()
			testkit.Equal(r, "refusals", [2]int64{s.Outage.Refused, s.RefusedByOverride}, [2]int64{byOutage, byOverride})
		}
		r.fail(4)
		refused(3, 0)
		r.b.ForceOpen()
		r.fail(5)
		refused(3, 5)
		r.b.Reset()
		testkit.Equal(r, "reported for the outage", r.log.Figure("breaker.reset", "refused"), "3")

		r.b.ForceOpen() // this time the override is the outage
		r.fail(2)
		refused(2, 2)
		testkit.Equal(r, "a refusal says so", r.log.Figure("breaker.rejected", "forced"), "true")
		r.b.Reset()
		r.fail(2)
		refused(1, 0)
	})
}
