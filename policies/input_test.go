package policies_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	problems(t, tryLoad(`
policies:
  company:
    breaker:
      failure_rate: 50
      open_for: 30
pipelines:
  p:
    extends: cmopany
    retyr: off
    bulkhead:
      max_concurrent: 1
      max_concurrent: 2
    retry: {delay: 5s, max_delay: 1s}
`, "pipeline: {}"),
		"a.yaml:5: policies.company.breaker.failure_rate: is 50, but must be a fraction between 0 and 1: for 50% write 0.5",
		"a.yaml:6: policies.company.breaker.open_for: 30 has no unit: write 30s or 30ms",
		`a.yaml:9: pipelines.p.extends: nothing is named cmopany: did you mean "company"?`,
		`a.yaml:10: pipelines.p.retyr: unknown key: did you mean "retry"?`,
		"a.yaml:13: pipelines.p.bulkhead.max_concurrent: duplicate key, first given on line 12",
		"a.yaml:14: pipelines.p.retry.max_delay: is 1s, but must be at least delay, 5s",
		`b.yaml:2: pipeline: unknown key: did you mean "pipelines"?`,
	)
}

func TestMistakesInADefinition(t *testing.T) {
	for definition, want := range map[string]string{
		"retry: {maxAttempts: 3}":                      `retry.maxAttempts: unknown key: did you mean "max_attempts"?`,
		"retry: {attempts: 3}":                         `retry.attempts: unknown key: did you mean "max_attempts"?`,
		"retry: {budget: {brust: 3}}":                  `retry.budget.brust: unknown key: did you mean "burst"?`,
		"retry: {budget.burst: 3}":                     "retry.budget.burst: unknown key: put burst under budget",
		`retry: {"": 3}`:                               `retry."": unknown key`,
		"circuit_breaker: on":                          `circuit_breaker: unknown key: did you mean "breaker"?`,
		"timeout: {zzz: 1s}":                           "timeout.zzz: unknown key: use one of attempt, total",
		"timeout: {total:1s}":                          "timeout.total:1s: unknown key: put a space after the colon",
		`"a\nb": 1`:                                    `"a\nb": unknown key`,
		"timeout: 2s":                                  "timeout: must be on, off or a mapping of attempt, total, idle, not 2s",
		"retry: ":                                      "retry: must be on, off or a mapping…not nothing",
		"retry: {budget: 5}":                           "retry.budget: must be off or a mapping of burst, ratio, per_second, not 5",
		"retry: {delay: }":                             "retry.delay: has no value",
		"retry: {delay: [1s]}":                         "retry.delay: must be a single value, not a list",
		"retry: {delay: 2 days}":                       "retry.delay: 2 days is not a duration",
		"retry: {delay: 1 0s}":                         "retry.delay: 1 0s is not a duration",
		"retry: {delay: on}":                           "retry.delay: on is not a duration",
		"retry: {delay: -1s}":                          "retry.delay: is -1s, but must not be negative",
		"retry: {delay: 0}":                            "retry.delay: must not be zero",
		"timeout: {total: 0s}":                         "timeout.total: must not be zero",
		"timeout: {total: -1s}":                        "timeout.total: is -1s, but must be positive",
		"bulkhead: {max_concurrent: 0}":                "bulkhead.max_concurrent: must not be zero",
		"breaker: {failure_rate: 0.0}":                 "breaker.failure_rate: must not be zero",
		"retry: {max_attempts: 010}":                   "retry.max_attempts: 010 could be decimal or octal",
		"retry: {max_attempts: 2.5}":                   "retry.max_attempts: 2.5 is not a whole number",
		"retry: {max_attempts: true}":                  "retry.max_attempts: true is not a whole number",
		"retry: {max_attempts: 1e30}":                  "retry.max_attempts: 1e30 is out of range",
		"retry: {no_jitter: 1}":                        "retry.no_jitter: 1 is neither true nor false",
		"retry: {budget: {ratio: -1}}":                 "retry.budget.ratio: is -1, but must not be negative",
		"breaker: {failure_rate: .nan}":                "breaker.failure_rate: .nan is not a number",
		`breaker: {failure_rate: "0,5"}`:               "breaker.failure_rate: 0,5 is not a number",
		"breaker: {failure_rate: 50%}":                 "breaker.failure_rate: 50% must be written as a fraction: 0.5",
		"breaker: {on_change: log}":                    "breaker.on_change: can be set only in Go",
		"breaker: {window_calls: 5, window_time: 1s}":  "breaker.window_time: is 1s, but cannot be used with window_calls",
		"breaker: {window_calls: 9999999999}":          "breaker.window_calls: is 9999999999, but must be at most",
		"extends: standard, breaker: {min_calls: 60}":  "breaker.min_calls: is 60, but must be at most window_calls, 50",
		"extends: background, retry: {max_delay: 1ms}": "retry.max_delay: is 1ms, but must be at least delay, 1s (see policies.background",
		"extends: background, retry: {delay: 40s}":     "retry.delay: conflicts with policies.background.retry.max_delay (preset background), which is 30s, but must be at least delay, 40s",
		"max_attempts: 3":                              "max_attempts: unknown key: it belongs under hedge or retry",
		"retry.max_attempts: 3":                        "retry.max_attempts: unknown key: put max_attempts under retry",
		"retry: {ratio: 0.1}":                          "retry.ratio: unknown key: it belongs under budget",
		"retry: {no_budget: true, budget: {burst: 1}}": "retry.no_budget: is true, but cannot be used with a budget",
		"bulkhead: {tolerance: 2}":                     "bulkhead.tolerance: is 2, but needs adaptive",
		"bulkhead: {max_queue: 5, max_wait: 0}":        "bulkhead.max_wait: is zero, which leaves no use for max_queue",
		"ratelimit: {burst: 2}":                        "ratelimit.per_second: must be set",
		"ratelimit: {per_second: many}":                "ratelimit.per_second: many is not a number",
		"extends: [standard, write]":                   "extends: must be one name",
		"locked: [retry.max_atempts]":                  `locked: retry.max_atempts is not a policy…did you mean "retry.max_attempts"?`,
		"locked: {retry: true}":                        "locked: must list policies and fields",
		"<<: 3":                                        "<<: can merge only mappings",
	} {
		t.Run(definition, func(t *testing.T) {
			problems(t, tryLoad("pipelines: {p: {"+definition+"}}"), "a.yaml:2: pipelines.p."+want)
		})
	}
}

func TestMistakesInAFile(t *testing.T) {
	for text, want := range map[string]string{
		"":                                          "a.yaml: the file is empty",
		"# soon\n---\n":                             "a.yaml: the file is empty",
		"version: 2\nnew: thing":                    "a.yaml:1: version: unknown version, 2",
		"pipelines: {}":                             "a.yaml:1: version: missing",
		"- 1":                                       "a.yaml:1: the file must be a mapping",
		v1 + "---\n" + v1:                           "a.yaml:2: a second document",
		v1 + "pipelines: [p]":                       "a.yaml:2: pipelines: must be a mapping",
		v1 + "pipelines:\n  p:":                     "a.yaml:3: pipelines.p: must be a mapping",
		v1 + "pipelines: {p: {}, p: {}}":            "a.yaml:2: pipelines.p: duplicate key",
		v1 + "pipelines: {[p]: {}}":                 "a.yaml:2: pipelines: a key must be a name",
		v1 + `pipelines: {"": {}}`:                  `a.yaml:2: pipelines."": a name must be`,
		v1 + `pipelines: {"a\e[0m": {}}`:            `a.yaml:2: pipelines."a\x1b[0m": a name must be`,
		v1 + "pipelines: {p: *nowhere}":             "a.yaml:2: not valid YAML or JSON: …nowhere",
		v1 + "pipelines: {caf\xe9: {}}":             "a.yaml…save the file as UTF-8",
		"version:\u00a01\npipelines: {}":            `a.yaml:2: not valid YAML or JSON: …"version:\u00a01"`,
		v1 + "pipelines: &a {p: *a}":                "a.yaml:2: the alias *a contains itself",
		v1 + "pipelines: {p: &a {<<: *a}}":          "a.yaml:2: the alias *a contains itself",
		v1 + "pipelines: {p: {extends: p}}":         "a.yaml:2: pipelines.p.extends: a cycle, p -> p",
		v1 + "#" + strings.Repeat("x", 8<<20):       "a.yaml: cannot be read: it is larger than the limit of 8 MB",
		v1 + "x-a: " + strings.Repeat("[", 100_000): "a.yaml:2: not valid YAML or JSON: …depth",
		`{"version": 1, "x-a": "\ud83d"}`:           "a.yaml:1: not valid YAML or JSON: found invalid Unicode character escape",
	} {
		_, err := loadRaw(text)
		problems(t, err, want)
	}
}

func TestASlashCommentIsNeverReadAsPartOfAName(t *testing.T) {
	for _, comment := range []string{"// ours", "//ours", "/* ours */", `// "old": {},`, "// note: ours", "// see [1], then ask"} {
		_, err := loadRaw("{\"version\": 1, \"pipelines\": {\n" + comment + "\n\"p\": {}}}")
		contains(t, fmt.Sprint(err), "a.yaml:", "a comment starts with #")
	}
}

func TestWhatOnlyLooksLikeAnEscapeOrACommentIsText(t *testing.T) {
	for text, name := range map[string]string{
		`{"version": 1, "pipelines": {"\\ud83d\\ude00": {}}}`: `\ud83d\ude00`,
		v1 + `pipelines: {'\ud83d\ude00': {}}`:                `\ud83d\ude00`,
		v1 + `pipelines: {"// p": {}}`:                        "// p",
		v1 + "pipelines: {/*: {}}":                            "/*",
	} {
		r, err := loadRaw(text)
		testkit.Is(t, err)
		get(t, r, name)
	}
}

func TestAConflictIsBlamedOnWhatWasSaidLast(t *testing.T) {
	const company = "policies: {a: {retry: {max_delay: 1s}}}\n"
	problems(t, tryLoad(company+"pipelines: {p: {extends: a, retry: {delay: 2s}}, q: {extends: p, retry: {max_attempts: 2}}}"),
		"a.yaml:3: pipelines.p.retry.delay: conflicts with policies.a.retry.max_delay (a.yaml:2)")
	problems(t, tryLoad(company+"pipelines: {p: {extends: a}}", "policies: {a: {retry: {delay: 2s}}}"),
		"b.yaml:2: policies.a.retry.delay: conflicts with policies.a.retry.max_delay (a.yaml:2)")
}

func TestACycleThroughTwoOthersIsNamed(t *testing.T) {
	err := tryLoad("pipelines: {p: {extends: b}}\npolicies:\n  a: {extends: b}\n  b: {extends: c}\n  c: {extends: a}")
	problems(t, err, "a.yaml:4: policies.a.extends: a cycle, a -> b -> c -> a")
}

func TestACycleIsBlamedOnTheOverlayThatClosesIt(t *testing.T) {
	problems(t, tryLoad("policies: {a: {extends: b}, b: {}}", "policies: {b: {extends: a}}"), "b.yaml:2: policies.b.extends: a cycle, b -> a -> b")
}

func TestAMistakeIsReportedOnceEvenIfInheritedOrOverridden(t *testing.T) {
	err := tryLoad(`
policies: {a: {retry: {delay: -1s}}, b: {breaker: {probes: -1}}}
pipelines: {p: {extends: a}, q: {extends: a, retry: {max_attempts: 2}}}`, "policies: {b: {breaker: {probes: 1}}}")
	problems(t, err, "a.yaml:2: policies.a.retry.delay", "a.yaml:2: policies.b.breaker.probes")
}

func TestAMissingFileIsNamedAndItsHeirsAreNotBlamed(t *testing.T) {
	_, err := policies.New(policies.WithFiles("testdata/absent.yaml"), policies.WithFS(newDisk("pipelines: {p: {extends: company}}"), "a.yaml", "x/*"))
	problems(t, err, "testdata/absent.yaml: cannot be read", "x/*: cannot be read")
	testkit.Is(t, err, fs.ErrNotExist)
}

func TestRunawayAliasesAreRefused(t *testing.T) {
	for _, level := range []string{"[*a%[2]d, *a%[2]d]", "{<<: [*a%[2]d, *a%[2]d]}"} {
		text := "x-0: &a0 {retry: on}\n"
		for i := 1; i < 100; i++ {
			text += fmt.Sprintf("x-%[1]d: &a%[1]d "+level+"\n", i, i-1)
		}
		problems(t, tryLoad(text+"pipelines: {p: *a99}"), "a.yaml:…aliases add more than 32 MB")
	}
}

func TestAFloodOfMistakesIsCounted(t *testing.T) {
	var text strings.Builder
	for i := range 1200 {
		fmt.Fprintf(&text, "  p%d: {extends: nobody%[1]d}\n", i)
	}
	invalid, _ := errors.AsType[*policies.Error](tryLoad("pipelines:\n" + text.String()))
	testkit.Equal(t, "listed", len(invalid.Problems), 1000)
	contains(t, invalid.Error(), "and 200 more")
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	const clean = v1 + `pipelines:
  café/😀:
    timeout:
      total: 1m30s
    bulkhead: {max_concurrent: 2000}
    retry: {no_jitter: true}
    breaker: off
`
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+windows)))
	const body = `{"timeout": {"total": "90s"}, "bulkhead": {"max_concurrent": 2e3}, "retry": {"no_jitter": true}, "breaker": false}`
	want, err := loadRaw(clean)
	testkit.Is(t, err)
	contains(t, describeAll(want), "café/😀", "total=1m30s", "max_concurrent=2000", "no_jitter=true", "!breaker")

	for name, text := range map[string]string{
		"Windows":          windows,
		"byte order mark":  "\ufeff" + windows,
		"UTF-16":           string(wide),
		"comments":         "# ours\n" + strings.ReplaceAll(clean, "\n", "  # why\n\n"),
		"YAML 1.1":         "%YAML 1.1\n---\n" + clean,
		"YAML 1.2":         "\ufeff# ours\r\n\r\n%YAML 1.2\r\n---\r\n" + windows,
		"markers":          "---\n" + clean + "---\n",
		"tabs":             strings.ReplaceAll(clean, "  ", "\t"),
		"empty lists":      clean + "policies:\n",
		"other spellings":  strings.NewReplacer("1m30s", "1 m 30 s", "2000", "2_000", "true", "Yes", "off", "OFF").Replace(clean),
		"quotes":           strings.NewReplacer("1\n", "'1'\n", "2000", `"2000"`, "true", `"true"`, "off", `"off"`).Replace(clean),
		"JSON":             `{"version":1.0,"pipelines":{"café/😀":` + body + "}}",
		"JSON with tabs":   "{\n\t\"version\": 1,\n  \"pipelines\": {\n\t\t\"café/😀\": " + body + "\n\t}\n}",
		"escaped JSON":     `{"version":1,"pipelines":{"caf\u00e9\/😀":` + body + "}}",
		"JSON from Python": `{"version": 1, "x-a": "\"\\", "pipelines": {"caf\u00e9/\ud83d\ude00": ` + body + "}}",
		"JSON from .NET":   "\ufeff{\r\n\t\"version\": 1,\r\n\t" + `"pipelines": {"caf\u00E9/\uD83D\uDE00": ` + body + "}\r\n}",
		"anchors": v1 + `x-slots: &slots 2000
x-first: &first {retry: {no_jitter: true}, timeout: {total: 1s}}
x-second: &second {retry: off, bulkhead: {max_concurrent: *slots}}
pipelines:
  café/😀: {<<: [*first, *second, *first], timeout: {total: 90s}}
`,
	} {
		t.Run(name, func(t *testing.T) {
			got, err := loadRaw(text)
			testkit.Is(t, err)
			testkit.Equal(t, "pipelines", describeAll(got), describeAll(want))
		})
	}
}

var version1 = []string{"testdata/v1/everything.yaml", "testdata/v1/service.json"}

func TestFilesOfVersion1ReadAsTheyAlwaysHave(t *testing.T) {
	policies.UsePresets(t, policies.OriginalPresets)
	r, err := policies.Load(version1...)
	testkit.Is(t, err)
	want, err := os.ReadFile("testdata/v1/pipelines.txt")
	testkit.Is(t, err)
	got := strings.ReplaceAll(describeAll(r), "\n  not idempotent", "") // the first release had no such line
	testkit.Equal(t, "pipelines", got+"\n", strings.ReplaceAll(string(want), "\r\n", "\n"))
}

func samples(tb testing.TB) []string {
	tb.Helper()
	texts := []string{v1 + "x-a: &a {retry: on}\npolicies: {a: {<<: *a, locked: [retry]}}\npipelines: {p: {extends: a}, q: *a}"}
	for _, path := range append(version1, "testdata/v1/bounded.yaml") {
		text, err := os.ReadFile(path)
		testkit.Is(tb, err)
		texts = append(texts, string(text))
	}
	return texts
}

// loadsOrSaysWhy is what must hold for any bytes at all.
func loadsOrSaysWhy(t rapid.TB, text string) {
	r, err := loadRaw(text, policies.WithObservers(policies.NoTelemetry))
	if err == nil {
		before := describeAll(r)
		if err := r.Reload(); err != nil || describeAll(r) != before || len(r.Explain()) < len(r.Pipelines()) {
			t.Fatalf("it loaded, but not again in the same way: %v", err)
		}
		return
	}
	invalid, ok := errors.AsType[*policies.Error](err)
	if !ok {
		t.Fatalf("got a %T: %[1]v", err)
	}
	for _, p := range invalid.Problems {
		if p.Origin.File == "" || p.Message == "" || strings.ContainsAny(p.String(), "\n\r\x1b") {
			t.Fatalf("not a line that names a file and a cause: %q", p)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range samples(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { loadsOrSaysWhy(t, text) })
}

func TestAMangledFileLoadsOrSaysWhy(t *testing.T) {
	texts := samples(t)
	words := strings.Fields(`off on 0 -1 1e99 9999999h ~ {} [] [retry] *a &a <<: money payments standard locked: extends: "" ? !!int`)
	rapid.Check(t, func(t *rapid.T) {
		parts := strings.Split(rapid.SampledFrom(texts).Draw(t, "sample"), " ")
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			at := rapid.IntRange(0, len(parts)-1).Draw(t, "at")
			if parts[at] != "" {
				end := len(strings.TrimRight(parts[at], "\n,}"))
				parts[at] = rapid.SampledFrom(words).Draw(t, "word") + parts[at][end:]
			}
		}
		loadsOrSaysWhy(t, strings.Join(parts, " "))
	})
}

func TestHintsStopBeforeTheyCostMoreThanTheFile(t *testing.T) {
	text, long := "policies:\n", strings.Repeat("x", 190)
	for i := range 100 {
		text += fmt.Sprintf("  %s%d: {}\n", long, i)
	}
	text += "pipelines:\n"
	for i := range 200 {
		text += fmt.Sprintf("  p%d: {extends: y%s%[1]d}\n", i, long)
	}
	err := tryLoad(text)
	testkit.Equal(t, "mistakes", strings.Count(err.Error(), "nothing is named"), 200)
	if hints := strings.Count(err.Error(), "did you mean"); hints < 1 || hints > 10 {
		t.Errorf("%d hints, each of four million comparisons", hints)
	}
}
