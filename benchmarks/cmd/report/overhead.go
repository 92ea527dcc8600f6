package main

import (
	"fmt"
	"slices"
	"strings"
)

const onAllCores = ", 1,000 goroutines"

// groups are the tables, in order, with what a reader needs to know of each.
var groups = []struct{ name, about string }{
	{"four policies", "Bulkhead, breaker, retry and attempt timeout, through `Get`. A timeout costs least when the function " +
		"never asks for `Done`. Real clients are in the second and third rows: net/http and gRPC derive a child."},
	{plainGroup, "`Do` on one core, exactly as `go test ./benchmarks/plain -bench . -cpu 1` prints it."},
	{"one policy", "Through `Get`."},
	{"faults", "Four policies. In the first two rows no circuit ever opens, and no budget runs out."},
	{"entry points", "Four policies, and a function that selects on `Done`. Only Seawall has an `Open`; the others make a plain call."},
	{"registry", ""},
	{"loading", "A policy file in which each pipeline extends a definition and overrides three policies."},
	{"telemetry", "Four policies. Here \"assembled\" also records the same counts, histograms and spans by hand."},
	{"toolbox", "The healthy path of each policy alone."},
	{"failover", "The one further allocation is the context that carries the target."},
	{"shared results", ""},
	{"HTTP over loopback", "Four policies; go-retryablehttp has only retry. Client and server share the process, so both are counted. " +
		"With 10 MB bodies, one connection differs from another by more than the contenders do."},
	{"HTTP over a no-op base", ""},
	{"HTTP features", "Over a no-op base, against the transport with `policies.Standard` and no option."},
	{"HTTP failures", "Four policies, with no delay between attempts. Circuits open only in the refusal. " +
		"\"bare\" makes as many attempts, in a loop."},
	{"HTTP upload", "A body that can be read only once. The bytes allocated show who keeps it in memory."},
	{"HTTP middleware", ""},
	{"gRPC", "Four policies. \"WithTimeout\" is what gRPC itself charges for a deadline, which it sends to the server; " +
		"failsafe-go's timeout is a cancellation, and is not sent."},
	{"gRPC failures", "As for HTTP. A channel whose dial was refused fails each attempt at once, until it redials."},
	{"SQL", "Four policies, database/sql and pgx, and PostgreSQL on the same machine."},
	{"Redis over loopback", "`policies.Standard`, unless the row says otherwise, through `seawallredis.NewClient`, against go-redis with its defaults."},
	{"dashboard", ""},
	{"fleet", "A breaker alone, joined to a fleet. gobreaker's distributed breaker has the cheapest store that it allows."},
}

func rankOf(group string) int {
	for i, g := range groups {
		if g.name == group {
			return i
		}
	}
	return len(groups)
}

// Tables has one for each group.
func (rows timedRows) Tables() string {
	var text strings.Builder
	for len(rows) > 0 {
		group := rows[0].Group
		n := slices.IndexFunc(rows, func(r timedRow) bool { return r.Group != group })
		if n < 0 {
			n = len(rows)
		}
		fmt.Fprintf(&text, "### %s\n\n", capital(group))
		if i := rankOf(group); i < len(groups) && groups[i].about != "" {
			fmt.Fprintf(&text, "%s\n\n", groups[i].about)
		}
		fmt.Fprintln(&text, overheadTable(rows[:n]))
		rows = rows[n:]
	}
	return text.String()
}

func capital(s string) string {
	if strings.HasPrefix(s, "gRPC") {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

func overheadTable(rows timedRows) table {
	t := table{{"", "Contender", "Time", "Spread", "Against Seawall", "Allocations", "Bytes"}}
	for _, row := range rows {
		for i, m := range row.Timings {
			name, ratio := row.Name, ""
			if i > 0 {
				name, ratio = "", times(m.over(row.seawall()))
			}
			t.add(name, m.Contender, nanoseconds(m.median()), fmt.Sprintf("±%.0f%%", 100*m.spread()), ratio,
				fmt.Sprintf("%.0f", m.Allocs), bytes(m.Bytes))
		}
	}
	return t
}
