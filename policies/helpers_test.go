package policies_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	testkit.Main(m)
}

const v1 = "version: 1\n"

// A disk is files named a.yaml, b.yaml and so on, which a test can edit.
type disk struct {
	mu    sync.Mutex
	files fstest.MapFS
}

// newDisk starts each text with the version, so its first line is line 2.
func newDisk(texts ...string) *disk {
	d := new(disk)
	d.write(texts...)
	return d
}

func (d *disk) write(texts ...string) {
	files := fstest.MapFS{}
	for i, text := range texts {
		files[fmt.Sprintf("%c.yaml", 'a'+i)] = &fstest.MapFile{Data: []byte(v1 + strings.TrimPrefix(text, "\n"))}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files = files
}

func (d *disk) Open(name string) (fs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.files.Open(name)
}

func (d *disk) load(t *testing.T, opts ...policies.Option) *policies.Registry {
	t.Helper()
	return mustNew(t, append([]policies.Option{policies.WithFS(d)}, opts...)...)
}

func (d *disk) reload(t *testing.T, r *policies.Registry, texts ...string) {
	t.Helper()
	d.write(texts...)
	if err := r.Reload(); err != nil {
		t.Fatal(err)
	}
}

func mustNew(t *testing.T, opts ...policies.Option) *policies.Registry {
	t.Helper()
	r, err := policies.New(opts...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func load(t *testing.T, texts ...string) *policies.Registry {
	t.Helper()
	return newDisk(texts...).load(t)
}

func tryLoad(texts ...string) error {
	_, err := policies.New(policies.WithFS(newDisk(texts...)))
	return err
}

// loadRaw reads exactly these bytes, as a.yaml.
func loadRaw(text string, opts ...policies.Option) (*policies.Registry, error) {
	return policies.New(append(opts, policies.WithFS(fstest.MapFS{"a.yaml": {Data: []byte(text)}}))...)
}

func get(t *testing.T, r *policies.Registry, name string) *pipeline.Pipeline {
	t.Helper()
	p, err := r.Pipeline(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func find[T any](t *testing.T, p *pipeline.Pipeline) T {
	t.Helper()
	policy, ok := pipeline.Find[T](p)
	if !ok {
		t.Fatalf("no %T in %v", policy, p)
	}
	return policy
}

// contains fails the test unless text has each part, or lacks one that starts with "!".
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, negated := strings.CutPrefix(part, "!"); strings.Contains(text, part) == negated {
			t.Fatalf("has %q: got %v, want %v, in:\n%s", part, negated, !negated, text)
		}
	}
}

// problems fails the test unless err has one problem for each pattern, in order.
// In a pattern, "…" stands for any text.
func problems(t *testing.T, err error, patterns ...string) {
	t.Helper()
	invalid, ok := errors.AsType[*policies.Error](err)
	if !ok || len(invalid.Problems) != len(patterns) {
		t.Fatalf("want %d problems, got: %v", len(patterns), err)
	}
	for i, pattern := range patterns {
		if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*")).MatchString(invalid.Problems[i].String()) {
			t.Errorf("problem %d:\n got %v\nwant %s", i, invalid.Problems[i], pattern)
		}
	}
}

func describeAll(r *policies.Registry) string {
	var all []string
	for _, p := range r.Pipelines() {
		all = append(all, p.String())
	}
	return strings.Join(all, "\n")
}

// A journal is a logger's output.
type journal struct{ testkit.Journal }

func (j *journal) option() policies.Option {
	return policies.WithLogger(slog.New(slog.NewTextHandler(j, nil)))
}
