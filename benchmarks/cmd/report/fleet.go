package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/seawall-go/seawall/benchmarks/fleet"
)

type fleetResults struct {
	Machine         string
	Spreading, Load table
}

func measureFleet(t *testing.T, r *results) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		progress("LEFT OUT the fleet: redis-server is not on PATH")
		return
	}
	progress("measuring a fleet on redis-server")
	logging.Disable() // one measurement kills the server
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	const replicas = 20
	rounds, fleets := 10, []int{20, 200}
	if *quick {
		rounds, fleets = 1, fleets[:1]
	}
	quorum, err := fleet.TimeToQuorum(t.Context(), replicas, rounds)
	check(err)
	joining, err := fleet.TimeToNewReplica(t.Context(), replicas, rounds)
	check(err)
	catchUp, err := fleet.TimeToCatchUp(t.Context(), replicas, 3*time.Second)
	check(err)
	probes, err := fleet.CountProbes(t.Context(), replicas, 3*time.Second)
	check(err)

	spread := func(s fleet.Spread) string { return duration(s.Median) + ", at worst " + duration(s.Worst) }
	tables := &fleetResults{machine(), table{
		{"With 20 replicas", "Measured", "Target"},
		{"From a quorum until all are open", spread(quorum.Open), "100 ms"},
		{"From a recovery until all are closed", spread(quorum.Close), "1 s"},
		{"From `Join` until a new replica is open", spread(joining.Open), "1 s"},
		{"From the return of Redis, empty, until all have caught up", duration(catchUp.Took), "10 s"},
		{"Probes, against those of 20 lone replicas",
			fmt.Sprintf("%d against %d: %s", probes.Joined, probes.Lone, percent(float64(probes.Joined)/float64(probes.Lone))), "20%"},
	}, table{{"Replicas", "Calls a second", "Scripts a second", "Redis's time in them, a second", "Further scripts for an outage"}}}

	for _, replicas := range fleets {
		load, err := fleet.MeasureLoad(t.Context(), replicas, 2*time.Second)
		check(err)
		tables.Load.add(strconv.Itoa(replicas), "0", number(load.Quiet.Scripts), duration(load.Quiet.ScriptTime), strconv.Itoa(load.PerOutage))
		tables.Load.add("", number(load.Busy.Calls), number(load.Busy.Scripts), duration(load.Busy.ScriptTime), "")
	}
	r.Fleet = tables
}
