package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

// A target is something that Seawall should achieve, and how it did.
type target struct {
	Name, Want, Got string
	Met             bool
}

type targets []target

const notMeasured = "not measured"

func (all targets) Table() table {
	t := table{{"", "Target", "Measured", ""}}
	for _, one := range all {
		verdict := "**missed**"
		if one.Met {
			verdict = "met"
		} else if one.Got == notMeasured {
			verdict = ""
		}
		t.add(one.Name, one.Want, one.Got, verdict)
	}
	return t
}

func (all targets) measured() targets {
	return slices.DeleteFunc(slices.Clone(all), func(t target) bool { return t.Got == notMeasured })
}

// Score says how many are met.
func (all targets) Score() string {
	met := slices.DeleteFunc(slices.Clone(all), func(t target) bool { return !t.Met })
	return fmt.Sprintf("%d of %d", len(met), len(all))
}

// A speedTarget is the most that a row should cost, against another contender.
type speedTarget struct {
	group, row, against string
	judge               judge
}

// A judge says what is wanted of a row, and measures it. It reports false if a
// further row that it needs was not timed.
type judge struct {
	want    string // with %s for the other contender
	measure func(rows timedRows, ours, theirs timing) (got string, met, ok bool)
}

var speedTargets = []speedTarget{
	{plainGroup, "breaker", overhead.Gobreaker, timeAtMost(0.33)},
	{plainGroup, "breaker, refusing", overhead.Gobreaker, timeAtMost(0.8)},
	{"four policies", "ignores its context", overhead.Assembled, timeAtMost(0.2)},
	{"four policies", "selects on Done", overhead.Assembled, aboveTheFloor("selects on Done", 0.2)},
	{"four policies", "selects on Done", overhead.Failsafe, timeAtMost(0.5)},
	{"four policies", "derives a child", overhead.WithTimeout, timeAtMost(1.25)},
	{"four policies" + onAllCores, "selects on Done", overhead.WithTimeout, scalesWithin("selects on Done", 1.25)},
	{"four policies" + onAllCores, "derives a child", overhead.WithTimeout, scalesWithin("derives a child", 1.25)},
	{"registry", "policies.Standard, selects on Done", overhead.Failsafe, timeAtMost(0.5)},
	{"registry", "four policies from a file, selects on Done", "built in code", timeAtMost(1.1)},
	{"telemetry", "metrics only, ignores its context", overhead.Assembled, timeAtMost(0.5)},
	{"telemetry", "metrics only, selects on Done", overhead.Assembled, timeAtMost(0.75)},
	{"telemetry", "traces at 0%, selects on Done", overhead.Assembled, timeAtMost(0.6)},
	{"toolbox", "hedge after a delay", overhead.Failsafe, timeAtMost(0.65)},
	{"toolbox", "hedge after a quantile", overhead.Failsafe, timeAtMost(0.65)},
	{"toolbox", "rate limit", overhead.Failsafe, timeAtMost(0.5)},
	{"toolbox", "adaptive bulkhead", overhead.Failsafe, timeAtMost(0.5)},
	{"failover", "policies.Standard, four targets in order", overhead.NoFailover, addsAtMost(60, 1)},
	{"failover", "policies.Standard, spread over four targets", overhead.NoFailover, addsAtMost(60, 1)},
	{"HTTP over a no-op base", "100-byte body", overhead.Failsafe, timeAtMost(0.4)},
	{"HTTP over loopback", "100-byte body", overhead.Bare, timeAtMost(1.08)},
	{"HTTP over loopback", "10 MB body", overhead.Bare, throughputAtLeast(0.9)},
	{"gRPC", "loopback, 100 B", overhead.Bare, throughputAtLeast(0.9)},
	{"gRPC", "loopback, 1 MB", overhead.Bare, throughputAtLeast(0.9)},
	{"gRPC", "loopback, server stream of one message", overhead.Bare, timeAtMost(1.11)},
	{"SQL", "loopback, one row", overhead.Bare, throughputAtLeast(0.93)},
	{"SQL", "loopback, 10,000 rows", overhead.Bare, nothingForEachRow(10_000)},
	{"Redis over loopback", "GET, 100 B", overhead.Bare, throughputAtLeast(0.93)},
	{"dashboard", "four policies, selects on Done", overhead.NoDashboard, timeAtMost(1.15)},
}

func timeAtMost(most float64) judge {
	return judge{"at most " + times(most) + " the time of %s", func(_ timedRows, ours, theirs timing) (string, bool, bool) {
		return times(ours.over(theirs)), ours.over(theirs) <= most, true
	}}
}

func throughputAtLeast(least float64) judge {
	return judge{fmt.Sprintf("at least %.0f%%%% of the throughput of %%s", 100*least), func(_ timedRows, ours, theirs timing) (string, bool, bool) {
		return percent(theirs.over(ours)), theirs.over(ours) >= least, true
	}}
}

// aboveTheFloor compares what each of the two adds to context.WithTimeout.
func aboveTheFloor(row string, most float64) judge {
	return judge{"at most " + times(most) + " what %s adds to WithTimeout", func(rows timedRows, ours, theirs timing) (string, bool, bool) {
		_, floor, ok := rows.pair("four policies", row, overhead.WithTimeout)
		if !ok {
			return "", false, false
		}
		got := ours.above(floor).median() / theirs.above(floor).median()
		return times(got), got <= most, true
	}}
}

// scalesWithin compares a ratio on many goroutines with the same on one.
func scalesWithin(row string, most float64) judge {
	return judge{"against %s, at most " + times(most) + " the ratio on one goroutine", func(rows timedRows, ours, theirs timing) (string, bool, bool) {
		oursAlone, theirsAlone, ok := rows.pair("four policies", row, theirs.Contender)
		if !ok {
			return "", false, false
		}
		got := ours.over(theirs) / oursAlone.over(theirsAlone)
		return times(got), got <= most, true
	}}
}

func addsAtMost(ns, allocs float64) judge {
	want := fmt.Sprintf("at most %.0f ns and %.0f allocation more than %%s", ns, allocs)
	return judge{want, func(_ timedRows, ours, theirs timing) (string, bool, bool) {
		more := ours.above(theirs)
		return fmt.Sprintf("%.0f ns and %.0f", more.median(), more.Allocs), more.median() <= ns && math.Round(more.Allocs) <= allocs, true
	}}
}

// nothingForEachRow allows less than a byte a row, which no allocation is.
func nothingForEachRow(n float64) judge {
	return judge{"no more memory for each row than %s", func(_ timedRows, ours, theirs timing) (string, bool, bool) {
		each := max(ours.above(theirs).Bytes/n, 0)
		return fmt.Sprintf("%.1f B", each), each < 1, true
	}}
}

// Targets judges the rows.
func (rows timedRows) Targets() (all targets) {
	for _, want := range speedTargets {
		t := target{Name: want.group + ": " + want.row, Want: fmt.Sprintf(want.judge.want, want.against), Got: notMeasured}
		if ours, theirs, ok := rows.pair(want.group, want.row, want.against); ok {
			if got, met, ok := want.judge.measure(rows, ours, theirs); ok {
				t.Got, t.Met = got, met
			}
		}
		all = append(all, t)
	}
	return all
}

// Targets judges the rows, and the size of a pipeline.
func (m *timings) Targets() targets {
	return append(m.Rows.Targets(), target{"A `policies.Standard` pipeline", "under 4 kB", bytes(m.PipelineBytes), m.PipelineBytes < 4000})
}
