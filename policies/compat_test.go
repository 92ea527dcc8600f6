package policies_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// otherPresets differ from the original ones in ways that trip up stored files.
var otherPresets = map[string]policies.Definition{"standard": {Off: []string{"idempotent"}, Set: []policies.Settings{
	policies.Set("timeout", policies.Timeout{Attempt: 5 * time.Second, Total: 20 * time.Second}),
	policies.Set("bulkhead", bulkhead.Config{Adaptive: true, MinConcurrent: 8, Tolerance: 3}),
	policies.Set("breaker", breaker.Config{Adaptive: true, WindowCalls: 30, OpenFor: 8 * time.Second, Probes: 3}),
	policies.Set("retry", retry.Config{Budget: retry.Budget{Burst: 50, Ratio: 0.4}}),
}}}

func underEachPreset(t *testing.T, test func(*testing.T)) {
	t.Run("today's", test)
	t.Run("others", func(t *testing.T) {
		policies.UsePresets(t, otherPresets)
		test(t)
	})
}

// statedIsInForce fails the test unless a pipeline has the values of a definition.
func statedIsInForce(t rapid.TB, r *policies.Registry, name string, definition map[string]any) {
	inForce := map[string]string{}
	for _, e := range r.Explain() {
		for _, stage := range e.Chain {
			for _, v := range stage.Values {
				inForce[e.Name+" "+stage.Section+"."+v.Key] = v.Value.String()
			}
		}
	}
	var check func(path string, stated any)
	check = func(path string, stated any) {
		got, want := inForce[name+" "+path], fmt.Sprint(stated)
		if d, err := time.ParseDuration(want); err == nil {
			want = d.String()
		}
		switch fields, isMapping := stated.(map[string]any); {
		case isMapping:
			for key, value := range fields {
				check(path+"."+key, value)
			}
		case want == "off" || want == "false":
			if got != "" && path != "breaker.window_calls" { // which goes back to its default
				t.Fatalf("%s: %s is %s, and not off", name, path, got)
			}
		case got != want:
			t.Fatalf("%s: %s is %q, and not %s", name, path, got, want)
		}
	}
	for key, value := range definition {
		if key != "extends" && key != "locked" {
			check(key, value)
		}
	}
}

func TestStoredFilesLoadAndWhatTheyStateIsInForce(t *testing.T) {
	underEachPreset(t, func(t *testing.T) {
		for _, path := range append(version1, "testdata/v1/restated.yaml") {
			r, err := policies.Load(path)
			testkit.Is(t, err)
			text, err := os.ReadFile(path)
			testkit.Is(t, err)
			var file struct{ Pipelines map[string]map[string]any }
			testkit.Is(t, yaml.Load(text, &file))
			for name, definition := range file.Pipelines {
				statedIsInForce(t, r, name, definition)
			}
		}
	})
}

func TestOnlyWhatAStoredFileLeftToThePresetChanges(t *testing.T) {
	policies.UsePresets(t, otherPresets)
	r, err := policies.Load("testdata/v1/restated.yaml")
	testkit.Is(t, err)
	contains(t, get(t, r, "window").String(), "window_calls=50", "probes=3", "adaptive=true", "ratio=0.4")
	// Its breaker cannot stand on the new preset. Its other policies can.
	contains(t, get(t, r, "patient").String(), "window_calls=50 min_calls=50", "probes=1", "adaptive=true", "ratio=0.4")
}

func TestOnlyTheOriginalValueGetsPastALock(t *testing.T) {
	underEachPreset(t, func(t *testing.T) {
		for _, change := range []string{"breaker: {window_calls: 51}", "breaker: {window_calls: 50, open_for: 6s}", "breaker: off"} {
			err := tryLoad(company("", "breaker"), "pipelines: {pay: {"+change+"}}")
			contains(t, fmt.Sprint(err), "breaker is locked by policies.money")
		}
		err := tryLoad(company("bulkhead: {adaptive: true}", "bulkhead"), "pipelines: {pay: {bulkhead: {adaptive: false}}}")
		contains(t, fmt.Sprint(err), "bulkhead is locked by policies.money")
	})
}

var storedSettings = map[string][]string{
	"timeout":  {"attempt: 10s", "attempt: 1s", "total: 35s", "total: off"},
	"bulkhead": {"max_concurrent: 1000", "max_concurrent: 2", "adaptive: false", "adaptive: true", "max_queue: 1000", "tolerance: 1.4", "initial_concurrent: 20"},
	"breaker": {
		"failure_rate: 0.5", "failure_rate: 0.2", "window_calls: 50", "window_calls: off", "window_time: 9s", "min_calls: 20", "min_calls: 50",
		"min_calls: 100", "grace: 1s", "grace: off", "consecutive_failures: 5", "open_for: 5s", "open_for: 15s", "max_open_for: 5s", "probes: 1",
	},
	"retry": {"max_attempts: 3", "delay: 100ms", "max_delay: 10s", "budget: {ratio: 0.15}", "budget: {burst: 20, per_second: 1}", "no_budget: true"},
}

// storedFile draws a file in which p extends a chain that locks things.
func storedFile(t *rapid.T) string {
	section := rapid.SampledFrom([]string{"timeout", "bulkhead", "breaker", "breaker", "retry"}).Draw(t, "section")
	key := func(setting string) string { return strings.Split(setting, ":")[0] }
	setting := rapid.SampledFrom(storedSettings[section])
	definition := func(parent string) string {
		locked := rapid.SampledFrom([]string{"", section, section + "." + key(setting.Draw(t, "locked"))}).Draw(t, "lock")
		settings := rapid.SliceOfNDistinct(setting, 0, 2, key).Draw(t, "settings")
		return fmt.Sprintf("{extends: %s, %s: {%s}, locked: [%s]}", parent, section, strings.Join(settings, ", "), locked)
	}
	preset := rapid.SampledFrom([]string{"standard", "interactive", "background", "write"}).Draw(t, "preset")
	return fmt.Sprintf("policies: {a: %s, b: %s}\npipelines: {p: %s}", definition(preset), definition("a"), definition("b"))
}

func TestWhateverLoadedOnTheOriginalPresetsStillLoads(t *testing.T) {
	var files []string
	t.Run("original", func(t *testing.T) {
		policies.UsePresets(t, policies.OriginalPresets)
		for seed := range 800 {
			if text := rapid.Custom(storedFile).Example(seed); tryLoad(text) == nil {
				files = append(files, text)
			}
		}
	})
	if len(files) < 200 {
		t.Fatalf("only %d files were valid", len(files))
	}
	underEachPreset(t, func(t *testing.T) {
		for _, text := range files {
			r, err := loadRaw(v1 + text)
			if err != nil {
				t.Fatalf("%v, in:\n%s", err, text)
			}
			var file struct{ Pipelines map[string]map[string]any }
			testkit.Is(t, yaml.Load([]byte(text), &file))
			statedIsInForce(t, r, "p", file.Pipelines["p"])
		}
	})
}

func TestAProgramsOwnSectionKeepsAKeyThatTheFormatGainedLater(t *testing.T) {
	for _, key := range []string{"limits", "shares", "failover"} {
		own := policies.WithSections(policies.NewSection(key, func(c gateConfig) *gate { return &gate{c} }))
		r := newDisk(only(key+": {country: fr}")).load(t, own)
		testkit.Equal(t, key, find[*gate](t, get(t, r, "p")).config.Country, "fr")
	}
}

func TestTheChangelogsLinesRestoreTheOriginalPreset(t *testing.T) {
	inFile := describeAll(load(t, only(`extends: standard, idempotent: true, bulkhead: {adaptive: false},
		breaker: {adaptive: false, window_calls: 50, grace: 1s}, retry: {budget: {ratio: 0.15}}`)))
	d := policies.Extend("standard").Unset("bulkhead.adaptive", "breaker.adaptive").
		Breaker(breaker.Config{WindowCalls: 50, Grace: time.Second}).
		Retry(retry.Config{Budget: retry.Budget{Ratio: 0.15}})
	inCode := testkit.Build(t, d.Builder("p").Idempotent(true)).String()

	policies.UsePresets(t, policies.OriginalPresets)
	want := describeAll(load(t, only("extends: standard, idempotent: true")))
	testkit.Equal(t, "in a file", inFile, want)
	testkit.Equal(t, "in code", inCode, want)
}

func TestANewerKeyDoesNotGetPastALock(t *testing.T) {
	for locked, change := range map[string]string{
		"breaker":          "breaker: {adaptive: false, window_calls: 50}",
		"breaker.adaptive": "breaker: {window_calls: off, min_calls: 100}",
		"retry.adaptive":   "retry: {budget: {ratio: 0.15}}",
	} {
		contains(t, fmt.Sprint(tryLoad(company("", locked), "pipelines: {pay: {"+change+"}}")), locked+" is locked by policies.money")
	}
}
