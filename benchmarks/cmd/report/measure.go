package main

import (
	"context"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

// crowd is how many goroutines call at once in the rows on all cores.
const crowd = 1000

// crowded matches the rows that are timed on all cores as well as on one
// goroutine. The rest would measure sockets, memory or the scheduler.
var crowded = regexp.MustCompile(`^(four policies|one policy|faults|entry points|registry|HTTP over a no-op base)/` +
	`|^telemetry/.*selects on Done|^gRPC/(no-op|loopback, 100 B)|^dashboard/four`)

// A timedRow is a row of the overhead tables. Its first timing is Seawall's.
type timedRow struct {
	group, name string
	timings     []timing
}

type timing struct {
	contender     string
	nanoseconds   []float64 // a call, in each round
	allocs, bytes float64
}

func timeRows(t *testing.T, pattern *regexp.Regexp) (serial, parallel []timedRow) {
	rows := slices.DeleteFunc(overhead.Rows(), func(r overhead.Row) bool { return !pattern.MatchString(r.Group + "/" + r.Name) })
	slices.SortStableFunc(rows, func(a, b overhead.Row) int { return rankOf(a.Group) - rankOf(b.Group) })
	for i, row := range rows {
		progress("timing %d of %d: %s, %s", i+1, len(rows), row.Group, row.Name)
		serial = append(serial, timeRow(t, row, 1))
		if crowded.MatchString(row.Group + "/" + row.Name) {
			parallel = append(parallel, timeRow(t, row, crowd))
		}
	}
	return serial, parallel
}

// timeRow times the contenders in turn, round after round, so that whatever
// else the machine is doing falls on all alike.
func timeRow(t *testing.T, row overhead.Row, goroutines int) timedRow {
	timed := timedRow{row.Group, row.Name, make([]timing, len(row.Contenders))}
	if goroutines > 1 {
		timed.group += onAllCores
	}
	ok := t.Run(row.Group+"/"+row.Name, func(t *testing.T) {
		loads := make([]load, len(row.Contenders))
		for i, c := range row.Contenders {
			loads[i] = calibrate(t, c.Prepare(t), goroutines)
			timed.timings[i].contender = c.Name
		}
		for round := range *rounds {
			for i := range loads {
				at := (i + round) % len(loads)
				timed.timings[at].add(t, loads[at])
			}
		}
	})
	if !ok {
		t.FailNow()
	} else if len(timed.timings[0].nanoseconds) == 0 {
		t.Fatalf("%s, %s was skipped: install the server that it needs", row.Group, row.Name)
	}
	return timed
}

// A load is one timing's worth of calls.
type load struct {
	op               overhead.Op
	goroutines, each int
}

func calibrate(t *testing.T, op overhead.Op, goroutines int) load {
	l := load{op, goroutines, 1}
	l.run(t) // connections, pools and caches
	for {
		if took := l.run(t); took >= *sample/4 {
			l.each = max(1, int(float64(l.each)*float64(*sample)/float64(took)))
			return l
		}
		l.each *= 4
	}
}

// run gives each goroutine a context of its own, as each request has.
func (l load) run(t *testing.T) time.Duration {
	var ready, finished sync.WaitGroup
	start := make(chan struct{})
	ready.Add(l.goroutines)
	for range l.goroutines {
		finished.Go(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			ready.Done()
			<-start
			for range l.each {
				if err := l.op(ctx); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	ready.Wait()
	began := time.Now()
	close(start)
	finished.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return time.Since(began)
}

func (m *timing) add(t *testing.T, l load) {
	var before, after runtime.MemStats
	runtime.GC() // so that nobody pays for another's garbage
	runtime.ReadMemStats(&before)
	took := l.run(t)
	runtime.ReadMemStats(&after)

	calls := float64(l.goroutines * l.each)
	m.nanoseconds = append(m.nanoseconds, float64(took)/calls)
	m.allocs += float64(after.Mallocs-before.Mallocs) / calls / float64(*rounds)
	m.bytes += float64(after.TotalAlloc-before.TotalAlloc) / calls / float64(*rounds)
}

func quantile(q float64, values []float64) float64 {
	return stat.Quantile(q, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func (m timing) median() float64 { return quantile(0.5, m.nanoseconds) }

// spread is half the interquartile range, as a share of the median.
func (m timing) spread() float64 {
	return (quantile(0.75, m.nanoseconds) - quantile(0.25, m.nanoseconds)) / 2 / m.median()
}

// over returns m's time as a multiple of other's: the median, over the rounds,
// of the ratio within each.
func (m timing) over(other timing) float64 {
	ratios := make([]float64, len(m.nanoseconds))
	for i := range ratios {
		ratios[i] = m.nanoseconds[i] / other.nanoseconds[i]
	}
	return quantile(0.5, ratios)
}

func (r timedRow) seawall() timing { return r.timings[0] }

func (r timedRow) of(contender string) (timing, bool) {
	if i := slices.IndexFunc(r.timings, func(m timing) bool { return m.contender == contender }); i >= 0 {
		return r.timings[i], true
	}
	return timing{}, false
}
