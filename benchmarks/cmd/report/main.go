// Command report measures what Seawall costs and what it achieves, beside its
// peers. It saves each section's results in benchmarks/results, and from those
// writes docs/performance.md, benchmarks/README.md, the charts and the README's
// figures. Run it from the root of the checkout, on a quiet machine:
//
//	go run ./benchmarks/cmd/report
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// flags is apart from flag.CommandLine, which package testing fills with its own.
var (
	flags  = flag.NewFlagSet("report", flag.ExitOnError)
	wanted = flags.String("sections", "timings,fleet,simulations,incidents", "the `list` of sections to measure, or none; the others keep their saved results")
	only   = flags.String("only", "", "time just the rows whose group/name matches this `regexp`, and print them")
	save   = flags.Bool("save", false, "with -only, also put those rows in the saved results and the pages")
	quick  = flags.Bool("quick", false, "measure too little to trust, and write to a temporary folder: a check that the report works")
	rounds = flags.Int("rounds", 11, "how many times each contender is timed; three times as many in a row with a target")
	sample = flags.Duration("sample", 20*time.Millisecond, "how long each timing lasts")
)

// sections fill in their part of the results, or fail t and leave it as it was.
var sections = map[string]func(*testing.T, *results){
	"timings":     measureTimings,
	"fleet":       measureFleet,
	"simulations": simulateToolbox,
	"incidents":   playIncidents,
	"none":        func(*testing.T, *results) {},
}

func main() {
	_ = flags.Parse(os.Args[1:])
	os.Args = os.Args[:1]

	// Virtual time comes from testing/synctest, which needs a *testing.T.
	everything := func(string, string) (bool, error) { return true, nil }
	testing.Main(everything, []testing.InternalTest{{Name: "report", F: func(t *testing.T) {
		if err := run(t); err != nil {
			t.Fatal(err)
		}
		if !t.Failed() {
			os.Exit(0) // without the "PASS"
		}
	}}}, nil, nil)
}

func run(t *testing.T) error {
	names := strings.Split(*wanted, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return sections[name] == nil }); i >= 0 {
		return fmt.Errorf("no section is named %q: want none, or some of %s", names[i], flags.Lookup("sections").DefValue)
	}
	if *rounds < 1 || *sample <= 0 || flags.NArg() > 0 {
		return errors.New("want positive -rounds and -sample, and no arguments")
	}
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	r, err := load(".")
	if err != nil {
		return err
	}
	folder := "."
	if *quick {
		*rounds, *sample = 1, time.Millisecond
		if folder, err = os.MkdirTemp("", "seawall-report"); err != nil {
			return err
		}
	}

	if *only != "" {
		rows := timeRows(t, pattern)
		if len(rows) == 0 {
			return fmt.Errorf("no row that matches %q was timed", *only)
		}
		fmt.Printf("\n%s%v", rows.Tables(), rows.Targets().measured().Table())
		if !*save {
			return nil
		} else if r.Timings == nil {
			return errors.New("-save needs saved timings: run -sections timings first")
		}
		r.Timings.Rows = r.Timings.Rows.with(rows)
		return r.write(folder)
	}

	// Each section is written as it ends, so that a later failure loses nothing.
	for _, name := range names {
		if !t.Run(name, func(t *testing.T) { sections[name](t, &r) }) {
			progress("%s FAILED, in whole or in part: the cause is at the end", name)
		}
		if err := r.write(folder); err != nil {
			return err
		}
	}
	fmt.Printf("\n%v\n", r.Targets().Table())
	progress("wrote the pages, charts and results under %s", folder)
	return nil
}

var began = time.Now()

func progress(format string, args ...any) {
	elapsed := time.Since(began).Round(time.Second)
	fmt.Fprintf(os.Stderr, "%d:%02d  %s\n", elapsed/time.Minute, elapsed%time.Minute/time.Second, fmt.Sprintf(format, args...))
}
