package main

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/seawall-go/seawall/internal/suggest"
	"github.com/seawall-go/seawall/policies"
)

func explainCommand(l *loader) *cobra.Command {
	var (
		name   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "explain FILE...",
		Short: "Print each pipeline's chain, where each value came from, and its worst case",
		Args:  needFiles,
		RunE: func(cmd *cobra.Command, files []string) error {
			r, err := l.load(files)
			if err != nil {
				return err
			}
			chosen, err := choose(definitionsOf(r), name)
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(jsonOf(chosen))
			}
			return printAll(cmd.OutOrStdout(), chosen)
		},
	}
	cmd.Flags().StringVar(&name, "pipeline", "", "explain only the pipeline, or shared definition, of this `name`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, for tools")
	return cmd
}

// choose prefers pipelines to shared definitions, of the name if one is given.
func choose(all iter.Seq[definition], name string) ([]definition, error) {
	var (
		chosen []definition
		names  []string
	)
	for d := range all {
		if names = append(names, d.Name); name == "" || name == d.Name {
			chosen = append(chosen, d)
		}
	}
	if name != "" && chosen == nil {
		return nil, fmt.Errorf("no pipeline is named %q%s", name, suggest.Hint(name, names))
	}
	if first := slices.IndexFunc(chosen, func(d definition) bool { return !d.Shared }); first >= 0 {
		chosen = chosen[first:]
	}
	return chosen, nil
}

func printAll(out io.Writer, definitions []definition) error {
	if len(definitions) == 0 {
		fmt.Fprintln(out, "The files define nothing.")
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, d := range definitions {
		if i > 0 {
			fmt.Fprintln(w)
		}
		d.print(w)
	}
	return w.Flush()
}

func (d definition) print(w io.Writer) {
	fmt.Fprintf(w, "%s (%v)", d.Name, d.Origin)
	if d.Extends != "" {
		fmt.Fprintf(w, ", extends %s", d.Extends)
	}
	fmt.Fprint(w, "\n\n")
	for i, stage := range d.Chain {
		label := fmt.Sprintf("%d. %s", i+1, stage.Section)
		if stage.SharedWith != "" {
			fmt.Fprintf(w, "  %s\tshared\t\twith %s, state and all\n", label, stage.SharedWith)
			label = ""
		}
		if len(stage.Values) == 0 {
			fmt.Fprintf(w, "  %s\ton\t\t%s\n", label, provenance(stage.Origin, false, stage.Lock))
		}
		for _, v := range stage.Values {
			fmt.Fprintf(w, "  %s\t%s\t%v\t%s\n", label, v.Key, v.Value, provenance(v.Origin, v.Default, v.Lock)+bounds(v))
			label = ""
		}
	}
	for _, stage := range d.Absent {
		fmt.Fprintf(w, "     %s\toff\t\t%s\n", stage.Section, provenance(stage.Origin, false, stage.Lock))
	}
	if v := d.Idempotent; d.has("retry") || isStated(v.Origin) || isStated(v.Lock) {
		fmt.Fprintf(w, "     idempotent\t%v\t\t%s\n", v.Value, provenance(v.Origin, v.Default, v.Lock))
	}
	fmt.Fprintf(w, "\n  Longest call:\t%s\n  Retries add:\t%s\n", d.longestText(), d.retriesText())
	if d.has("hedge") {
		fmt.Fprintf(w, "  Hedges add:\t%s to each try; %s\n", count(int(d.racers()-1), "attempt"), d.budgetText("hedge", "calls"))
	}
	for _, e := range d.effects() {
		fmt.Fprintf(w, "  %s:\t%s\n", e.topic, e.text)
	}
}

func provenance(origin policies.Origin, isDefault bool, lock policies.Origin) string {
	var parts []string
	switch {
	case isDefault && origin.File != "":
		parts = append(parts, "default, unset at "+origin.String())
	case isDefault:
		parts = append(parts, "default")
	case origin.File != "":
		parts = append(parts, origin.String())
	}
	if lock.File != "" {
		parts = append(parts, "locked at "+lock.String())
	}
	return strings.Join(parts, ", ")
}

func bounds(v policies.Value) string {
	var text string
	if v.Min.Origin.File != "" {
		text += fmt.Sprintf(", at least %v by %v", v.Min.Value, v.Min.Origin)
	}
	if v.Max.Origin.File != "" {
		text += fmt.Sprintf(", at most %v by %v", v.Max.Value, v.Max.Origin)
	}
	return text
}

func (d definition) longestText() string {
	longest, ifAsked := d.longestCall(), d.longestCallIfAsked()
	switch {
	case math.IsInf(longest, 1):
		return "no limit, but for the caller's own deadline"
	case span(ifAsked) != span(longest):
		return fmt.Sprintf("%s, or %s if the dependency asks for longer waits", span(longest), span(ifAsked))
	}
	return span(longest)
}

func (d definition) retriesText() string {
	extra := count(int(d.count("retry.max_attempts")-1), "attempt")
	switch {
	case d.tries() == 1:
		return "nothing"
	case get[bool](d, "retry.no_budget"):
		return fmt.Sprintf("%s to each call, with no budget: up to %.0f times the load", extra, d.tries())
	}
	text := fmt.Sprintf("%s to a call; %s", extra, d.budgetText("retry", "successful calls"))
	if get[bool](d, "retry.adaptive") {
		text += "; more while retries often succeed"
	}
	return text
}

func (d definition) budgetText(section, earners string) string {
	b := d.budget(section)
	text := fmt.Sprintf("in all, %.4g%% of %s, plus %d at once", 100*b.Ratio, earners, b.Burst)
	if b.PerSecond > 0 {
		text += fmt.Sprintf(" and then %v a second", b.PerSecond)
	}
	return text
}
