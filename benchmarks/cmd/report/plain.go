package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/benchmarks/overhead"
)

const plainGroup = "plain benchmark"

// A plainBenchmark is one of benchmarks/plain. It runs in a process of its own,
// on one core, so that its figures are those that go test prints.
type plainBenchmark struct{ row, function string }

var plainBenchmarks = []plainBenchmark{{"breaker", "BenchmarkSuccess"}, {"breaker, refusing", "BenchmarkRefusal"}}

func (b plainBenchmark) time(t *testing.T) timedRow {
	output := func(program string, args ...string) string {
		out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
		return string(out)
	}
	program := filepath.Join(t.TempDir(), "plain.exe")
	output("go", "test", "-c", "-o", program, "./benchmarks/plain")

	row := timedRow{plainGroup, b.row, []timing{{Contender: overhead.Seawall}, {Contender: overhead.Gobreaker}}}
	for range roundsOf(plainGroup, b.row) {
		out := output(program, "-test.bench", b.function, "-test.cpu", "1", "-test.benchmem", "-test.benchtime", sample.String())
		for i := range row.Timings {
			var calls, nanoseconds, bytes, allocs float64
			_, figures, _ := strings.Cut(out, b.function+"/"+row.Timings[i].Contender)
			if _, err := fmt.Sscanf(figures, "%g %g ns/op %g B/op %g allocs/op", &calls, &nanoseconds, &bytes, &allocs); err != nil {
				t.Fatalf("%v, in:\n%s", err, out)
			}
			row.Timings[i].add(nanoseconds, allocs, bytes)
		}
	}
	return row
}
