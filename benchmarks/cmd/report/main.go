// Command report measures what Seawall costs and what it achieves, beside its
// peers, and writes docs/performance.md with its charts. Run it from the root
// of the checkout, on a quiet machine:
//
//	go run ./benchmarks/cmd/report
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// flags is apart from flag.CommandLine, which package testing fills with its own.
var (
	flags  = flag.NewFlagSet("report", flag.ExitOnError)
	folder = flags.String("docs", "docs", "the `folder` to write performance.md and images/ in")
	only   = flags.String("only", "", "time just the rows whose group/name matches this `regexp`, print them, and write nothing")
	rounds = flags.Int("rounds", 15, "how many times each contender is timed")
	sample = flags.Duration("sample", 25*time.Millisecond, "how long each timing lasts")

	justIncidents = flags.Bool("incidents", false, "play just the incidents, print their tables, and write only their chart")
)

func main() {
	_ = flags.Parse(os.Args[1:])
	os.Args = os.Args[:1]

	// Virtual time comes from testing/synctest, which needs a *testing.T.
	everything := func(string, string) (bool, error) { return true, nil }
	testing.Main(everything, []testing.InternalTest{{Name: "report", F: func(t *testing.T) {
		if err := run(t); err != nil {
			fmt.Fprintln(os.Stderr, "report:", err)
			os.Exit(1)
		}
		if !t.Failed() {
			os.Exit(0) // without the "PASS"
		}
	}}}, nil, nil)
}

func run(t *testing.T) error {
	if *rounds < 1 || *sample <= 0 || flags.NArg() > 0 {
		return fmt.Errorf("want positive -rounds and -sample, and no arguments")
	}
	if *only != "" {
		pattern, err := regexp.Compile(*only)
		if err != nil {
			return err
		}
		serial, parallel := timeRows(t, pattern)
		fmt.Print(overheadTables(append(serial, parallel...)))
		return nil
	}
	if _, err := os.Stat(*folder); err != nil {
		return fmt.Errorf("%w: run from the root of the checkout, or pass -docs", err)
	}

	var r results
	var err error
	if r.outages, err = simulateOutages(); err != nil {
		return err
	}
	if *justIncidents {
		fmt.Printf("%v\n%v\n%v", r.outages.Totals(), r.outages.Targets(), r.outages.Incidents())
		return writeCostChart(filepath.Join(*folder, "images", costChart), r.outages.runs)
	}
	r.serial, r.parallel = timeRows(t, regexp.MustCompile(""))
	r.fleet = measureFleet(t)
	r.toolbox = simulateToolbox(t)
	if t.Failed() {
		return nil
	}
	return r.write(*folder)
}

var began = time.Now()

func progress(format string, args ...any) {
	elapsed := time.Since(began).Round(time.Second)
	fmt.Fprintf(os.Stderr, "%d:%02d  %s\n", elapsed/time.Minute, elapsed%time.Minute/time.Second, fmt.Sprintf(format, args...))
}
