package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

// peers are the contenders that a team might use instead. The others are
// floors, which do less, or Seawall set up another way.
var peers = []string{overhead.Assembled, overhead.Failsafe, overhead.Gobreaker, overhead.Retryable, "backoff", "semaphore", "gobreaker distributed"}

type reason struct {
	rows *regexp.Regexp // matches "group: row/peer"
	text string
}

// reasons say why a peer can be faster. The first that matches is given.
var reasons = []reason{
	{regexp.MustCompile(`/go-retryablehttp$`), "It only retries, with no deadline, slot or circuit."},
	{regexp.MustCompile(`/semaphore$`), "A semaphore keeps no counts, and judges no result."},
	{regexp.MustCompile(`Open, then done/`), "Seawall holds the call until `done`, and watches its context. The peer makes a plain call."},
	{regexp.MustCompile(`^gRPC failures: a refusal`), "Seawall gives each refusal a gRPC status."},
	{regexp.MustCompile(`refus(ing|al by the circuit)/(gobreaker|assembled)`), "Both read the clock once. Seawall also sets up a call, and counts the refusal."},
	{regexp.MustCompile(`^gRPC.*(loopback|retried).*/failsafe-go$`), "Seawall's timeout is a deadline, which gRPC sends to the server. failsafe-go's is not sent."},
	{regexp.MustCompile(`^(HTTP|gRPC) failures.*/failsafe-go$`), "Seawall works out whether each failed request left, so that it never repeats a write."},
	{regexp.MustCompile(`^HTTP.*/failsafe-go$`), "Seawall holds the slot until the body ends, and times each read."},
	{regexp.MustCompile(``), "No cause is known."},
}

// A loss is a row in which a peer was faster.
type loss struct {
	row, peer, why string
	ratio          float64
	clear          bool // in three rounds of four
}

// losses has the worst first.
func (rows timedRows) losses() (all []loss) {
	for _, row := range rows {
		for _, m := range row.Timings {
			if ratio := row.seawall().over(m); slices.Contains(peers, m.Contender) && ratio > 1 {
				i := slices.IndexFunc(reasons, func(r reason) bool { return r.rows.MatchString(row.title() + "/" + m.Contender) })
				all = append(all, loss{row.title(), m.Contender, reasons[i].text, ratio, quantile(0.25, row.seawall().ratios(m)) > 1})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b loss) int { return cmp.Compare(b.ratio, a.ratio) })
	return all
}

// Losses lists them all, or is nil.
func (rows timedRows) Losses() table {
	t := table{{"Row", "Peer", "Seawall's time against it", "Why"}}
	for _, l := range rows.losses() {
		if !l.clear {
			l.why = "Within the noise."
		}
		t.add(l.row, l.peer, times(l.ratio), l.why)
	}
	return t.orNil()
}

// ClearLosses has the worst row for each reason, so that its length is bounded. It
// is nil if there is none.
func (rows timedRows) ClearLosses() table {
	t, all := table{{"Row", "Peer", "Ratio", "Why"}}, rows.losses()
	for _, r := range reasons {
		alike := slices.DeleteFunc(slices.Clone(all), func(l loss) bool { return !l.clear || l.why != r.text })
		if len(alike) == 0 {
			continue
		}
		worst := alike[0]
		if len(alike) > 1 {
			worst.row += fmt.Sprintf(" (the worst of %d)", len(alike))
		}
		t.add(worst.row, worst.peer, times(worst.ratio), worst.why)
	}
	return t.orNil()
}
