package policies_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

type gateConfig struct {
	MaxHTTPCalls uint8
	Country      string
	Tenants      []string
	Weights      map[string]time.Duration
	Network      netip.Prefix
	Level        slog.Level
	Hook         func()
}

type gate struct{ config gateConfig }

func (*gate) Kind() pipeline.Kind {
	return pipeline.Kind{Name: "gate", Place: pipeline.PlaceBulkhead.Outside()}
}
func (*gate) Enter(*pipeline.Call) (pipeline.Ticket, error) { return 0, nil }
func (*gate) Exit(*pipeline.Call, pipeline.Ticket)          {}

func (g *gate) Validate() []pipeline.Mistake {
	if g.config.MaxHTTPCalls == 13 {
		return []pipeline.Mistake{{Field: "MaxHTTPCalls", Value: "13", Want: "must be luckier"}}
	}
	return nil
}

var withGate = policies.WithSections(policies.NewSection("gate", func(c gateConfig) *gate { return &gate{c} }))

const gateFile = `
policies:
  a:
    gate: {max_http_calls: 7, country: no, tenants: [x, y], weights: {x: 1s}, network: 10.0.0.0/8, level: info}
    locked: [gate.max_http_calls, gate.weights]
pipelines:
  p: {extends: a, retry: on, gate: {tenants: [z]}}`

func TestAPolicyOfOnesOwnHasASectionAndItsListIsReplacedWhole(t *testing.T) {
	p := get(t, newDisk(gateFile).load(t, withGate), "p")
	testkit.Equal(t, "chain", strings.HasPrefix(p.String(), "p\n  gate\n  retry"), true)
	testkit.Equal(t, "config", fmt.Sprint(find[*gate](t, p).config), "{7 no [z] map[x:1s] 10.0.0.0/8 INFO <nil>}")
}

func TestTextIsUnsetByABareOffAlone(t *testing.T) {
	for value, want := range map[string]string{"off": "", "false": "", `"off"`: "off"} {
		p := get(t, newDisk(gateFile, only("gate: {country: "+value+"}")).load(t, withGate), "p")
		testkit.Equal(t, value, find[*gate](t, p).config.Country, want)
	}
}

func TestASectionOfOnesOwnIsCheckedAndLocked(t *testing.T) {
	_, err := policies.New(withGate, policies.WithFS(newDisk(gateFile, `
pipelines:
  q: {gate: {max_http_calls: 13}}
  r: {gate: {max_http_calls: 300, network: home, tenants: [[x]], weights: 3, hook: x}}
  p: {gate: {max_http_calls: 8, weights: {x: 2s}}}`)))
	problems(t, err,
		"b.yaml:3: pipelines.q.gate.max_http_calls: is 13, but must be luckier",
		"b.yaml:4: pipelines.r.gate.max_http_calls: 300 is out of range",
		"b.yaml:4: pipelines.r.gate.network: home is not valid",
		"b.yaml:4: pipelines.r.gate.tenants: must be a single value",
		"b.yaml:4: pipelines.r.gate.weights: must be a mapping",
		"b.yaml:4: pipelines.r.gate.hook: can be set only in Go",
		"b.yaml:5: pipelines.p.gate.max_http_calls: changes gate.max_http_calls from 7 to 8",
		"b.yaml:5: pipelines.p.gate.weights: changes",
	)
}

func TestASectionThatIsBadlyDeclaredIsRefused(t *testing.T) {
	for want, s := range map[string]*policies.Section{
		"that key is taken": policies.NewSection("retry", retry.New),
		"key is taken":      policies.NewSection("locked", retry.New),
		"lower-case":        policies.NewSection("My.Retry", retry.New),
		"must be a struct":  policies.NewSection("n", func(int) *gate { return nil }),
		`has no key "b"`:    policies.NewSection("again", retry.New).Either("delay", "b"),
	} {
		_, err := policies.New(policies.WithSections(s))
		contains(t, fmt.Sprint(err), want)
	}
}

func TestTwoSectionsOfOneKindRefuseAReloadWhole(t *testing.T) {
	d := newDisk("pipelines: {a: {}, b: {}}")
	r := d.load(t, policies.WithSections(policies.NewSection("again", retry.New)))
	d.write("pipelines: {a: {retry: on}, b: {retry: on, again: on}}")
	problems(t, r.Reload(), "a.yaml:2: pipelines.b: …given twice")
	testkit.Equal(t, "pipelines", describeAll(r), "a\nb")
}

func TestAnIgnoredSectionIsPassedOver(t *testing.T) {
	r := newDisk(gateFile).load(t, policies.WithSections(policies.IgnoredSection("gate")))
	contains(t, describeAll(r), "retry", "!gate")
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	text, err := mustNew(t, withGate).Schema()
	testkit.Is(t, err)
	var schema jsonschema.Schema
	testkit.Is(t, json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(nil)
	testkit.Is(t, err)

	cases := map[string]bool{v1 + gateFile: true, "pipelines: {}": false, "version: 2": false, v1 + "x-a: 1": true, v1 + "a: 1": false}
	cases["version: '1'"] = true
	for _, good := range []string{
		"chaos: {error_rate: 0}", "bulkhead: {max_concurrent: 1_000}", `bulkhead: {max_concurrent: "50"}`, `bulkhead: {max_concurrent: "1e3"}`,
		"bulkhead: {max_wait: 0}", "bulkhead: {max_wait: 0s}", "breaker: {grace: 0}", `breaker: {failure_rate: "0.5"}`, "breaker: {grace: No}",
		"retry: {no_jitter: yes}", `retry: {no_jitter: "true"}`, "retry: OFF", "retry: Yes", "retry: {budget: no}", "retry: {delay: 1 s}",
		"locked: retry", "extends: no-one-else}, no-one-else: {", "extends: false", "idempotent: yes", "locked: [idempotent]",
		"gate: {tenants: x}", "gate: {tenants: [1, x]}", "gate: {tenants: []}", "gate: {country: 33}", "shares: []", "shares: off",
		`limits: {retry.max_attempts: {min: 0, max: "3"}}`, "limits: {}",
	} {
		cases[v1+only(good)] = true
	}
	for _, path := range append(version1, "testdata/v1/restated.yaml", "testdata/v1/bounded.yaml") {
		text, err := os.ReadFile(path)
		testkit.Is(t, err)
		cases[string(text)] = true
	}
	for _, bad := range []string{
		"retyr: off", "retry: {delay: 5}", "retry: {delay: soon}", "retry: {max_attempts: 0}", "retry: {max_attempts: 1.5}",
		"retry: {budget: {size: 1}}", "breaker: {on_change: x}", "locked: [retyr]", "timeout: 2s", "gate: {hook: x}",
		"retry: {delay: 0s}", "retry: {delay: 0}", `retry: {max_attempts: "0"}`, `retry: {max_attempts: "010"}`, `retry: {max_attempts: "2.5"}`,
		"retry: {no_jitter: 1}", "retry: maybe", "breaker: {failure_rate: 50%}", "breaker: {grace: 1}", "locked: retyr", "idempotent: {}",
		"shares: [timeout]", "limits: {timeout.total: {}}", "limits: {timeout.total: {max: 8}}", "limits: {timeout: {max: 8s}}",
	} {
		cases[v1+only(bad)] = false
	}
	for text, want := range cases {
		var document map[string]any
		testkit.Is(t, yaml.Load([]byte(text), &document))
		_, loadErr := loadRaw(text, withGate)
		if schemaErr := resolved.Validate(document); (schemaErr == nil) != want || (loadErr == nil) != want {
			t.Errorf("want valid = %v for %s\nschema: %v\nloader: %v", want, text, schemaErr, loadErr)
		}
	}
}

func TestEachPipelineHasItsOwnCopyOfAList(t *testing.T) {
	d := newDisk("pipelines: {p: {gate: {tenants: [x, y]}}, q: {extends: p}}")
	r := d.load(t, withGate)
	before := find[*gate](t, get(t, r, "q"))
	find[*gate](t, get(t, r, "p")).config.Tenants[0] = "changed"
	testkit.Is(t, r.Reload())
	testkit.Equal(t, "untouched by the reload", find[*gate](t, get(t, r, "q")), before)
	testkit.Equal(t, "in force", fmt.Sprint(before.config.Tenants), "[x y]")
	testkit.Equal(t, "explained", r.Explain()[0].Chain[0].Values[0].Value.String(), "[x y]")
}
