// Package overhead lists what is timed: rows of contenders that do the same
// job. BenchmarkOverhead and the report both run them.
package overhead

import (
	"context"
	"slices"
	"testing"
)

// A Row is one job, done by Seawall and by its peers.
type Row struct {
	// Group gathers rows into one table.
	Group string
	Name  string
	// Contenders has Seawall first.
	Contenders []Contender
}

// A Contender is one way to do a row's job.
type Contender struct {
	Name string
	// Prepare sets up, outside the timing, and returns the job.
	Prepare func(testing.TB) Op
}

// An Op does a job once, for a caller whose context can be cancelled. It is
// safe for concurrent use, and returns an error only if the job went otherwise
// than the row means it to.
type Op func(context.Context) error

// The contenders' names.
const (
	Seawall     = "seawall"
	Assembled   = "assembled"
	Failsafe    = "failsafe-go"
	Gobreaker   = "gobreaker"
	Retryable   = "go-retryablehttp"
	WithTimeout = "WithTimeout"
	Bare        = "bare"
)

var rows []Row

// add is called from the init function of each file of rows.
func add(r ...Row) { rows = append(rows, r...) }

// Rows returns every row.
func Rows() []Row { return slices.Clone(rows) }

// Run times c on one goroutine.
func (c Contender) Run(b *testing.B) {
	op := c.Prepare(b)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	b.ReportAllocs()
	for b.Loop() {
		if err := op(ctx); err != nil {
			b.Fatal(err)
		}
	}
}
