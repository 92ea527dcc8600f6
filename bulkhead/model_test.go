package bulkhead_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// A model is a bulkhead as two lists.
type model struct {
	bulkhead.Config
	running, waiting []modelCall
}

type modelCall struct {
	*testkit.Pending
	cancel context.CancelFunc
}

func TestItAgreesWithAModel(t *testing.T) {
	configs := rapid.Custom(func(t *rapid.T) bulkhead.Config {
		return bulkhead.Config{MaxConcurrent: rapid.IntRange(1, 4).Draw(t, "slots"), MaxQueue: rapid.IntRange(0, 4).Draw(t, "queue")}
	})
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			m := &model{Config: configs.Draw(t, "config")}
			b := bulkhead.New(m.Config)
			p, _ := pipeline.New("dep").Use(b).Build()
			take := func(calls *[]modelCall) modelCall {
				if len(*calls) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(*calls)-1).Draw(t, "call")
				defer func() { *calls = slices.Delete(*calls, i, i+1) }()
				return (*calls)[i]
			}
			arrive := func(t *rapid.T) { m.arrive(ctx, t, p) }
			t.Repeat(map[string]func(*rapid.T){
				"arrive": arrive, "arrive too": arrive,
				"finish": func(*rapid.T) { _ = take(&m.running).End(nil) },
				"cancel": func(*rapid.T) { take(&m.waiting).cancel() },
				"resize": func(t *rapid.T) {
					m.Config = configs.Draw(t, "config")
					if err := p.Update(pipeline.New("dep").Use(bulkhead.New(m.Config))); err != nil {
						t.Fatal(err)
					}
				},
				"": func(t *rapid.T) { m.check(t, b) },
			})
		})
	})
}

func (m *model) arrive(ctx context.Context, t *rapid.T, p *pipeline.Pipeline) {
	ctx, cancel := context.WithCancel(ctx)
	call := modelCall{testkit.Start(ctx, p), cancel}
	switch {
	case len(m.running) < m.MaxConcurrent:
		m.running = append(m.running, call)
	case len(m.waiting) < m.MaxQueue:
		m.waiting = append(m.waiting, call)
	case call.Ran() || !call.Over():
		t.Fatal("a call was not refused")
	}
}

func (m *model) check(t *rapid.T, b *bulkhead.Bulkhead) {
	synctest.Wait()
	for len(m.waiting) > 0 && len(m.running) < m.MaxConcurrent {
		m.running, m.waiting = append(m.running, m.waiting[0]), m.waiting[1:]
	}
	if slices.ContainsFunc(m.running, func(c modelCall) bool { return !c.Ran() || c.Over() }) {
		t.Fatal("a call should be running")
	}
	if slices.ContainsFunc(m.waiting, func(c modelCall) bool { return c.Ran() || c.Over() }) {
		t.Fatal("a call should be waiting")
	}
	want := []pipeline.Level{
		{Name: "active", Value: int64(len(m.running))},
		{Name: "queued", Value: int64(len(m.waiting))},
		{Name: "limit", Value: int64(m.MaxConcurrent)},
	}
	if got := b.Levels(); !slices.Equal(got, want) {
		t.Fatalf("levels are %v, want %v", got, want)
	}
}
