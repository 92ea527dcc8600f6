package main

import (
	"strconv"
	"testing"

	"github.com/seawall-go/seawall/benchmarks/toolbox"
)

// simulations are those of single policies, in virtual time.
type simulations struct {
	Hedging, Overload, Recovery, Failover table
	Targets                               targets
}

func simulateToolbox(t *testing.T, r *results) {
	progress("simulating hedging, adaptive limits, gentle recovery, failover and Wait")
	hosts := []toolbox.FailoverResult{toolbox.Failover(t, toolbox.HostDead), toolbox.Failover(t, toolbox.HostHung), toolbox.Failover(t, toolbox.HostSlow)}
	turns := toolbox.TurnsInAnOutage(t)
	r.Simulations = &simulations{
		hedgingTable(toolbox.HedgingTail(t), toolbox.HedgingAllSlow(t)),
		overloadTable(toolbox.Overload(t)),
		recoveryTable(toolbox.Recovery(t)),
		failoverTable(hosts),
		append(failoverTargets(hosts), target{"Eight workers that `Wait`, in a minute's outage", "under 200 turns", strconv.Itoa(turns), turns < 200}),
	}
}

func hedgingTable(results ...toolbox.HedgingResult) table {
	t := table{{"Slow attempts", "Hedge", "p50", "p99", "Extra load"}}
	for _, r := range results {
		add := func(label, name string, run toolbox.HedgingRun) {
			t.add(label, name, duration(run.P50), duration(run.P99), percent(run.ExtraLoad))
		}
		add(percent(r.SlowShare), "none", r.Unhedged)
		add("", "after 20 ms", r.Fixed)
		add("", "after the default quantile", r.Quantile)
	}
	return t
}

func overloadTable(r toolbox.OverloadResult) table {
	t := table{{"Limit", "Goodput", "p99", "Goodput, capacity halved", "p99, capacity halved"}}
	p99 := func(p toolbox.OverloadPhase) string {
		return duration(p.P99) + " (" + times(float64(p.P99)/float64(r.UnloadedP99)) + ")"
	}
	add := func(name string, run toolbox.OverloadRun) {
		t.add(name, percent(run.Tripled.Goodput), p99(run.Tripled), percent(run.Halved.Goodput), p99(run.Halved))
	}
	add("seawall, adaptive", r.Adaptive)
	add("seawall, adaptive from 20, tolerance 1.4", r.Tight)
	add("failsafe-go, adaptive", r.Failsafe)
	add("fixed at 60", r.FixedTuned)
	add("fixed at 200", r.FixedLoose)
	return t
}

func recoveryTable(r toolbox.RecoveryResult) table {
	t := table{{"Breaker", "Crashed again", "Calls served", "Back after"}}
	add := func(name string, run toolbox.RecoveryRun) {
		back := "never"
		if run.Recovered {
			back = duration(run.RecoveredAfter)
		}
		t.add(name, strconv.Itoa(run.Relapses), percent(run.Served), back)
	}
	add("default", r.Abrupt)
	add("`RampUp` of 30 s", r.Gentle)
	return t
}
