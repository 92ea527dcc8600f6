package main

import (
	"cmp"
	"image/color"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/seawall-go/seawall/benchmarks/outcomes"
)

// writeCostChart draws the three costs side by side, with a row for each
// contender, from the fewest calls lost to the most.
func writeCostChart(path string, played *incidents) error {
	type row struct {
		name  string
		costs [3]float64
	}
	var rows []row
	var longest [3]float64
	totals := played.totals()
	for _, c := range played.Contenders {
		if c.Key == outcomes.Classic.Key {
			continue
		}
		total := totals[c.Key]
		rows = append(rows, row{c.Name, [3]float64{total.Lost, total.Waited, total.Wasted}})
		for i, cost := range rows[len(rows)-1].costs {
			longest[i] = max(longest[i], cost)
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.costs[0], b.costs[0]) })

	const pad, names, column, bars, line = 14, 225, 150, 108, 21
	height := vg.Length(2*pad + line*(len(rows)+2))
	return writeSVG(path, 2*pad+names+3*column, height, func(c draw.Canvas) {
		// Text runs to the right, where there is room for a wider font than ours.
		write := func(x, y vg.Length, ink color.Color, size font.Length, s string) {
			style := text.Style{Color: ink, Font: font.From(sans, size), YAlign: draw.YCenter, Handler: plot.DefaultTextHandler}
			c.FillText(style, vg.Point{X: x, Y: y + 2}, s)
		}
		left := func(i int) vg.Length { return vg.Length(pad + names + i*column) }
		y := height - pad - line/2
		for i, title := range []string{"Calls lost", "Time callers waited", "Attempts wasted"} {
			write(left(i), y, color.Black, 12, title)
		}
		for _, r := range rows {
			y -= line
			fill, ink := theirs, color.Color(color.Black)
			if r.name == outcomes.Seawall.Name {
				fill, ink = ours, ours
			}
			write(pad, y, ink, 11, r.name)
			for i, cost := range r.costs {
				from, to := left(i), left(i)+vg.Length(bars*cost/longest[i])
				c.FillPolygon(fill, []vg.Point{{X: from, Y: y - 7}, {X: to, Y: y - 7}, {X: to, Y: y + 7}, {X: from, Y: y + 7}})
				write(to+5, y, ink, 11, strconv.FormatFloat(cost, 'f', 0, 64))
			}
		}
		write(left(0), y-line-3, color.Gray{Y: 0x60}, 10, "Seconds of traffic, summed over every simulated incident. Less is better.")
	})
}
