package pipeline_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	errDown  = testkit.ErrDown
	errNo    = errors.New("no")
	errOther = errors.New("other")
)

func build(tb testing.TB, policies ...pipeline.Policy) *pipeline.Pipeline {
	tb.Helper()
	return testkit.Build(tb, pipeline.New("dep").Use(policies...))
}

// threeTries waits 100 ms and then 200 ms.
func threeTries() *retry.Retry { return retry.New(retry.Config{NoJitter: true, NoBudget: true}) }

func slots(n int) *bulkhead.Bulkhead { return bulkhead.New(bulkhead.Config{MaxConcurrent: n}) }

func opensAfter(failures int) *breaker.Breaker {
	return breaker.New(breaker.Config{ConsecutiveFailures: failures})
}

func forcedOpen() *breaker.Breaker {
	b := breaker.New(breaker.Config{})
	b.ForceOpen()
	return b
}

func wantActive(t *testing.T, b *bulkhead.Bulkhead, want int64) {
	t.Helper()
	testkit.Equal(t, "slots in use", testkit.Level(t, b, "active"), want)
}

func wantSame(t *testing.T, got, want error) {
	t.Helper()
	testkit.Equal(t, "error, by identity", got, want)
}

// wantOutcomes checks the pipeline's counts against the calls listed.
func wantOutcomes(t *testing.T, p *pipeline.Pipeline, calls ...pipeline.Outcome) {
	t.Helper()
	var want [pipeline.Cancelled + 1]int64
	for _, o := range calls {
		want[o]++
	}
	for o := pipeline.Success; o <= pipeline.Cancelled; o++ {
		testkit.Equal(t, "count of "+o.String(), p.Count(o), want[o])
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func cancelledIn(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(d, cancel)
	return ctx
}

// valued makes a function for Get of one for Do.
func valued(fn func(context.Context) error) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) { return 1, fn(ctx) }
}

func returning(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func counted(n *int, fn func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		*n++
		return fn(ctx)
	}
}

// exits runs f on a goroutine, and reports whether it ended by runtime.Goexit.
func exits(f func()) bool {
	exited := make(chan bool)
	go func() {
		returned := false
		defer func() { exited <- !returned && recover() == nil }()
		f()
		returned = true
	}()
	return <-exited
}

type journal struct{ testkit.Journal }

func (j *journal) want(t *testing.T, words string) {
	t.Helper()
	testkit.Equal(t, "journal", j.Words(), words)
}

// captureLog collects the default logger's records until the test ends.
func captureLog(t *testing.T) *journal {
	records, before := new(journal), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(records, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return records
}

// A custom is a user's policy, made of whichever hooks are set.
type custom struct {
	name  string
	place pipeline.Place
	enter func(*pipeline.Call) error
	exit  func(*pipeline.Call)
}

func (p *custom) Kind() pipeline.Kind { return pipeline.Kind{Name: p.name, Place: p.place} }

func (p *custom) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if p.enter == nil {
		return 0, nil
	}
	return 0, p.enter(c)
}

func (p *custom) Exit(c *pipeline.Call, _ pipeline.Ticket) {
	if p.exit != nil {
		p.exit(c)
	}
}

func onEnter(place pipeline.Place, enter func(*pipeline.Call) error) *custom {
	return &custom{name: "on_enter", place: place, enter: enter}
}

func onExit(place pipeline.Place, exit func(*pipeline.Call)) *custom {
	return &custom{name: "on_exit", place: place, exit: exit}
}

// seenByBreaker returns a policy that keeps each result as the breaker sees it.
func seenByBreaker(r *pipeline.Result) *custom {
	return &custom{name: "witness", place: pipeline.PlaceBreaker, exit: func(c *pipeline.Call) { *r = c.Result() }}
}

// journalled returns a policy that writes ">name" on Enter and "<name" on Exit.
func journalled(j *journal, name string, place pipeline.Place) *custom {
	return &custom{
		name: name, place: place,
		enter: func(*pipeline.Call) error { j.Add(">" + name); return nil },
		exit:  func(*pipeline.Call) { j.Add("<" + name) },
	}
}

type holder struct{ *custom }

func (holder) HoldsUntilWorkEnds() {}

type reviser struct {
	*custom
	revise func(*pipeline.Call)
}

func (r reviser) Revise(c *pipeline.Call, _ pipeline.Ticket) { r.revise(c) }

func onRevise(place pipeline.Place, revise func(*pipeline.Call)) reviser {
	return reviser{&custom{name: "on_revise", place: place}, revise}
}

// A pacer is a Racer that starts an attempt every so often, up to most.
type pacer struct {
	*custom
	every time.Duration
	most  int
	won   func(winner int, elapsed time.Duration)
}

func newPacer(every time.Duration, most int) *pacer {
	return &pacer{custom: &custom{name: "pacer", place: pipeline.PlaceHedge}, every: every, most: most}
}

func (p *pacer) Stagger(_ *pipeline.Call, started int) (time.Duration, bool) {
	return p.every, started < p.most
}

func (p *pacer) Launch(c *pipeline.Call, _ int) bool {
	if !c.MayRepeat() {
		return false
	}
	c.Report("launched")
	return true
}

func (p *pacer) Won(_ *pipeline.Call, winner int, elapsed time.Duration) {
	if p.won != nil {
		p.won(winner, elapsed)
	}
}

// A door is one way to call through a pipeline.
type door struct {
	name string
	call func(context.Context, *pipeline.Pipeline, func(context.Context) error) error
}

var doors = []door{
	{"Do", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		return p.Do(ctx, fn)
	}},
	{"Get", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		_, err := pipeline.Get(ctx, p, valued(fn))
		return err
	}},
	{"GetOr", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		_, err := pipeline.GetOr(ctx, p, valued(fn), func(_ context.Context, err error) (int, error) { return 0, err })
		return err
	}},
	{"Open", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		_, done, err := pipeline.Open(ctx, p, valued(fn))
		done(nil)
		return err
	}},
	{"Abandon", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		_, err := pipeline.Abandon(ctx, p, valued(fn), nil)
		return err
	}},
	{"Race", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		_, err := pipeline.Race(ctx, p, valued(fn), nil)
		return err
	}},
	{"RaceOpen", func(ctx context.Context, p *pipeline.Pipeline, fn func(context.Context) error) error {
		_, done, err := pipeline.RaceOpen(ctx, p, valued(fn), nil)
		done(nil)
		return err
	}},
}

// throughEachDoor runs a test in virtual time for each way to make a call.
func throughEachDoor(t *testing.T, test func(*testing.T, door)) {
	for _, d := range doors {
		testkit.Virtually(t, d.name, func(t *testing.T) { test(t, d) })
	}
}

// lonePacer sends Race down its concurrent path, with one attempt at a time.
func lonePacer() *pacer { return newPacer(0, 1) }
