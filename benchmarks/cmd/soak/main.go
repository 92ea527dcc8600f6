// Command soak makes ten million calls with random faults, panics,
// cancellations and reloads, and then checks that the heap is flat, that every
// slot is free and that the counts add up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

const (
	callers = 200
	stages  = 10
)

func main() {
	calls := flag.Int("calls", 10_000_000, "how many calls to make")
	flag.Parse()
	if err := soak(os.Stdout, *calls); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(out io.Writer, calls int) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // panics in abandoned work are logged
	goroutines := runtime.NumGoroutine()
	var books ledger
	var file policyFile
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	registry, err := policies.New(policies.WithFS(&file, fileName), policies.WithObservers(&books, otel.New(otel.WithMeterProvider(meters))))
	if err != nil {
		return err
	}
	pipelines := registry.Pipelines()

	var heaps []int64
	for stage := range uint64(stages) {
		var running sync.WaitGroup
		for caller := range uint64(callers) {
			running.Go(func() {
				random := rand.New(rand.NewPCG(stage, caller))
				for range calls / stages / callers {
					books.call(context.Background(), pipelines[random.IntN(len(pipelines))], random)
					if random.IntN(2000) == 0 {
						books.reload(registry)
					}
				}
			})
		}
		running.Wait()
		for patience := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
			if time.Now().After(patience) {
				return fmt.Errorf("%d goroutines were left behind", runtime.NumGoroutine()-goroutines)
			}
		}
		heaps = append(heaps, testkit.Heap())
		fmt.Fprintf(out, "%10d calls  %6d reloads  heap %5d kB\n", books.made.Load(), books.reloads.Load(), heaps[stage]>>10)
	}

	fmt.Fprintln(out, books.summary())
	problems := books.audit(pipelines)
	if grown := heaps[stages-1] - heaps[1]; grown > 1<<20 {
		problems = append(problems, fmt.Sprintf("the heap grew by %d kB", grown>>10))
	}
	for _, p := range pipelines {
		if b, ok := pipeline.Find[*bulkhead.Bulkhead](p); !ok || !b.Idle() {
			problems = append(problems, p.Name()+" has lost a slot")
		}
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	fmt.Fprintln(out, "The heap is flat, every slot is free, no goroutine is left, and the counts add up.")
	return nil
}
