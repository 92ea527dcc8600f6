package main

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// timedRows are in the order of their tables.
type timedRows []timedRow

// A timedRow is one job. Its first timing is Seawall's.
type timedRow struct {
	Group, Name string
	Timings     []timing
}

// A timing is what a call costs one contender.
type timing struct {
	Contender     string
	Nanoseconds   []float64 // in each round
	Allocs, Bytes float64   // the mean
}

func (rows timedRows) index(group, name string) int {
	return slices.IndexFunc(rows, func(r timedRow) bool { return r.Group == group && r.Name == name })
}

// with returns rows, with newer ones added or put in their place.
func (rows timedRows) with(newer timedRows) timedRows {
	for _, row := range newer {
		if i := rows.index(row.Group, row.Name); i >= 0 {
			rows[i] = row
		} else {
			rows = append(rows, row)
		}
	}
	rank := func(r timedRow) int {
		if group, ok := strings.CutSuffix(r.Group, onAllCores); ok {
			return len(groups) + 1 + rankOf(group)
		}
		return rankOf(r.Group)
	}
	slices.SortStableFunc(rows, func(a, b timedRow) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Group, b.Group)) })
	return rows
}

// pair returns Seawall's timing in a row, and another contender's.
func (rows timedRows) pair(group, name, contender string) (ours, theirs timing, ok bool) {
	if i := rows.index(group, name); i >= 0 {
		for _, m := range rows[i].Timings {
			if m.Contender == contender {
				return rows[i].seawall(), m, true
			}
		}
	}
	return ours, theirs, false
}

func (r timedRow) seawall() timing { return r.Timings[0] }

func (r timedRow) title() string { return r.Group + ": " + r.Name }

func (m *timing) add(nanoseconds, allocs, bytes float64) {
	m.Nanoseconds = append(m.Nanoseconds, math.Round(100*nanoseconds)/100)
	n := float64(len(m.Nanoseconds))
	m.Allocs += (allocs - m.Allocs) / n
	m.Bytes += (bytes - m.Bytes) / n
}

func quantile(q float64, values []float64) float64 {
	return stat.Quantile(q, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func (m timing) median() float64 { return quantile(0.5, m.Nanoseconds) }

// spread is half the interquartile range, as a share of the median.
func (m timing) spread() float64 {
	return (quantile(0.75, m.Nanoseconds) - quantile(0.25, m.Nanoseconds)) / 2 / m.median()
}

// ratios returns m's time as a multiple of other's, in each round.
func (m timing) ratios(other timing) []float64 {
	ratios := slices.Clone(m.Nanoseconds)
	for i := range ratios {
		ratios[i] /= other.Nanoseconds[i]
	}
	return ratios
}

func (m timing) over(other timing) float64 { return quantile(0.5, m.ratios(other)) }

// above returns what m costs beyond floor, in each round.
func (m timing) above(floor timing) timing {
	more := timing{m.Contender, slices.Clone(m.Nanoseconds), m.Allocs - floor.Allocs, m.Bytes - floor.Bytes}
	for i := range more.Nanoseconds {
		more.Nanoseconds[i] -= floor.Nanoseconds[i]
	}
	return more
}
