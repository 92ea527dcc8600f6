package toolbox_test

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall/benchmarks/toolbox"
)

func TestFailoverLosesNoCallToOneBadHostAndSoonTakesItBack(t *testing.T) {
	for _, fault := range []toolbox.HostFault{toolbox.HostDead, toolbox.HostHung} {
		r := toolbox.Failover(t, fault)
		t.Logf("%+v", r)
		for name, run := range map[string]toolbox.FailoverRun{"spread": r.Spread, "in order": r.InOrder} {
			if run.Lost > 0 || run.Share >= 0.02 || !run.Back || run.BackAfter > 20*time.Second {
				t.Errorf("%s, %s: %+v", fault, name, run)
			}
		}
	}
}

func TestSpreadCutsTheTailOfASlowHostThreefold(t *testing.T) {
	r := toolbox.Failover(t, toolbox.HostSlow)
	t.Logf("%+v", r)
	if s := r.Spread; 3*s.P99 > r.RoundRobin.P99 || s.Lost > 0 || !s.Back || s.BackAfter > 20*time.Second {
		t.Errorf("round-robin's p99 is %v; with Spread: %+v", r.RoundRobin.P99, s)
	}
}
