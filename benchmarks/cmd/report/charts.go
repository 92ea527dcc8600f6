package main

import (
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

// A panel is a titled set of horizontal bars.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	name  string
	value float64
	label string
}

func overheadPanels(rows timedRows) []panel {
	var panels []panel
	for _, row := range rows {
		if row.Group == "four policies" {
			p := panel{title: "Four policies; the function " + row.Name}
			for _, m := range row.Timings {
				p.bars = append(p.bars, bar{strings.Replace(m.Contender, overhead.WithTimeout, "WithTimeout alone", 1), m.median(), nanoseconds(m.median())})
			}
			panels = append(panels, p)
		}
	}
	return panels
}

var (
	ours   = color.RGBA{R: 0x0b, G: 0x6e, B: 0x99, A: 0xff}
	theirs = color.RGBA{R: 0xb4, G: 0xbc, B: 0xc4, A: 0xff}
	sans   = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11}
)

// writeChart draws panels one above another, to one scale.
func writeChart(path string, panels []panel) error {
	plots, longest := make([][]*plot.Plot, len(panels)), 0.0
	for i, p := range panels {
		drawn, err := p.plot()
		if err != nil {
			return err
		}
		plots[i], longest = []*plot.Plot{drawn}, max(longest, drawn.X.Max)
	}
	const pad = 14
	return writeSVG(path, 560, vg.Length(len(panels)*(22*len(panels[0].bars)+40)), func(whole draw.Canvas) {
		tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
		for i, cell := range plot.Align(plots, tiles, whole) {
			plots[i][0].X.Max = longest
			plots[i][0].Draw(cell[0])
		}
	})
}

// writeSVG writes what paint draws on a white ground.
func writeSVG(path string, width, height vg.Length, paint func(draw.Canvas)) error {
	canvas := vgsvg.New(width, height)
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	paint(whole)

	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	// Few readers have Liberation Sans. Arial has the same widths.
	text := strings.ReplaceAll(svg.String(), "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,sans-serif")
	return writeFile(path, text)
}

func (p panel) plot() (*plot.Plot, error) {
	drawn := plot.New()
	var labels plotter.XYLabels
	for _, b := range slices.Backward(p.bars) { // the first at the top
		chart, err := plotter.NewBarChart(plotter.Values{b.value}, 14)
		if err != nil {
			return nil, err
		}
		chart.Horizontal, chart.XMin, chart.Color, chart.LineStyle.Width = true, float64(len(labels.XYs)), theirs, 0
		if b.name == overhead.Seawall {
			chart.Color = ours
		}
		drawn.Add(chart)
		labels.XYs, labels.Labels = append(labels.XYs, plotter.XY{X: b.value, Y: chart.XMin}), append(labels.Labels, b.label+" · "+b.name)
	}
	figures, err := plotter.NewLabels(labels)
	if err != nil {
		return nil, err
	}
	figures.Offset = vg.Point{X: 5, Y: 2}
	for i := range figures.TextStyle {
		figures.TextStyle[i].Font, figures.TextStyle[i].YAlign = sans, draw.YCenter
	}
	drawn.Add(figures)
	drawn.HideAxes()
	drawn.X.Min, drawn.X.Max = 0, drawn.X.Max*1.25 // room for a wider font than ours
	drawn.Title.Text, drawn.Title.Padding = p.title, 6
	drawn.Title.TextStyle.Font = font.From(sans, 12)
	return drawn, nil
}
