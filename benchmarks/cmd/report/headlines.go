package main

import (
	"fmt"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

// headlines are the rows of docs/performance.md.
var headlines = []struct{ label, group, row, against string }{
	{"`policies.Standard`", "registry", "policies.Standard, selects on Done", overhead.Failsafe},
	{"The same, 1,000 goroutines", "registry" + onAllCores, "policies.Standard, selects on Done", overhead.Failsafe},
	{"The breaker alone", plainGroup, "breaker", overhead.Gobreaker},
	{"A refusal", plainGroup, "breaker, refusing", overhead.Gobreaker},
	{"Metrics, and an unsampled trace", "telemetry", "traces at 0%, selects on Done", overhead.Assembled},
	{"A hedged call", "toolbox", "hedge after a delay", overhead.Failsafe},
	{"HTTP, no network", "HTTP over a no-op base", "100-byte body", overhead.Failsafe},
	{"HTTP, loopback", "HTTP over loopback", "100-byte body", overhead.Bare},
	{"gRPC, loopback", "gRPC", "loopback, 100 B", overhead.Bare},
	{"PostgreSQL, one row", "SQL", "loopback, one row", overhead.Bare},
	{"Redis, GET", "Redis over loopback", "GET, 100 B", overhead.Bare},
}

// Headlines has a row for each that was timed.
func (rows timedRows) Headlines() table {
	t := table{{"Call", "Seawall", "Against", "Ratio"}}
	for _, h := range headlines {
		if ours, theirs, ok := rows.pair(h.group, h.row, h.against); ok {
			t.add(h.label, nanoseconds(ours.median()), h.against, times(ours.over(theirs)))
		}
	}
	return t
}

// FourPolicies is the README's table.
func (rows timedRows) FourPolicies() table {
	t := table{{"The function", "Seawall", "`context.WithTimeout` alone", "Assembled from gobreaker and backoff", "failsafe-go"}}
	for _, row := range rows {
		if row.Group != "four policies" {
			continue
		}
		cells := []string{row.Name, fmt.Sprintf("**%s** (%.0f)", nanoseconds(row.seawall().median()), row.seawall().Allocs)}
		for _, contender := range []string{overhead.WithTimeout, overhead.Assembled, overhead.Failsafe} {
			if _, m, ok := rows.pair(row.Group, row.Name, contender); ok {
				cells = append(cells, fmt.Sprintf("%s (%.0f)", nanoseconds(m.median()), m.Allocs))
			}
		}
		t.add(cells...)
	}
	return t
}
