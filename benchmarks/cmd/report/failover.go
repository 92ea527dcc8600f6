package main

import (
	"strconv"
	"testing"

	"github.com/seawall-go/seawall/benchmarks/overhead"
	"github.com/seawall-go/seawall/benchmarks/toolbox"
)

func failoverTable(t *testing.T) table {
	rows := table{{"One host is", "Hosts are chosen", "Calls lost", "Its share of calls", "p99", "Its share is back after"}}
	for _, fault := range []toolbox.HostFault{toolbox.HostDead, toolbox.HostHung, toolbox.HostSlow} {
		r := toolbox.Failover(t, fault)
		add := func(label, name string, run toolbox.FailoverRun) {
			back := "never"
			if run.Back {
				back = duration(run.BackAfter)
			}
			rows.add(label, name, strconv.Itoa(run.Lost), percent(run.Share), duration(run.P99), back)
		}
		add(string(fault), "round-robin, with retries", r.RoundRobin)
		add("", "by failover, with `Spread`", r.Spread)
		add("", "by failover, in order", r.InOrder)
	}
	return rows
}

// addFailoverTargets has the one target that is a difference, and not a ratio.
func addFailoverTargets(t *table, rows []timedRow) {
	const most = 60 // ns
	for _, r := range rows {
		if without, ok := r.of(overhead.NoFailover); ok && r.group == "failover" {
			more := (r.seawall().over(without) - 1) * without.median()
			t.add(r.group+": "+r.name, overhead.NoFailover, nanoseconds(most)+" more", nanoseconds(max(more, 0))+" more", verdict(more <= most))
		}
	}
}
