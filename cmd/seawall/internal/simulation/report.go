package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/policies"
)

// A Report is all that a simulation found. Its JSON is described in
// docs/configure/cli.md.
type Report struct {
	Pipeline       string     `json:"pipeline"`
	Rate           float64    `json:"rate"`
	LatencySeconds float64    `json:"latency_seconds"`
	Worse          bool       `json:"worse"`
	Total          Comparison `json:"total"`
	Incidents      []Outcome  `json:"incidents"`
	Notes          []string   `json:"notes"`
}

// A Comparison is the pipeline's costs, beside the two yardsticks'.
type Comparison struct {
	incident.Costs
	Standard    incident.Costs `json:"standard"`
	Unprotected incident.Costs `json:"unprotected"`
}

// An Outcome is what one incident cost.
type Outcome struct {
	Name    string        `json:"name"`
	Kind    incident.Kind `json:"kind"`
	About   string        `json:"about"`
	Seconds float64       `json:"seconds"`
	Comparison
	Worse                []Finding `json:"worse"`
	WorseThanUnprotected []string  `json:"worse_than_unprotected"`

	runs [3]incident.Result // in the order of a Comparison
}

// A Finding is a cost that is worse than standard's.
type Finding struct {
	Cost string `json:"cost"`
	Text string `json:"text"`
	// Causes is empty, and Mended nil, if the replays ran out.
	Causes []Cause `json:"causes"`
	// Mended is the cost when the causes are put back to standard's.
	Mended *float64 `json:"cost_without_causes"`
}

// A Cause is a setting, or a whole section.
type Cause struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
}

func (c Cause) String() string {
	return fmt.Sprintf("%s: %s, %v", c.Setting, c.Value, policies.Origin{File: c.File, Line: c.Line})
}

func causesOf(differences []policies.Difference) []Cause {
	var causes []Cause
	for _, d := range differences {
		causes = append(causes, Cause{strings.TrimSuffix(d.Section+"."+d.Key, "."), d.Value, d.Origin.File, d.Origin.Line})
	}
	return causes
}

// slowForStandard is a latency at which standard's attempt timeout begins to cut answers.
const slowForStandard = 3 * time.Second

func newReport(t Traffic, outcomes []Outcome) *Report {
	r := &Report{Rate: t.Rate, LatencySeconds: t.Latency.Seconds(), Incidents: outcomes, Notes: []string{}}
	var harmed, harmedButNoWorse, cutShort []string
	var unexplained int
	for _, o := range outcomes {
		r.Total = Comparison{r.Total.Plus(o.Costs), r.Total.Standard.Plus(o.Standard), r.Total.Unprotected.Plus(o.Unprotected)}
		r.Worse = r.Worse || len(o.Worse) > 0
		switch {
		case !slices.Contains(o.WorseThanUnprotected, "lost"):
		case o.isWorse("lost"):
			harmed = append(harmed, o.Name)
		default:
			harmedButNoWorse = append(harmedButNoWorse, o.Name)
		}
		if o.runs[0].CutShort {
			cutShort = append(cutShort, o.Name)
		}
		if slices.ContainsFunc(o.Worse, func(f Finding) bool { return f.Mended == nil }) {
			unexplained++
		}
	}
	if harmed != nil {
		r.Notes = append(r.Notes, "It loses more calls than no protection would in: "+strings.Join(harmed, ", ")+".")
	}
	if harmedButNoWorse != nil {
		r.Notes = append(r.Notes, "Though no worse than standard, it loses more calls than no protection would in: "+strings.Join(harmedButNoWorse, ", ")+".")
	}
	if cutShort != nil {
		r.Notes = append(r.Notes, "It sends so many attempts that these were stopped early, and would cost more than is shown: "+strings.Join(cutShort, ", ")+".")
	}
	if unexplained > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Replays are limited, and ran out before finding every cause in %d of the incidents. Mend the settings that are named, and run it again.", unexplained))
	}
	if len(outcomes) < len(incident.All()) {
		r.Notes = append(r.Notes, "The overloads are left out: so few calls overload nothing.")
	}
	if t.Latency >= slowForStandard {
		r.Notes = append(r.Notes, "standard is not meant for answers this slow, so it is a poor yardstick: compare with no protection too.")
	}
	return r
}

// WorseIn counts the incidents in which any of the named costs is worse than standard's.
func (r *Report) WorseIn(costs ...string) int {
	var n int
	for _, o := range r.Incidents {
		if slices.ContainsFunc(costs, o.isWorse) {
			n++
		}
	}
	return n
}

func (o Outcome) isWorse(cost string) bool {
	return slices.ContainsFunc(o.Worse, func(f Finding) bool { return f.Cost == cost })
}

// Lasts is the incident's length, in words.
func (o Outcome) Lasts() string {
	if o.runs[0].Endless {
		return "does not end"
	}
	return spoken(o.runs[0].Setup.Lasts)
}

// Traffic is the rate and latency, in words.
func (r *Report) Traffic() string {
	return fmt.Sprintf("%v calls a second, answered in %s", r.Rate, spoken(r.Incidents[0].runs[0].Setup.Latency))
}

// Verdict is the report in a sentence.
func (r *Report) Verdict() string {
	if !r.Worse {
		return fmt.Sprintf("%s does no worse than standard in any of %d incidents.", r.Pipeline, len(r.Incidents))
	}
	return fmt.Sprintf("%s does worse than standard in %d of %d incidents.", r.Pipeline, r.WorseIn(CostNames()...), len(r.Incidents))
}

// Evidence gives the figures behind one of o's findings.
func (o Outcome) Evidence(f Finding) string {
	c := costNamed(f.Cost)
	if f.Mended == nil {
		return fmt.Sprintf("%s %s; under standard, %s", f.Cost, figure(c.of(o.Costs)), figure(c.of(o.Standard)))
	}
	setting := "setting"
	if len(f.Causes) > 1 {
		setting = "settings"
	}
	return fmt.Sprintf("%s %s; replayed with standard's %s instead, %s", f.Cost, figure(c.of(o.Costs)), setting, figure(*f.Mended))
}

// Blame lists the causes.
func (f Finding) Blame() string {
	var all []string
	for _, c := range f.Causes {
		all = append(all, c.String())
	}
	return cmp.Or(strings.Join(all, "; "), "cause not found")
}

// A Culprit is a cause, with the incidents that it makes worse.
type Culprit struct {
	Cause
	Incidents []string
}

// Culprits returns every cause, that of the most incidents first.
func (r *Report) Culprits() []Culprit {
	var all []Culprit
	for _, o := range r.Incidents {
		for _, f := range o.Worse {
			for _, cause := range f.Causes {
				at := slices.IndexFunc(all, func(c Culprit) bool { return c.Cause == cause })
				if at < 0 {
					at, all = len(all), append(all, Culprit{Cause: cause})
				}
				all[at].Incidents = slices.Compact(append(all[at].Incidents, o.Name))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Culprit) int { return cmp.Compare(len(b.Incidents), len(a.Incidents)) })
	return all
}
