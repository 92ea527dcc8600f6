package simulation

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/incident"
)

//go:embed page.html
var pageText string

// WritePage writes the report as a page that has no script, and loads nothing.
func (r *Report) WritePage(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{"figure": figure, "chart": r.chartOf}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}

// A chart is an incident's three timelines, on the same scales. Its unit of
// width is a column, and of height a call.
type chart struct {
	Columns, Height int
	// From and Width place the incident itself.
	From  int
	Width float64
	Ticks []tick
	// Ending labels a timeline that ends early, because its calls go well.
	Ending string
	Lanes  []lane
}

// CallHeight is one call's share of the tallest column.
func (c chart) CallHeight() float64 { return 1 / float64(c.Height) }

type tick struct {
	Percent float64
	Label   string
}

type lane struct {
	Name  string
	Costs []laneCost
	Areas []area
	// RecoveredAt is where the timeline ends early, in percent, or zero.
	RecoveredAt int
}

type laneCost struct {
	Name, Figure string
	Worse        bool
}

// An area is the calls that had one fate.
type area struct {
	Fate, Path string
	Calls      int
}

// fates are stacked in this order, from the bottom.
var fates = []struct {
	name string
	of   func(incident.Tally) int
}{
	{"served", func(t incident.Tally) int { return t.Served }},
	{"held", func(t incident.Tally) int { return t.Held }},
	{"failed", func(t incident.Tally) int { return t.Failed }},
	{"refused", func(t incident.Tally) int { return t.Refused }},
}

func calls(t incident.Tally) int { return t.Served + t.Held + t.Failed + t.Refused }

const (
	mostColumns    = 120
	callsPerColumn = 4  // fewer would draw only noise
	roomForLabel   = 72 // percent of a lane, on a phone
)

// entriesOf returns a run's timeline, up to the last entry in which a call began.
func entriesOf(run incident.Result) []incident.Tally {
	entries := run.Timeline
	for len(entries) > 0 && calls(entries[len(entries)-1]) == 0 {
		entries = entries[:len(entries)-1]
	}
	return entries
}

func (r *Report) chartOf(o Outcome) chart {
	const leadIn = int(incident.LeadIn / incident.Interval)
	entries := leadIn + int(o.runs[0].Setup.Lasts/incident.Interval) + 1
	for _, run := range o.runs {
		entries = max(entries, len(entriesOf(run)))
	}
	merged := int(math.Ceil(max(float64(entries)/mostColumns, min(callsPerColumn/r.Rate/incident.Interval.Seconds(), 4))))
	// The first few are left out, so that the incident starts with a column.
	skipped, column := leadIn%merged, time.Duration(merged)*incident.Interval
	c := chart{Columns: (entries - skipped + merged - 1) / merged, Height: 1, From: leadIn / merged, Width: o.Seconds / column.Seconds(), Ending: "recovered"}
	if o.runs[0].Endless {
		c.Width, c.Ending = float64(c.Columns-c.From), "and so on"
	}
	c.Ticks = ticks(time.Duration(c.From)*column, time.Duration(c.Columns)*column)
	for n, name := range []string{r.Pipeline, "standard", "no protection"} {
		run, columns, end := o.runs[n], make([]incident.Tally, c.Columns), 0
		for i, t := range entriesOf(run) {
			if i >= skipped {
				end = (i - skipped) / merged
				columns[end].Add(t)
				c.Height = max(c.Height, calls(columns[end]))
			}
		}
		l := lane{Name: name, Areas: stack(columns)}
		if percent := 100 * (end + 1) / c.Columns; run.Recovered && percent <= roomForLabel {
			l.RecoveredAt = max(percent, 1)
		}
		for _, cost := range costs {
			l.Costs = append(l.Costs, laneCost{cost.name, figure(cost.of(run.Costs)), n == 0 && o.isWorse(cost.name)})
		}
		c.Lanes = append(c.Lanes, l)
	}
	return c
}

// stack draws upwards from zero, which in SVG is towards the negative.
func stack(columns []incident.Tally) []area {
	var areas []area
	below := make([]int, len(columns))
	for _, fate := range fates {
		var path strings.Builder
		total := 0
		for x, t := range columns {
			if n := fate.of(t); n > 0 {
				fmt.Fprintf(&path, "M%d %dh1v%dh-1z", x, -below[x], -n)
				below[x], total = below[x]+n, total+n
			}
		}
		if total > 0 {
			areas = append(areas, area{fate.name, path.String(), total})
		}
	}
	return areas
}

// ticks marks a few round times, counted from the incident's start.
func ticks(leadIn, span time.Duration) []tick {
	var step time.Duration
	for _, seconds := range []int{1, 2, 5, 10, 20, 30, 60} {
		if step = time.Duration(seconds) * time.Second; span <= 6*step {
			break
		}
	}
	var all []tick
	for at := time.Duration(0); at+leadIn < span*90/100; at += step {
		all = append(all, tick{math.Round(1000*float64(at+leadIn)/float64(span)) / 10, fmt.Sprintf("%.0f s", at.Seconds())})
	}
	return all
}
