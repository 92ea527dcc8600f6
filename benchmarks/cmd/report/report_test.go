package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/benchmarks/overhead"
	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

const root = "../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	testkit.Is(t, err)
	return string(text)
}

func saved(t *testing.T) results {
	t.Helper()
	r, err := load(root)
	testkit.Is(t, err)
	return r
}

func pagesOf(t *testing.T, r results) map[string]string {
	t.Helper()
	pages, err := r.pages(read(t, "README.md"))
	testkit.Is(t, err)
	return pages
}

// losingEveryRow has made-up times: 300 ns for Seawall, 100 for WithTimeout, and
// 200 for the rest.
func losingEveryRow() (rows timedRows) {
	add := func(group, name string, contenders ...string) {
		row := timedRow{Group: group, Name: name}
		for _, c := range contenders {
			ns := 200 + map[string]float64{overhead.Seawall: 100, overhead.WithTimeout: -100}[c]
			row.Timings = append(row.Timings, timing{Contender: c, Nanoseconds: []float64{ns}})
		}
		rows = append(rows, row)
	}
	for _, b := range plainBenchmarks {
		add(plainGroup, b.row, overhead.Seawall, overhead.Gobreaker)
	}
	for _, row := range overhead.Rows() {
		var contenders []string
		for _, c := range row.Contenders {
			contenders = append(contenders, c.Name)
		}
		if add(row.Group, row.Name, contenders...); crowded.MatchString(row.Group + "/" + row.Name) {
			add(row.Group+onAllCores, row.Name, contenders...)
		}
	}
	return timedRows(nil).with(rows)
}

func TestThePagesSayWhatTheSavedResultsDo(t *testing.T) {
	for path, want := range pagesOf(t, saved(t)) {
		if read(t, path) != want {
			t.Errorf("%s is out of date: edit its template, and run: go run ./benchmarks/cmd/report -sections none", path)
		}
	}
}

func TestThePerformancePageHasAtMost1500WordsHoweverMuchIsLost(t *testing.T) {
	worst := results{
		Timings:   &timings{Machine: machine(), Rows: losingEveryRow()},
		Incidents: &incidents{Contenders: []contender{{Key: "peer", Peer: true}}},
	}
	for _, i := range incident.All() {
		costs := map[string]incident.Costs{"seawall": {Lost: 9, Waited: 9, Wasted: 9}, "peer": {Lost: 1, Waited: 1, Wasted: 1}}
		worst.Incidents.Each = append(worst.Incidents.Each, playedIncident{Name: i.Name, Costs: costs})
	}
	for name, r := range map[string]results{"as saved": saved(t), "at worst": worst} {
		words := len(strings.Fields(pagesOf(t, r)["docs/performance.md"]))
		if t.Logf("%s: %d words", name, words); words > 1500 {
			t.Fail()
		}
	}
}

func TestEveryTargetAndHeadlineNamesARow(t *testing.T) {
	rows := losingEveryRow()
	for _, target := range rows.Targets() {
		if target.Got == notMeasured {
			t.Errorf("no row for %+v", target)
		}
	}
	testkit.Equal(t, "headlines", len(rows.Headlines())-1, len(headlines))
}

func TestTargetsAreWorkedOutAsTheyAreStated(t *testing.T) {
	text := losingEveryRow().Targets().Table().String()
	for _, want := range []string{
		"| at most 0.33× the time of gobreaker | 1.50× | **missed** |",
		"| at most 0.20× what assembled adds to WithTimeout | 2.00× | **missed** |",
		"| at least 93% of the throughput of bare | 66.7% | **missed** |",
		"| at most 60 ns and 1 allocation more than no failover | 100 ns and 0 | **missed** |",
		"| against WithTimeout, at most 1.25× the ratio on one goroutine | 1.00× | met |",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
