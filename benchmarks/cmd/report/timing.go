package main

import (
	"cmp"
	"context"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/benchmarks/overhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// crowd is how many goroutines call at once in the rows on all cores.
const crowd = 1000

// crowded matches the rows that are timed on all cores as well as on one
// goroutine. The rest would measure memory or the scheduler.
var crowded = regexp.MustCompile(`^(four policies|faults|entry points|registry|failover)/|^one policy/(breaker|bulkhead|retry)` +
	`|^telemetry/(metrics only|traces at 0%), selects|^dashboard/four` +
	`|^HTTP over (a no-op base|loopback)/100-byte body$|^gRPC/(no-op invoker|loopback, 100 B)` +
	`|^SQL/loopback, one row|^Redis over loopback/GET, 100 B, four`)

// timings is the cost of a call, and of a pipeline.
type timings struct {
	Machine, Peers string
	Rounds         int
	Sample         time.Duration
	Rows           timedRows
	PipelineBytes  float64
}

func measureTimings(t *testing.T, r *results) {
	size := pipelineBytes(t)
	r.Timings = &timings{machine(), versions("failsafe-go", "gobreaker", "go-retryablehttp"), *rounds, *sample, timeRows(t, regexp.MustCompile("")), size}
}

// pipelineBytes returns the heap that a policies.Standard holds once it has had calls.
func pipelineBytes(t *testing.T) float64 {
	pipelines := make([]*pipeline.Pipeline, 1000)
	before := testkit.Heap()
	for i := range pipelines {
		pipelines[i] = testkit.Build(t, policies.Standard("bench"))
		testkit.Repeat(t.Context(), pipelines[i], 100, testkit.Succeed)
	}
	defer runtime.KeepAlive(pipelines)
	return float64(testkit.Heap()-before) / float64(len(pipelines))
}

// timeRows leaves out a row that fails, or whose server is not installed.
func timeRows(t *testing.T, pattern *regexp.Regexp) (timed timedRows) {
	rows := slices.DeleteFunc(overhead.Rows(), func(r overhead.Row) bool { return !pattern.MatchString(r.Group + "/" + r.Name) })
	keep := func(name string, measure func(*testing.T) timedRow) {
		progress("timing %s", name)
		before := len(timed)
		if t.Run(name, func(t *testing.T) { timed = append(timed, measure(t)) }); len(timed) == before {
			progress("LEFT OUT %s: it failed, or its server is not installed", name)
		}
	}
	for _, b := range plainBenchmarks {
		if name := plainGroup + "/" + b.row; pattern.MatchString(name) {
			keep(name, b.time)
		}
	}
	for _, row := range rows {
		name := row.Group + "/" + row.Name
		keep(name, func(t *testing.T) timedRow { return timeRow(t, row, 1) })
		if crowded.MatchString(name) {
			keep(name+onAllCores, func(t *testing.T) timedRow { return timeRow(t, row, crowd) })
		}
	}
	return timedRows(nil).with(timed)
}

func roundsOf(group, row string) int {
	if !*quick && slices.ContainsFunc(speedTargets, func(t speedTarget) bool { return t.group == group && t.row == row }) {
		return 3 * *rounds
	}
	return *rounds
}

// timeRow times the contenders in turn, round after round, so that whatever
// else the machine is doing falls on all alike.
func timeRow(t *testing.T, row overhead.Row, goroutines int) timedRow {
	timed := timedRow{row.Group, row.Name, make([]timing, len(row.Contenders))}
	if goroutines > 1 {
		timed.Group += onAllCores
	}
	batches := make([]batch, len(row.Contenders))
	for i, c := range row.Contenders {
		batches[i] = calibrate(t, c.Prepare(t), goroutines)
		timed.Timings[i].Contender = c.Name
	}
	for round := range roundsOf(timed.Group, row.Name) {
		for i := range batches {
			at := (i + round) % len(batches)
			timed.Timings[at].add(batches[at].run(t))
		}
	}
	return timed
}

// A batch is one timing's worth of calls.
type batch struct {
	op               overhead.Op
	goroutines, each int
}

func calibrate(t *testing.T, op overhead.Op, goroutines int) batch {
	b := batch{op, goroutines, 1}
	b.run(t) // connections, pools and caches
	for {
		call, _, _ := b.run(t)
		if fits := float64(*sample) / call / float64(goroutines); fits <= float64(4*b.each) {
			b.each = max(1, int(fits))
			return b
		}
		b.each *= 4
	}
}

// run returns what one call costs. Each goroutine has a context of its own, as
// each request has.
func (b batch) run(t *testing.T) (nanoseconds, allocs, bytes float64) {
	var ready, finished sync.WaitGroup
	start, errs := make(chan struct{}), make([]error, b.goroutines)
	ready.Add(b.goroutines)
	for i := range b.goroutines {
		finished.Go(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			ready.Done()
			<-start
			for range b.each {
				if err := b.op(ctx); err != nil {
					errs[i] = err
					return
				}
			}
		})
	}
	ready.Wait()
	var before, after runtime.MemStats
	runtime.GC() // so that nobody pays for another's garbage
	runtime.ReadMemStats(&before)
	began := time.Now()
	close(start)
	finished.Wait()
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
	calls := float64(b.goroutines * b.each)
	return float64(took) / calls, float64(after.Mallocs-before.Mallocs) / calls, float64(after.TotalAlloc-before.TotalAlloc) / calls
}
