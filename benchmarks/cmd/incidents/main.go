// Command incidents plays simulated incidents against policies.Standard and its
// peers, and prints what each cost. It is for tuning:
//
//	go run ./benchmarks/cmd/incidents -with seawall,timeout -rates 20 -only 'restart|overload'
//	go run ./benchmarks/cmd/incidents -only '^hung$' -rates 20 -timeline 1s
//
// Tune on seeds below 1000. The report uses those from 1000.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall/benchmarks/outcomes"
	"github.com/seawall-go/seawall/internal/incident"
)

var (
	only     = flag.String("only", "", "play the incidents whose name or kind matches this `regexp`")
	rates    = flag.String("rates", "2,20,400", "calls a second, as a `list`")
	seeds    = flag.String("seeds", "1", "a `list`; the table shows their mean")
	with     = flag.String("with", outcomes.Seawall.Key, "a `list` of contenders, or all")
	latency  = flag.Duration("latency", 0, "the usual latency (default: drawn from 10 to 40 ms)")
	lasts    = flag.Duration("lasts", 0, "the length of each incident (default: drawn)")
	timeline = flag.Duration("timeline", 0, "print each run's timeline, in steps of this `length`, from 250ms")
	trials   = flag.Bool("trials", false, "play the cases that have a target of their own, and nothing else")
)

func main() {
	flag.Parse()
	debug.SetGCPercent(400)
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "incidents:", err)
		os.Exit(1)
	}
}

func run() error {
	pattern, badPattern := regexp.Compile(*only)
	rates, badRate := list(*rates, func(s string) (float64, error) { return strconv.ParseFloat(s, 64) })
	seeds, badSeed := list(*seeds, func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) })
	contenders, badContender := outcomes.Contenders(), error(nil)
	if *with != "all" {
		contenders, badContender = list(*with, contender)
	}
	if err := cmp.Or(badPattern, badRate, badSeed, badContender); err != nil {
		return err
	}
	if *trials {
		targets, err := outcomes.Trials(contenders[0], seeds[0])
		printTargets(targets)
		return err
	}

	incidents := slices.DeleteFunc(incident.All(), func(i incident.Incident) bool {
		return !pattern.MatchString(i.Name) && !pattern.MatchString(string(i.Kind))
	})
	setups := outcomes.Setups(rates, seeds)
	for i := range setups {
		setups[i].Latency, setups[i].Lasts = *latency, *lasts
	}
	runs, err := outcomes.Play(incidents, setups, contenders)
	if err != nil || len(runs) == 0 {
		return cmp.Or(err, errors.New("no incident matches at those rates"))
	}
	if *timeline > 0 {
		for _, run := range runs {
			printTimeline(run, *timeline)
		}
	}
	printCosts(runs, incidents, rates, contenders)
	if len(runs.Of(outcomes.Seawall)) > 0 {
		printTargets(runs.Targets())
	}
	return nil
}

func list[T any](text string, parse func(string) (T, error)) ([]T, error) {
	var all []T
	for field := range strings.SplitSeq(text, ",") {
		v, err := parse(field)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

func contender(key string) (outcomes.Contender, error) {
	var keys []string
	for _, c := range outcomes.Contenders() {
		if c.Key == key {
			return c, nil
		}
		keys = append(keys, c.Key)
	}
	return outcomes.Contender{}, fmt.Errorf("no contender is named %q: want some of %s", key, strings.Join(keys, ","))
}
