package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seawall-go/seawall/cmd/seawall/internal/simulation"
	"github.com/seawall-go/seawall/policies"
)

type simulateFlags struct {
	name, page string
	traffic    simulation.Traffic
	asJSON     bool
	failOn     []string
}

func simulateCommand(l *loader) *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate FILE... --pipeline NAME",
		Short: "Play incidents against a pipeline, beside the preset standard and no protection",
		Args:  needFiles,
		RunE: func(cmd *cobra.Command, files []string) error {
			if err := f.validate(files); err != nil {
				return err
			}
			r, err := l.load(files)
			if err != nil {
				return err
			}
			return f.simulate(r, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.name, "pipeline", "", "the `name` of the pipeline, if the files define more than one")
	flags.Float64Var(&f.traffic.Rate, "rate", 100, fmt.Sprintf("the usual `calls` a second, from %v to %v", simulation.MinRate, simulation.MaxRate))
	flags.DurationVar(&f.traffic.Latency, "latency", 20*time.Millisecond, fmt.Sprintf("the usual time of an answer, from %v to %v", simulation.MinLatency, simulation.MaxLatency))
	flags.StringVar(&f.page, "html", "", "also write a page with each incident's timeline to this `file`")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, for tools")
	flags.StringSliceVar(&f.failOn, "fail-if-worse", nil, "fail if any of these `costs` is worse than under standard, in any incident")
	flags.Lookup("fail-if-worse").NoOptDefVal = strings.Join(simulation.CostNames(), ",")
	return cmd
}

func (f *simulateFlags) validate(files []string) error {
	for _, cost := range f.failOn {
		if !slices.Contains(simulation.CostNames(), cost) {
			return fmt.Errorf("--fail-if-worse takes no value, or some of %s: got %q", strings.Join(simulation.CostNames(), ","), cost)
		}
	}
	for _, name := range files {
		if first, _, _ := strings.Cut(name, ","); f.failOn != nil && slices.Contains(simulation.CostNames(), first) {
			return fmt.Errorf("%s was taken for a file: write --fail-if-worse=%[1]s", name)
		}
	}
	if page, err := os.Stat(f.page); err == nil {
		for _, name := range files {
			if file, err := os.Stat(name); err == nil && os.SameFile(file, page) {
				return fmt.Errorf("--html would overwrite the policy file %s: name a page, such as report.html", name)
			}
		}
	}
	// As in "--html a.yaml b.yaml", where the page's name was forgotten.
	if slices.ContainsFunc([]string{".yaml", ".yml", ".json"}, func(ext string) bool { return strings.HasSuffix(strings.ToLower(f.page), ext) }) {
		return fmt.Errorf("--html %s looks like a policy file: name a page, such as report.html", f.page)
	}
	return f.traffic.Validate()
}

func (f *simulateFlags) simulate(r *policies.Registry, stdout, stderr io.Writer) error {
	p, err := onePipeline(r, f.name)
	if err != nil {
		return err
	}
	draft, err := r.Draft(p.Name())
	if err != nil {
		return err
	}
	chosen, err := choose(definitionsOf(r), p.Name())
	if err != nil {
		return err
	}
	var page *os.File
	if f.page != "" { // before the wait, in case it cannot be written
		if page, err = os.Create(f.page); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		defer page.Close()
	}

	progress := progressOn(stderr)
	report, err := simulation.Run(draft, f.traffic, progress)
	progress("")
	if err != nil {
		return err
	}
	report.Pipeline, report.Notes = p.Name(), append(report.Notes, chosen[0].notSimulated()...)
	if page != nil {
		if err := cmp.Or(report.WritePage(page), page.Close()); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
	}
	if f.asJSON {
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		err = report.WriteText(stdout)
	}
	if n := report.WorseIn(f.failOn...); err == nil && n > 0 {
		return fmt.Errorf("%s does worse than standard in %s", p.Name(), count(n, "incident"))
	}
	return err
}

// progressOn keeps one line up to date, if w is a terminal. An empty step erases it.
func progressOn(w io.Writer) func(step string) {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return func(step string) { fmt.Fprintf(w, "\r%-40s\r", step) }
		}
	}
	return func(string) {}
}

// notSimulated tells of the settings that the incidents do not try as a program would.
func (d definition) notSimulated() []string {
	var notes []string
	if d.has("failover") {
		notes = append(notes, "Each incident strikes all of failover's targets together, so what a healthy spare would save is not shown.")
	}
	if d.has("chaos") {
		notes = append(notes, "chaos injects nothing, as in a program that does not call chaos.Allow.")
	}
	if d.Idempotent.Value.Bool() && isStated(d.Idempotent.Origin) {
		notes = append(notes, "idempotent changes nothing here: calls are marked as the adapters mark them, so reads are repeated and writes are not.")
	}
	for _, stage := range d.Chain {
		if stage.SharedWith != "" {
			notes = append(notes, fmt.Sprintf("%s is shared with %s, whose own calls are not played.", stage.Section, stage.SharedWith))
		}
	}
	return notes
}
