package main

import (
	"fmt"
	"math"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/benchmarks/outcomes"
	"github.com/seawall-go/seawall/internal/incident"
)

// incidents is what each incident cost each contender.
type incidents struct {
	Peers      string
	Contenders []contender
	Each       []playedIncident
	Targets    targets
}

type contender struct {
	Key, Name string
	Peer      bool
}

type playedIncident struct {
	Name, About string
	Kind        incident.Kind
	Costs       map[string]incident.Costs // by the contender's key
}

func playIncidents(t *testing.T, r *results) {
	rates, seeds := outcomes.Rates, []uint64{1000, 1001} // those below 1000 are for tuning
	if *quick {
		rates, seeds = []float64{20}, []uint64{1}
	}
	progress("playing %d incidents", len(incident.All()))
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	runs, err := outcomes.Play(incident.All(), outcomes.Setups(rates, seeds), outcomes.Contenders())
	if err != nil {
		t.Fatal(err)
	}
	trials, err := outcomes.Trials(outcomes.Seawall, seeds[0])
	if err != nil {
		t.Fatal(err)
	}

	played := &incidents{Peers: versions("failsafe-go", "gobreaker", "go-zero", "kratos/aegis")}
	for _, t := range append(runs.Targets(), trials...) {
		played.Targets = append(played.Targets, target(t))
	}
	for _, c := range outcomes.Contenders() {
		played.Contenders = append(played.Contenders, contender{c.Key, c.Name, c.Peer})
	}
	for _, i := range incident.All() {
		costs := map[string]incident.Costs{}
		for _, c := range outcomes.Contenders() {
			costs[c.Key] = runs.Of(c).Where(func(r *outcomes.Run) bool { return r.Incident.Name == i.Name }).Total()
		}
		played.Each = append(played.Each, playedIncident{i.Name, i.About, i.Kind, costs})
	}
	r.Incidents = played
}

func (in *incidents) totals() map[string]incident.Costs {
	totals := map[string]incident.Costs{}
	for _, i := range in.Each {
		for key, costs := range i.Costs {
			totals[key] = totals[key].Plus(costs)
		}
	}
	return totals
}

// bestPeer returns the least of each cost among the peers.
func (in *incidents) bestPeer(costs map[string]incident.Costs) incident.Costs {
	best := incident.Costs{Lost: math.Inf(1), Waited: math.Inf(1), Wasted: math.Inf(1)}
	for _, c := range in.Contenders {
		if own := costs[c.Key]; c.Peer {
			best = incident.Costs{Lost: min(best.Lost, own.Lost), Waited: min(best.Waited, own.Waited), Wasted: min(best.Wasted, own.Wasted)}
		}
	}
	return best
}

// shares are Seawall's costs as multiples of another's.
type shares struct{ Lost, Waited, Wasted string }

// AgainstBestPeer compares each total with that of the peer that is best at it.
func (in *incidents) AgainstBestPeer() shares {
	totals := in.totals()
	ours, best := totals[outcomes.Seawall.Key], in.bestPeer(totals)
	return shares{times(ours.Lost / best.Lost), times(ours.Waited / best.Waited), times(ours.Wasted / best.Wasted)}
}

// Totals has a row for each contender.
func (in *incidents) Totals() table {
	t, totals := table{{"", "Lost", "Waited", "Wasted"}}, in.totals()
	for _, c := range in.Contenders {
		t.add(c.Name, number(totals[c.Key].Lost), number(totals[c.Key].Waited), number(totals[c.Key].Wasted))
	}
	return t
}

// Table has a row for each incident.
func (in *incidents) Table() table {
	cell := func(c incident.Costs) string {
		tenths := func(v float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", v), ".0") }
		return tenths(c.Lost) + " / " + tenths(math.Round(c.Waited)) + " / " + tenths(c.Wasted)
	}
	t := table{{"Incident", "What happens", "Seawall", "A timeout alone", "The least of any peer"}}
	for _, i := range in.Each {
		t.add(i.Name, i.About, cell(i.Costs[outcomes.Seawall.Key]), cell(i.Costs[outcomes.TimeoutAlone.Key]), cell(in.bestPeer(i.Costs)))
	}
	return t
}

// beaten names, for each cost, the incidents in which some peer's is clearly less.
type beaten struct{ Lost, Waited, Wasted names }

// BetterWithATimeout names the incidents in which a timeout alone loses less, by
// at least half a second of traffic.
func (in *incidents) BetterWithATimeout() (found names) {
	for _, i := range in.Each {
		if i.Costs[outcomes.Seawall.Key].Lost >= i.Costs[outcomes.TimeoutAlone.Key].Lost+0.5 {
			found = append(found, "`"+i.Name+"`")
		}
	}
	return found
}

// Beaten judges by [incident.Costs.Exceeds].
func (in *incidents) Beaten() (b beaten) {
	for _, i := range in.Each {
		lost, waited, wasted := i.Costs[outcomes.Seawall.Key].Exceeds(in.bestPeer(i.Costs))
		for list, more := range map[*names]bool{&b.Lost: lost, &b.Waited: waited, &b.Wasted: wasted} {
			if more {
				*list = append(*list, "`"+i.Name+"`")
			}
		}
	}
	return b
}
