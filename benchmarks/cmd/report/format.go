package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A table is Markdown. Its first row is the heading.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// orNil returns nil for a table with only its heading.
func (t table) orNil() table {
	if len(t) == 1 {
		return nil
	}
	return t
}

func (t table) String() string {
	var text strings.Builder
	for i, row := range t {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	return text.String()
}

// number gives three significant figures, or all of a whole number's.
func number(v float64) string {
	if v == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', min(max(2-int(math.Floor(math.Log10(math.Abs(v)))), 0), 2), 64)
}

func scaled(v float64, units ...string) string {
	for ; v >= 1000 && len(units) > 1; v /= 1000 {
		units = units[1:]
	}
	return number(v) + " " + units[0]
}

func nanoseconds(ns float64) string { return scaled(ns, "ns", "µs", "ms", "s") }
func bytes(n float64) string {
	return strings.Replace(scaled(math.Round(n), "B", "kB", "MB"), ".0 B", " B", 1)
}
func times(ratio float64) string   { return number(ratio) + "×" }
func percent(share float64) string { return number(100*share) + "%" }

func duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	return nanoseconds(float64(d))
}

// names print as a list in a sentence.
type names []string

func (n names) String() string { return strings.Join(n, ", ") }
