package simulation

import (
	"bufio"
	"fmt"
	"io"
)

// WriteText writes the report for a terminal, with the verdict last.
func (r *Report) WriteText(out io.Writer) error {
	w := bufio.NewWriter(out)
	fmt.Fprintf(w, "%s, at %s\n\n", r.Pipeline, r.Traffic())
	fmt.Fprint(w, "Costs are in seconds of traffic: calls lost, time that callers waited, and attempts wasted.\n",
		"\"none\" is no protection, and ! marks a cost that is worse than standard's.\n\n")
	fmt.Fprintf(w, "%-17s", "")
	for _, c := range costs {
		fmt.Fprintf(w, " %8s%18s", c.name, "")
	}
	fmt.Fprintf(w, "\n%-17s", "incident")
	for range costs {
		fmt.Fprintf(w, " %8s  %8s%8s", "this", "standard", "none")
	}
	fmt.Fprintln(w)
	for _, o := range r.Incidents {
		writeRow(w, o)
	}
	writeRow(w, Outcome{Name: "total", Comparison: r.Total})

	for _, o := range r.Incidents {
		if len(o.Worse) > 0 {
			fmt.Fprintf(w, "\n%s (%s). %s\n", o.Name, o.Lasts(), o.About)
		}
		for _, f := range o.Worse {
			fmt.Fprintf(w, "  This %s (%s)\n    %s\n", f.Text, f.Blame(), o.Evidence(f))
		}
	}
	fmt.Fprintln(w)
	for _, note := range r.Notes {
		fmt.Fprintln(w, "Note:", note)
	}
	fmt.Fprintln(w, r.Verdict())
	for _, c := range r.Culprits() {
		fmt.Fprintf(w, "  in %2d: %v\n", len(c.Incidents), c.Cause)
	}
	return w.Flush()
}

func writeRow(w io.Writer, o Outcome) {
	fmt.Fprintf(w, "%-17s", o.Name)
	for _, c := range costs {
		mark := ""
		if o.isWorse(c.name) {
			mark = "!"
		}
		fmt.Fprintf(w, " %8s%-2s%8s%8s", figure(c.of(o.Costs)), mark, figure(c.of(o.Standard)), figure(c.of(o.Unprotected)))
	}
	fmt.Fprintln(w)
}

// figure writes a cost, with a decimal only where that tells something.
func figure(cost float64) string {
	if cost >= 100 {
		return fmt.Sprintf("%.0f", cost)
	}
	return fmt.Sprintf("%.1f", cost)
}
