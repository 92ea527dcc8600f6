package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/seawall-go/seawall/benchmarks/toolbox"
)

func failoverTable(hosts []toolbox.FailoverResult) table {
	rows := table{{"One host is", "Hosts are chosen", "Calls lost", "Its share of calls", "p99", "Its share is back after"}}
	for _, r := range hosts {
		add := func(label, name string, run toolbox.FailoverRun) {
			rows.add(label, name, strconv.Itoa(run.Lost), percent(run.Share), duration(run.P99), backAfter(run))
		}
		add(string(r.Fault), "round-robin, with retries", r.RoundRobin)
		add("", "by failover, with `Spread`", r.Spread)
		add("", "by failover, in order", r.InOrder)
	}
	return rows
}

// failoverTargets judges the worse of the two ways to choose a host.
func failoverTargets(hosts []toolbox.FailoverResult) (all targets) {
	for _, r := range hosts {
		name, a, b := "Failover: one host of four is "+string(r.Fault), r.Spread, r.InOrder
		if r.Fault == toolbox.HostSlow {
			fall := float64(r.RoundRobin.P99) / float64(a.P99)
			all = append(all, target{name, "with `Spread`, p99 falls at least threefold", times(fall), fall >= 3})
			continue
		}
		lost, share := max(a.Lost, b.Lost), max(a.Share, b.Share)
		worse := toolbox.FailoverRun{Back: a.Back && b.Back, BackAfter: max(a.BackAfter, b.BackAfter)}
		all = append(all, target{
			name, "no call lost; it gets under 2% of the calls; it has its share within 20 s of its return",
			fmt.Sprintf("%d; %s; %s", lost, percent(share), backAfter(worse)),
			lost == 0 && share < 0.02 && worse.Back && worse.BackAfter <= 20*time.Second,
		})
	}
	return all
}

func backAfter(run toolbox.FailoverRun) string {
	if !run.Back {
		return "never"
	}
	return duration(run.BackAfter)
}
