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
	From, Width float64
	Ticks       []tick
	Lanes       []lane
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
	callsPerColumn = 4 // fewer would draw only noise
)

func (r *Report) chartOf(o Outcome) chart {
	entries := 1 // up to the last in which a call began
	for _, run := range o.runs {
		for i, t := range run.Timeline {
			if calls(t) > 0 {
				entries = max(entries, i+1)
			}
		}
	}
	entries = max(entries, int((incident.LeadIn+o.runs[0].Setup.Lasts)/incident.Interval)+1)
	merged := int(math.Ceil(max(float64(entries)/mostColumns, min(callsPerColumn/r.Rate/incident.Interval.Seconds(), 4))))
	column := time.Duration(merged) * incident.Interval
	c := chart{
		Columns: (entries + merged - 1) / merged, Height: 1,
		From: incident.LeadIn.Seconds() / column.Seconds(), Width: o.Seconds / column.Seconds(),
	}
	c.Ticks = ticks(time.Duration(c.Columns) * column)
	for n, name := range []string{r.Pipeline, "standard", "no protection"} {
		run, columns := o.runs[n], make([]incident.Tally, c.Columns)
		for i, t := range run.Timeline[:min(entries, len(run.Timeline))] {
			columns[i/merged].Add(t)
			c.Height = max(c.Height, calls(columns[i/merged]))
		}
		l := lane{Name: name, Areas: stack(columns)}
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
func ticks(span time.Duration) []tick {
	var step time.Duration
	for _, seconds := range []time.Duration{1, 2, 5, 10, 20, 30, 60} {
		if step = seconds * time.Second; span <= 6*step {
			break
		}
	}
	var all []tick
	for at := time.Duration(0); at+incident.LeadIn < span*95/100; at += step {
		all = append(all, tick{math.Round(1000*float64(at+incident.LeadIn)/float64(span)) / 10, fmt.Sprintf("%.0f s", at.Seconds())})
	}
	return all
}
