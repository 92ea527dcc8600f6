package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/ratelimit"
)

func benchCommand(l *loader) *cobra.Command {
	var (
		name string
		each time.Duration
	)
	cmd := &cobra.Command{
		Use:   "bench FILE... --pipeline NAME",
		Short: "Measure a pipeline's time and allocations per call, on this machine",
		Args:  needFiles,
		RunE: func(cmd *cobra.Command, files []string) error {
			if each <= 0 {
				return errors.New("--time must be positive")
			}
			r, err := l.load(files)
			if err != nil {
				return err
			}
			p, err := onePipeline(r, name)
			if err != nil {
				return err
			}
			return bench(cmd.Context(), cmd.OutOrStdout(), p, each)
		},
	}
	cmd.Flags().StringVar(&name, "pipeline", "", "the `name` of the pipeline, if the files define more than one")
	cmd.Flags().DurationVar(&each, "time", time.Second, "how long to measure each kind of function")
	return cmd
}

// onePipeline returns the pipeline of a name or, given none, the only one.
func onePipeline(r *policies.Registry, name string) (*pipeline.Pipeline, error) {
	if name != "" {
		return r.Pipeline(name)
	}
	all := r.Pipelines()
	if len(all) != 1 {
		return nil, fmt.Errorf("the files define %s: choose one with --pipeline", count(len(all), "pipeline"))
	}
	return all[0], nil
}

// functions succeed at once. They differ in what they make a timeout cost.
var functions = []struct {
	name string
	fn   func(context.Context) error
}{
	{"ignores its context", func(context.Context) error { return nil }},
	{"selects on Done", selectOnDone},
	{"derives a child, as HTTP and gRPC do", func(ctx context.Context) error {
		child, cancel := context.WithCancel(ctx)
		defer cancel()
		return selectOnDone(child)
	}},
}

func selectOnDone(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	default:
		return nil
	}
}

func bench(ctx context.Context, out io.Writer, p *pipeline.Pipeline, each time.Duration) error {
	var chain []string
	for _, policy := range p.Policies() {
		chain = append(chain, policy.Kind().Name)
	}
	fmt.Fprintf(out, "%s: %s\n%s %s/%s, one goroutine, healthy calls, no telemetry SDK\n",
		p.Name(), cmp.Or(strings.Join(chain, " > "), "no policies"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if _, limited := pipeline.Find[*ratelimit.Limiter](p); limited {
		fmt.Fprintln(out, "The rate limit is raised, so that no call waits or is refused.")
		raised := ratelimit.New(ratelimit.Config{PerSecond: math.MaxInt32})
		if err := p.Update(pipeline.New(p.Name()).Use(p.Policies()...).Replace(raised)); err != nil {
			return err
		}
	}

	ctx, cancel := context.WithCancel(ctx) // as a server's requests can be
	defer cancel()
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\nThe function\tns/call\tspread\tallocs/call\tB/call\talone, ns")
	for _, f := range functions {
		through, err := measure(each*4/5, func() error { return p.Do(ctx, f.fn) })
		if err != nil {
			return fmt.Errorf("a call whose function %s failed: %w", f.name, err)
		}
		alone, err := measure(each/5, func() error { return f.fn(ctx) })
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\t%.0f\t%.0f-%.0f\t%.1f\t%.0f\t%.0f\n",
			f.name, through.median, through.least, through.most, through.allocs, through.bytes, alone.median)
	}
	return w.Flush()
}

// A cost is per call. The times, in nanoseconds, are over several rounds.
type cost struct{ median, least, most, allocs, bytes float64 }

func measure(total time.Duration, call func() error) (cost, error) {
	const rounds, batch = 5, 1000
	var (
		before, after runtime.MemStats
		times         [1 + rounds]float64 // the first warms up
		calls         float64
	)
	for round := range times {
		if round == 1 {
			runtime.ReadMemStats(&before)
			calls = 0
		}
		began, n := time.Now(), 0.0
		for ; n == 0 || time.Since(began) < total/time.Duration(len(times)); n += batch {
			for range batch {
				if err := call(); err != nil {
					return cost{}, err
				}
			}
		}
		times[round], calls = float64(time.Since(began))/n, calls+n
	}
	runtime.ReadMemStats(&after)
	timed := times[1:]
	slices.Sort(timed)
	return cost{
		median: timed[rounds/2], least: timed[0], most: timed[rounds-1],
		allocs: float64(after.Mallocs-before.Mallocs) / calls, bytes: float64(after.TotalAlloc-before.TotalAlloc) / calls,
	}, nil
}
