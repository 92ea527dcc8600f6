// Seawall checks, explains, simulates and times policy files.
//
//	seawall check FILE...
//	seawall explain FILE... [--pipeline NAME] [--env PREFIX] [--json]
//	seawall simulate FILE... [--pipeline NAME] [--rate N] [--latency D] [--html FILE] [--json] [--fail-if-worse]
//	seawall schema
//	seawall bench FILE... [--pipeline NAME]
//
// Files apply in the order given, each over those before it, as they do for
// policies.Load. The commands are described in docs/configure/cli.md.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/seawall-go/seawall/policies"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	var l loader
	root := &cobra.Command{
		Use:           "seawall",
		Short:         "Check, explain, simulate and time Seawall policy files",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	root.PersistentFlags().StringSliceVar(&l.ignored, "ignore-section", nil, "pass over the section with this `key`, which is your program's own")
	root.PersistentFlags().StringVar(&l.envPrefix, "env", "", "apply the environment variables with this `prefix` over the files, as policies.WithEnv does")
	root.AddCommand(checkCommand(&l), explainCommand(&l), simulateCommand(&l), schemaCommand(&l), benchCommand(&l))
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.Execute()
	if err == nil {
		return 0
	}
	if invalid, ok := errors.AsType[*policies.Error](err); ok {
		fmt.Fprintf(stderr, "%v\n%s\n", invalid, count(len(invalid.Problems)+invalid.Omitted, "error"))
	} else {
		fmt.Fprintln(stderr, "seawall:", err)
	}
	return 1
}

// A loader reads files as a program would.
type loader struct {
	ignored   []string
	envPrefix string
}

func (l *loader) load(files []string) (*policies.Registry, error) {
	options := []policies.Option{policies.WithFiles(files...)}
	if l.envPrefix != "" {
		options = append(options, policies.WithEnv(l.envPrefix))
	}
	for _, key := range l.ignored {
		options = append(options, policies.WithSections(policies.IgnoredSection(key)))
	}
	return policies.New(options...)
}

func needFiles(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		return fmt.Errorf("name at least one policy file: %s", cmd.UseLine())
	}
	return nil
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
