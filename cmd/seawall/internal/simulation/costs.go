package simulation

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/incident"
)

// A cost is one of the three of [incident.Costs].
type cost struct {
	name string
	of   func(incident.Costs) float64
	// describe says in plain words how a run came to cost more than standard's.
	describe func(file, standard incident.Result) string
}

var costs = []cost{
	{"lost", func(c incident.Costs) float64 { return c.Lost }, describeLost},
	{"waited", func(c incident.Costs) float64 { return c.Waited }, describeWaited},
	{"wasted", func(c incident.Costs) float64 { return c.Wasted }, describeWasted},
}

// CostNames returns the names of the costs.
func CostNames() []string {
	var names []string
	for _, c := range costs {
		names = append(names, c.name)
	}
	return names
}

func costNamed(name string) cost { return costs[slices.Index(CostNames(), name)] }

// fewestCalls keeps a verdict from resting on a call or two, which at a low
// rate are seconds of traffic.
const fewestCalls = 3

func (c cost) exceeds(r, other incident.Result) bool {
	ours, theirs := c.of(r.Costs), c.of(other.Costs)
	return incident.Above(ours, theirs) && math.Round((ours-theirs)*r.Setup.Rate) >= fewestCalls
}

// sum adds up the entries of a timeline that start before a time.
func sum(r incident.Result, before time.Duration) incident.Tally {
	var all incident.Tally
	for _, t := range r.Timeline {
		if t.Start < before {
			all.Add(t)
		}
	}
	return all
}

func whole(r incident.Result) incident.Tally { return sum(r, math.MaxInt64) }

func describeLost(file, standard incident.Result) string {
	verb, count := "fails", func(t incident.Tally) int { return t.Failed }
	ours, theirs := whole(file), whole(standard)
	if ours.Refused-theirs.Refused > ours.Failed-theirs.Failed {
		verb, count = "refuses", func(t incident.Tally) int { return t.Refused }
	}
	lingers := file.Back > 2*standard.Back+2*time.Second
	switch {
	case file.Endless: // it has no before or after
	case count(sum(file, 0)) > count(sum(standard, 0)):
		return fmt.Sprintf("%s %d calls, some before the incident begins, where standard %[1]s %[3]d", verb, count(ours), count(theirs))
	case lingers && !file.Recovered:
		return fmt.Sprintf("still %s calls %s after it is over, when the run ends", verb, spoken(file.Back))
	case lingers:
		return fmt.Sprintf("%s calls for %s after it is over", verb, spoken(file.Back))
	}
	return fmt.Sprintf("%s %d calls, where standard %[1]s %[3]d", verb, count(ours), count(theirs))
}

func describeWaited(file, standard incident.Result) string {
	if ours, theirs := whole(file).Slowest, whole(standard).Slowest; ours > theirs+theirs/4 {
		return fmt.Sprintf("keeps a caller waiting for up to %s, where standard's longest call takes %s", spoken(ours), spoken(theirs))
	}
	inAll := func(r incident.Result) float64 { return r.Waited * r.Setup.Rate }
	return fmt.Sprintf("keeps callers waiting for %.0f s in all, and standard for %.0f s", inAll(file), inAll(standard))
}

func describeWasted(file, standard incident.Result) string {
	return fmt.Sprintf("sends %.0f attempts that serve no caller, where standard sends %.0f", file.Wasted*file.Setup.Rate, standard.Wasted*file.Setup.Rate)
}

// spoken writes a duration as people say it.
func spoken(d time.Duration) string {
	switch {
	case d.Round(time.Millisecond) < time.Second:
		return fmt.Sprintf("%.3g ms", d.Truncate(time.Microsecond).Seconds()*1000)
	case d < 10*time.Second:
		return fmt.Sprintf("%.2g s", d.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}
