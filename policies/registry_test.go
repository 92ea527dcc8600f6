package policies_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

func TestAnUnknownNameSuggestsTheNearest(t *testing.T) {
	r := load(t, "policies: {company: {}}\npipelines: {payments: {}, search: {}}")
	for name, want := range map[string]string{
		"paymnets": `did you mean "payments"?`,
		"SEARCH":   `did you mean "search"?`,
		"x":        "use one of payments, search",
		"company":  "is a definition to share, not a pipeline",
	} {
		_, err := r.Pipeline(name)
		testkit.Is(t, err, policies.ErrUnknown)
		contains(t, err.Error(), name, want)
	}
	_, err := r.Group("cmopany", keyed.Config{})
	contains(t, err.Error(), `did you mean "company"?`)
}

func TestRegisteredPipelinesAreListedAndOutliveReloads(t *testing.T) {
	d := newDisk("pipelines: {b: {}}")
	r := d.load(t)
	a, c := testkit.Build(t, pipeline.New("a")), testkit.Build(t, pipeline.New("c"))
	testkit.Is(t, r.Register(c, a))
	testkit.Is(t, r.Register(a))
	testkit.Equal(t, "a", get(t, r, "a"), a)
	d.reload(t, r, "pipelines: {b: {}, d: {}}")
	testkit.Equal(t, "names", describeAll(r), "a\nb\nc\nd")

	e := testkit.Build(t, pipeline.New("e"))
	for _, other := range []*pipeline.Pipeline{testkit.Build(t, pipeline.New("b")), testkit.Build(t, pipeline.New("e")), nil} {
		testkit.Equal(t, "refused", r.Register(e, other) != nil, true)
	}
	testkit.Equal(t, "names", describeAll(r), "a\nb\nc\nd")
}

func TestADefinitionBacksAGroupAndReloadsReachEveryKey(t *testing.T) {
	for _, list := range []string{"policies", "pipelines"} {
		d := newDisk(list + ": {hosts: {breaker: {consecutive_failures: 1, open_for: 1h}}}")
		r := d.load(t)
		g, err := r.Group("hosts", keyed.Config{MaxKeys: 5})
		testkit.Is(t, err)
		down, _ := g.Pipeline("down")
		testkit.Repeat(t.Context(), down, 1, testkit.Fail)

		d.reload(t, r, list+": {hosts: {breaker: {consecutive_failures: 7, open_for: 1h}}}")
		later, _ := g.Pipeline("later")
		contains(t, down.String(), "consecutive_failures=7")
		contains(t, later.String(), "consecutive_failures=7")
		testkit.Is(t, down.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		testkit.Is(t, later.Do(t.Context(), testkit.Succeed))

		again, _ := r.Group("hosts", keyed.Config{MaxKeys: 5})
		testkit.Equal(t, "group", again, g)
		_, err = r.Group("hosts", keyed.Config{})
		contains(t, fmt.Sprint(err), "was made with {MaxKeys:5")
	}
}

func TestAGroupNeedsAWholeDefinition(t *testing.T) {
	_, err := load(t, "policies: {part: {ratelimit: {burst: 1}}}").Group("part", keyed.Config{})
	problems(t, err, "a.yaml:2: policies.part.ratelimit.per_second: must be set")
}

func newGroup(t *testing.T, name string) *keyed.Group {
	t.Helper()
	g, err := keyed.New(func(string) *pipeline.Builder { return pipeline.New(name) }, keyed.Config{})
	testkit.Is(t, err)
	return g
}

func TestRegisteredGroupsAreListed(t *testing.T) {
	r, a, b := mustNew(t), newGroup(t, "a"), newGroup(t, "b")
	testkit.Is(t, r.RegisterGroup(b))
	testkit.Is(t, r.RegisterGroup(a))
	contains(t, fmt.Sprint(r.RegisterGroup(newGroup(t, "a"))), `another group is named "a"`)
	testkit.Is(t, r.Reload())
	testkit.Equal(t, "groups", [2]*keyed.Group(r.Groups()), [2]*keyed.Group{a, b})
}

func TestOnAddHearsOfWhateverJoinsUntilStopped(t *testing.T) {
	d := newDisk("pipelines: {old: {}}")
	r := d.load(t)
	var heard []string
	stop := r.OnAdd(func(pipelines []*pipeline.Pipeline, groups []*keyed.Group) {
		testkit.Is(t, r.Reload()) // no lock is held
		for _, p := range pipelines {
			heard = append(heard, p.Name())
		}
		for _, g := range groups {
			heard = append(heard, g.Name())
		}
	})
	d.reload(t, r, "pipelines: {old: {}, new: {}}")
	testkit.Is(t, r.Register(testkit.Build(t, pipeline.New("coded"))))
	testkit.Is(t, r.RegisterGroup(newGroup(t, "group")))
	_, err := r.Group("standard", keyed.Config{})
	testkit.Is(t, err)
	stop()
	testkit.Is(t, r.RegisterGroup(newGroup(t, "late")))
	testkit.Equal(t, "heard", fmt.Sprint(heard), "[new coded group standard]")
}

func TestAFileSystemsFilesApplyInOrderOfPatternAndThenName(t *testing.T) {
	file := func(delay string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(v1 + only("retry: {delay: "+delay+"}"))}
	}
	files := fstest.MapFS{"1.yml": file("1s"), "2.json": file("2s"), "3.txt": file("3s"), "0/4.yaml": file("4s"), ".#1.yml": {}}
	contains(t, describeAll(mustNew(t, policies.WithFS(files))), "delay=2s")
	contains(t, describeAll(mustNew(t, policies.WithFS(files, "*.yml", "0/*"))), "delay=4s")
}

func TestGoValuesMakeWhatTheSameFileMakes(t *testing.T) {
	r := mustNew(t, policies.WithValues(policies.Values{
		Policies: map[string]policies.Definition{
			"a": {Extends: "standard", Off: []string{"bulkhead", "timeout.total"}, Set: []policies.Settings{policies.Set("retry", retry.Config{MaxAttempts: 5})}},
		},
		Pipelines: map[string]policies.Definition{
			"p": {Extends: "a", Set: []policies.Settings{policies.Set("breaker", breaker.Config{WindowTime: time.Minute})}},
		},
	}))
	testkit.Equal(t, "pipelines", describeAll(r), describeAll(load(t, `
policies: {a: {extends: standard, bulkhead: off, timeout: {total: off}, retry: {max_attempts: 5}}}
pipelines: {p: {extends: a, breaker: {window_time: 1m}}}`)))
}

func TestAFunctionFromGoValuesSurvivesFilesAndReloads(t *testing.T) {
	var (
		log     journal
		changes int
	)
	d := newDisk(only("extends: a, breaker: {consecutive_failures: 9}"))
	r := mustNew(t, log.option(), policies.WithValues(policies.Values{Policies: map[string]policies.Definition{
		"a": {Set: []policies.Settings{policies.Set("breaker", breaker.Config{OnChange: func(breaker.Change) { changes++ }})}, Locked: []string{"breaker.on_change"}},
	}}), policies.WithFS(d))
	testkit.Is(t, r.Reload())
	contains(t, log.String(), "changed=[]")
	d.reload(t, r, only("extends: a, breaker: {consecutive_failures: 1}"))
	testkit.Repeat(t.Context(), get(t, r, "p"), 1, testkit.Fail)
	testkit.Equal(t, "changes", changes, 1)
	contains(t, log.String(), "opened")
}

func TestMistakesInGoValuesNameTheirSourceFile(t *testing.T) {
	_, err := policies.New(policies.WithValues(policies.Values{Pipelines: map[string]policies.Definition{
		"p": {Off: []string{"retyr"}, Set: []policies.Settings{
			policies.Set("retry", breaker.Config{}),
			policies.Set("braker", breaker.Config{}),
			policies.Set("breaker", breaker.Config{FailureRate: 50}),
		}},
	}}))
	problems(t, err,
		`…registry_test.go:…pipelines.p.off: …did you mean "retry"?`,
		"…registry_test.go:…pipelines.p.retry: takes a retry.Config, not a breaker.Config",
		`…registry_test.go:…pipelines.p.braker: unknown section: did you mean "breaker"?`,
		"…registry_test.go:…pipelines.p.breaker.failure_rate: is 50",
	)
}

func TestAClassifierOutlivesAReload(t *testing.T) {
	d := newDisk(only(""))
	r := d.load(t, policies.WithClassifier(func(error) pipeline.Class { return pipeline.ClassExpected }))
	d.reload(t, r, only("breaker: {consecutive_failures: 1}"))
	testkit.Repeat(t.Context(), get(t, r, "p"), 3, testkit.Fail)
	testkit.Equal(t, "state", find[*breaker.Breaker](t, get(t, r, "p")).State(), breaker.Closed)
}

func TestAVeryLargeFileBuildsItsPipelinesAsTheyAreAskedFor(t *testing.T) {
	const defined = 12_000
	var text strings.Builder
	for i := range defined {
		fmt.Fprintf(&text, "  p%05d: {extends: company}\n", i)
	}
	company := func(attempt string) string {
		return "policies: {company: {extends: standard, timeout: {attempt: " + attempt + "}}}"
	}
	pipelines := "pipelines:\n" + text.String()
	built := &bindCounter{}
	d := newDisk(company("1s"), pipelines)
	r := d.load(t, policies.WithObservers(policies.NoTelemetry, built))
	testkit.Equal(t, "built at once", built.pipelines, 10_000)

	early := get(t, r, "p11000")
	d.reload(t, r, company("2s"), pipelines, "pipelines: {p11001: {extends: p11002, shares: breaker}}")
	testkit.Equal(t, "built after a reload", built.pipelines, 10_003)
	contains(t, early.String(), "attempt=2s")
	contains(t, get(t, r, "p11999").String(), "attempt=2s")
	testkit.Equal(t, "shared", circuit(t, r, "p11001"), circuit(t, r, "p11002"))
	testkit.Equal(t, "listed", r.Pipelines()[11_000], early)
	testkit.Equal(t, "built in the end", built.pipelines, defined)
}

type bindCounter struct{ pipelines int }

func (*bindCounter) Observe(ctx context.Context, _ pipeline.Event) context.Context { return ctx }

func (b *bindCounter) Bind(*pipeline.Pipeline) pipeline.Observer {
	b.pipelines++
	return b
}
