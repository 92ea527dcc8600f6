package main

import (
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

// A target is the most time that Seawall should take in a row, as a multiple of
// another contender's.
type target struct {
	group, row, against string
	most                float64
}

const nineTenthsOfTheThroughput = 1 / 0.9

var targets = []target{
	{"four policies", "ignores its context", overhead.Assembled, 0.2},
	{"four policies", "selects on Done", overhead.WithTimeout, 1.4},
	{"four policies", "selects on Done", overhead.Failsafe, 0.5},
	{"four policies", "derives a child", overhead.WithTimeout, 1.25},
	{"one policy", "breaker", overhead.Gobreaker, 1.0 / 3},
	{"one policy", "breaker, refusing", overhead.Gobreaker, 1},
	{"registry", "policies.Standard, selects on Done", overhead.Failsafe, 0.5},
	{"registry", "four policies from a file, selects on Done", "built in code", 1.1},
	{"telemetry", "metrics only, ignores its context", overhead.Assembled, 0.5},
	{"telemetry", "metrics only, selects on Done", overhead.Assembled, 0.75},
	{"toolbox", "hedge after a delay", overhead.Failsafe, 0.5},
	{"toolbox", "hedge after a quantile", overhead.Failsafe, 0.5},
	{"toolbox", "rate limit", overhead.Failsafe, 0.5},
	{"toolbox", "adaptive bulkhead", overhead.Failsafe, 0.5},
	{"HTTP over loopback", "100-byte body", "bare", nineTenthsOfTheThroughput},
	{"HTTP over loopback", "10 MB body", "bare", nineTenthsOfTheThroughput},
	{"HTTP over a no-op base", "100-byte body", overhead.Failsafe, 0.5},
	{"gRPC", "loopback, 100 B", "bare", nineTenthsOfTheThroughput},
	{"gRPC", "loopback, 1 MB", "bare", nineTenthsOfTheThroughput},
	{"SQL", "loopback, one row", "bare", 1 / 0.93},
	{"Redis over loopback", "GET, 100 B", "bare", 1 / 0.93},
	{"dashboard", "four policies, selects on Done", overhead.NoDashboard, 1.15},
}

// ratio returns Seawall's time in a row, as a multiple of a contender's.
func ratio(rows []timedRow, group, name, against string) (float64, error) {
	if i := slices.IndexFunc(rows, func(r timedRow) bool { return r.group == group && r.name == name }); i >= 0 {
		if other, ok := rows[i].of(against); ok {
			return rows[i].seawall().over(other), nil
		}
	}
	return 0, fmt.Errorf("a target names %s/%s/%s, which was not timed", group, name, against)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func targetTable(rows []timedRow) (table, error) {
	t := table{{"Row", "Seawall's time against", "At most", "Measured", ""}}
	add := func(row, against string, most, got float64) {
		t.add(row, against, times(most), times(got), verdict(got <= most))
	}
	for _, want := range targets {
		got, err := ratio(rows, want.group, want.row, want.against)
		if err != nil {
			return nil, err
		}
		add(want.group+": "+want.row, want.against, want.most, got)
	}
	for _, row := range []string{"selects on Done", "derives a child"} {
		alone, err := ratio(rows, "four policies", row, overhead.WithTimeout)
		if err != nil {
			return nil, err
		}
		crowded, err := ratio(rows, "four policies"+onAllCores, row, overhead.WithTimeout)
		if err != nil {
			return nil, err
		}
		add("four policies"+onAllCores+": "+row, "WithTimeout, over the same on one goroutine", 1.25, crowded/alone)
	}
	addFailoverTargets(&t, rows)
	return t, nil
}
