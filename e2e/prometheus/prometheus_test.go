// Package prometheus_test checks the files in monitoring with promtool, and
// against what the real exporter serves.
package prometheus_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/seawall-go/seawall/e2e/internal/program"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	alertsFile      = "../../monitoring/alerts.yaml"
	alertsTestsFile = "../../monitoring/alerts_test.yaml"
	grafanaFile     = "../../monitoring/grafana.json"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	testkit.Is(t, err)
	return content
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), program.Find(t, "promtool"), args...).CombinedOutput(); err != nil {
		t.Fatalf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

type rule struct{ Alert, Expr string }

func alertRules(t *testing.T) (rules []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	testkit.Is(t, yaml.Unmarshal(read(t, alertsFile), &file))
	for _, g := range file.Groups {
		rules = append(rules, g.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("no rules were read")
	}
	return rules
}

// grafanaQueries returns the PromQL of each panel and variable, as Grafana
// would send it, and then again for each label that its legend or list needs.
func grafanaQueries(t *testing.T) (queries []string) {
	t.Helper()
	var file struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	testkit.Is(t, json.Unmarshal(read(t, grafanaFile), &file))
	variables := strings.NewReplacer("$job", ".*", "$pipeline", ".*", "$__rate_interval", "5m", "$__range", "15m")
	add := func(expr string, labels ...string) {
		expr = variables.Replace(expr)
		queries = append(queries, expr)
		for _, label := range labels {
			queries = append(queries, fmt.Sprintf("(%s) unless on (%s) vector(0)", expr, label))
		}
	}
	for _, panel := range file.Panels {
		for _, target := range panel.Targets {
			add(target.Expr, captures(`\{\{(\w+)\}\}`, target.LegendFormat)...)
		}
	}
	if len(queries) == 0 {
		t.Fatal("no panels were read")
	}
	for _, v := range file.Templating.List {
		if v.Type == "query" {
			add(captures(`^label_values\((.*), \w+\)$`, v.Query)[0], captures(`, (\w+)\)$`, v.Query)...)
		}
	}
	return queries
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// selectors returns each metric that expr names, with its matchers. One that
// matches "a|b" gives a selector for each value.
func selectors(expr string) (found []string) {
	withoutLabelLists := regexp.MustCompile(`\b(by|on) \([^)]*\)`).ReplaceAllString(expr, "")
	for _, selector := range captures(`\b(seawall_\w+(?:\{[^}]*\})?)`, withoutLabelLists) {
		found = append(found, selector)
		for _, choice := range captures(`"(\w+(?:\|\w+)+)"`, selector) {
			for value := range strings.SplitSeq(choice, "|") {
				found = append(found, strings.Replace(selector, choice, value, 1))
			}
		}
	}
	return found
}

// These are the parts of a promtool test file.
type (
	series struct{ Series, Values string }
	sample struct {
		Labels string
		Value  int
	}
	check struct {
		Expr string
		At   string   `yaml:"eval_time"`
		Want []sample `yaml:"exp_samples"`
	}
	testCase struct {
		Interval string
		Input    []series `yaml:"input_series"`
		Checks   []check  `yaml:"promql_expr_test"`
	}
	testFile struct {
		Rules []string `yaml:"rule_files"`
		Tests []testCase
	}
)

// haveResults fails unless each query has a result on the real exporter's series.
func haveResults(t *testing.T, queries []string) {
	t.Helper()
	test := testCase{Interval: "1m", Input: prolong(scrapeTrouble(t))}
	for _, q := range slices.Compact(slices.Sorted(slices.Values(queries))) {
		test.Checks = append(test.Checks, check{"group(" + q + ")", "20m", []sample{{"{}", 1}}})
	}
	rules, err := filepath.Abs(alertsFile)
	testkit.Is(t, err)
	content, err := yaml.Marshal(testFile{[]string{rules}, []testCase{test}})
	testkit.Is(t, err)
	path := filepath.Join(t.TempDir(), "test.yaml")
	testkit.Is(t, os.WriteFile(path, content, 0o600))
	promtool(t, "test", "rules", path)
}

func TestTheAlertRulesPassTheirOwnTests(t *testing.T) {
	promtool(t, "check", "rules", "--lint-fatal", alertsFile)
	promtool(t, "test", "rules", alertsTestsFile)
	tested := captures(`alertname: (\w+)`, string(read(t, alertsTestsFile)))
	for _, r := range alertRules(t) {
		if !slices.Contains(tested, r.Alert) {
			t.Errorf("%s has no test", r.Alert)
		}
	}
}

func TestTheExporterServesEveryMetricThatIsNamed(t *testing.T) {
	expressions := grafanaQueries(t)
	for _, r := range alertRules(t) {
		expressions = append(expressions, r.Expr)
	}
	var all []string
	for _, expr := range expressions {
		found := selectors(expr)
		if len(found) == 0 {
			t.Errorf("no metric was found in %s", expr)
		}
		all = append(all, found...)
	}
	haveResults(t, all)
}

func TestEveryPanelHasData(t *testing.T) { haveResults(t, grafanaQueries(t)) }

func TestEachAlertFiresForItsTroubleAlone(t *testing.T) {
	troubled := map[string]string{
		"SeawallCircuitOpenTooLong": "open",
		"SeawallCircuitFlapping":    "flapping",
		"SeawallRetryBudgetEmpty":   "spent",
		"SeawallBulkheadSaturated":  "full",
		"SeawallTargetSetAside":     "aside",
		"SeawallFleetNotSharing":    "alone",
	}
	var queries []string
	for _, r := range alertRules(t) {
		label := captures(`by \(job, (\w+)\)`, r.Expr)[0]
		queries = append(queries,
			fmt.Sprintf(`ALERTS{alertstate="firing", alertname=%q, %s=%q}`, r.Alert, label, troubled[r.Alert]),
			fmt.Sprintf(`absent(ALERTS{alertname=%q, %s!=%q})`, r.Alert, label, troubled[r.Alert]))
	}
	haveResults(t, queries)
}
