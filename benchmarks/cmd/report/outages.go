package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/seawall-go/seawall/benchmarks/outcomes"
	"github.com/seawall-go/seawall/internal/incident"
)

// unseenSeeds are not used for tuning.
var unseenSeeds = []uint64{100, 101}

// outages is every incident, played against every contender.
type outages struct {
	runs   outcomes.Runs
	trials []outcomes.Target
}

func simulateOutages() (o outages, err error) {
	progress("playing %d incidents", len(incident.All()))
	if o.runs, err = outcomes.Play(incident.All(), outcomes.Setups(outcomes.Rates, unseenSeeds), outcomes.Contenders()); err != nil {
		return o, err
	}
	o.trials, err = outcomes.Trials(outcomes.Seawall, unseenSeeds[0])
	return o, err
}

// Targets is how Standard did against each.
func (o outages) Targets() table {
	t := table{{"With no tuning", "Target", "Measured", ""}}
	for _, target := range append(o.runs.Targets(), o.trials...) {
		t.add(target.Name, target.Want, target.Got, verdict(target.Met))
	}
	return t
}

// Totals has a row for each contender.
func (o outages) Totals() table {
	t := table{{"", "Lost", "Waited", "Wasted"}}
	for _, c := range outcomes.Contenders() {
		total := o.runs.Of(c).Total()
		t.add(c.Name, number(total.Lost), number(total.Waited), number(total.Wasted))
	}
	return t
}

// Incidents has a row for each.
func (o outages) Incidents() table {
	cell := func(c incident.Costs) string {
		tenths := func(v float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", v), ".0") }
		return tenths(c.Lost) + " / " + tenths(math.Round(c.Waited)) + " / " + tenths(c.Wasted)
	}
	t := table{{"Incident", "What happens", "Seawall", "A timeout alone", "The least of any peer"}}
	for _, i := range incident.All() {
		runs := o.runs.Where(func(r *outcomes.Run) bool { return r.Incident.Name == i.Name })
		best, _ := runs.BestPeer()
		t.add(i.Name, i.About, cell(runs.Of(outcomes.Seawall).Total()), cell(runs.Of(outcomes.TimeoutAlone).Total()), cell(best))
	}
	return t
}
