package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/benchmarks/outcomes"
	"github.com/seawall-go/seawall/internal/incident"
)

func printCosts(runs outcomes.Runs, incidents []incident.Incident, rates []float64, contenders []outcomes.Contender) {
	row := func(label string, matches func(*outcomes.Run) bool) {
		found := runs.Where(matches)
		if len(found) == 0 {
			return
		}
		fmt.Printf("%-22s", label)
		for _, c := range contenders {
			total := found.Of(c).Total()
			fmt.Printf(" |%6.1f %6.1f %5.1f", total.Lost, total.Waited, total.Wasted)
		}
		fmt.Println()
	}

	fmt.Printf("%-22s", "lost, waited, wasted")
	for _, c := range contenders {
		fmt.Printf(" |%19s", c.Key)
	}
	fmt.Println()
	var kinds []incident.Kind
	for _, i := range incidents {
		kinds = append(kinds, i.Kind)
		for _, rate := range rates {
			row(fmt.Sprintf("%-17s%5v", i.Name, rate), func(r *outcomes.Run) bool { return r.Incident.Name == i.Name && r.Setup.Rate == rate })
		}
	}
	fmt.Println()
	for _, kind := range slices.Compact(kinds) {
		row("all "+string(kind), func(r *outcomes.Run) bool { return r.Incident.Kind == kind })
	}
	for _, rate := range rates {
		row(fmt.Sprint("all at ", rate), func(r *outcomes.Run) bool { return r.Setup.Rate == rate })
	}
	row("total (mean of rates)", func(*outcomes.Run) bool { return true })
	fmt.Println()
}

func printTargets(targets []outcomes.Target) {
	for _, t := range targets {
		verdict := "MISSED"
		if t.Met {
			verdict = "met"
		}
		fmt.Printf("%-6s %s: %s (want %s)\n", verdict, t.Name, t.Got, t.Want)
	}
}

func printTimeline(run *outcomes.Run, step time.Duration) {
	fmt.Printf("%s, %s, %+v\n%8s %6s %6s %6s %7s %6s %8s\n", run.Incident.Name, run.Contender.Key, run.Setup,
		"from", "served", "held", "failed", "refused", "sent", "slowest")
	for tallies := range slices.Chunk(run.Timeline, max(int(step/incident.Interval), 1)) {
		var sum incident.Tally
		for _, t := range tallies {
			sum.Add(t)
		}
		var decisions []string
		for _, d := range sum.Decisions {
			decisions = append(decisions, fmt.Sprintf("%s %s ×%d %v", d.Policy, d.Name, d.Count, d.Figures))
		}
		fmt.Printf("%8v %6d %6d %6d %7d %6d %8v  %s\n", tallies[0].Start, sum.Served, sum.Held, sum.Failed, sum.Refused,
			sum.Attempts, sum.Slowest.Round(time.Millisecond), strings.Join(decisions, "; "))
	}
	fmt.Println()
}
