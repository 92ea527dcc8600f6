package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seawall-go/seawall/policies"
)

func checkCommand(l *loader) *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Report every mistake in policy files, and warn of unwise settings",
		Args:  needFiles,
		RunE: func(cmd *cobra.Command, files []string) error {
			r, err := l.load(files)
			if err != nil {
				return err
			}
			found := reviewOf(r)
			for _, w := range found.warnings {
				fmt.Fprintln(cmd.OutOrStdout(), w)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s, %s: no errors, %s\n",
				count(found.shared, "shared definition"), count(found.pipelines, "pipeline"), count(len(found.warnings), "warning"))
			if strict && len(found.warnings) > 0 {
				return errors.New("--strict allows no warnings")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

// A review is what check finds in files that load.
type review struct {
	shared, pipelines int
	// warnings has one that many definitions inherit just once.
	warnings []policies.Problem
}

func reviewOf(r *policies.Registry) review {
	var found review
	seen := map[warning]bool{}
	for d := range definitionsOf(r) {
		if d.Shared {
			found.shared++
		} else {
			found.pipelines++
		}
		for _, w := range d.warnings() {
			if !seen[w] {
				seen[w] = true
				found.warnings = append(found.warnings, policies.Problem{Origin: w.origin, Key: "warning: " + d.Name, Message: w.message})
			}
		}
	}
	return found
}
