package dashboard_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func newRegistry(t *testing.T) *policies.Registry {
	t.Helper()
	r, err := policies.New()
	testkit.Is(t, err)
	return r
}

func register(t *testing.T, r *policies.Registry, name string, chain ...pipeline.Policy) *pipeline.Pipeline {
	t.Helper()
	p := testkit.Build(t, pipeline.New(name).Use(chain...))
	testkit.Is(t, r.Register(p))
	return p
}

// touchy opens at the first failure, for a minute.
func touchy() *breaker.Breaker {
	return breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Minute})
}

func breakerOf(p *pipeline.Pipeline) *breaker.Breaker {
	b, _ := pipeline.Find[*breaker.Breaker](p)
	return b
}

// registerHooks adds a group, and returns a function that gives each key's pipeline.
func registerHooks(t *testing.T, r *policies.Registry, maxKeys int) func(string) *pipeline.Pipeline {
	t.Helper()
	g, err := keyed.New(func(string) *pipeline.Builder { return pipeline.New("hooks").Use(touchy()) }, keyed.Config{MaxKeys: maxKeys})
	testkit.Is(t, errors.Join(err, r.RegisterGroup(g)))
	return func(key string) *pipeline.Pipeline {
		p, err := g.Pipeline(key)
		testkit.Is(t, err)
		return p
	}
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

// A document is /state.json, as an outside program would read it.
type document json.RawMessage

func stateOf(h http.Handler) document { return get(h, "/state.json").Body.Bytes() }

// at returns the JSON at a path such as "pipelines.0.name", or "" if there is none.
func (d document) at(path string) string {
	raw := json.RawMessage(d)
	for part := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if i, err := strconv.Atoi(part); err == nil && json.Unmarshal(raw, &list) == nil && i < len(list) {
			raw = list[i]
		} else if json.Unmarshal(raw, &object) == nil {
			raw = object[part]
		} else {
			return ""
		}
	}
	return string(raw)
}

// first returns the part of d for the pipeline that sorts first.
func (d document) first() document { return document(d.at("pipelines.0")) }

// has takes pairs of a path and the JSON that must be there. Strings need no quotes.
func (d document) has(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := d.at(pairs[i])
		_ = json.Unmarshal([]byte(got), &got) // it stays as it is unless it is a string
		if got != pairs[i+1] {
			t.Errorf("%s: got %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func (d document) number(t *testing.T, path string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(d.at(path), 64)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return n
}

func contains(t *testing.T, text fmt.Stringer, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text.String(), part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

// peers is a fleet that passes orders straight back, unless it has an error.
type peers struct {
	view       breaker.PeerView
	err        error
	membership *breaker.Membership
}

func (*peers) MayProbe() bool           { return false }
func (p *peers) View() breaker.PeerView { return p.view }

func (p *peers) Order(_ context.Context, o breaker.Order) error {
	if p.err == nil {
		p.membership.Obey(o)
	}
	return p.err
}

func join(b *breaker.Breaker, view breaker.PeerView) *peers {
	p := &peers{view: view}
	p.membership, _ = b.Join(p)
	return p
}
