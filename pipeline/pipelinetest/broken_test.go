package pipelinetest_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
)

var errBusy = errors.New("busy")

// gate is a sound policy with three slots. Each of the others breaks it one way.
type gate struct{ active atomic.Int64 }

func (*gate) Kind() pipeline.Kind                    { return pipeline.Kind{Name: "gate", Place: pipeline.PlaceBulkhead} }
func (g *gate) Exit(*pipeline.Call, pipeline.Ticket) { g.active.Add(-1) }

func (g *gate) Enter(*pipeline.Call) (pipeline.Ticket, error) {
	if g.active.Add(1) > 3 {
		g.active.Add(-1)
		return 0, errBusy
	}
	return 0, nil
}

type exits struct {
	gate
	exit func(*pipeline.Call) (free bool)
}

func (e *exits) Exit(c *pipeline.Call, t pipeline.Ticket) {
	if e.exit(c) {
		e.gate.Exit(c, t)
	}
}

func exiting(exit func(*pipeline.Call) bool) func() pipeline.Policy {
	return func() pipeline.Policy { return &exits{exit: exit} }
}

func leakingWhen(end pipeline.End) func() pipeline.Policy {
	return exiting(func(c *pipeline.Call) bool { return c.Result().End != end })
}

type (
	badName       struct{ gate }
	refusesAll    struct{ gate }
	leaksRefusals struct{ gate }
	deaf          struct{ gate }
	alwaysIdle    struct{ gate }
	criesWolf     struct{ gate }
	camelCase     struct{ gate }
	fickleLevels  struct{ gate }
	forgetful     struct{ gate }
	fickleKind    struct {
		gate
		place int64
	}
)

func (*badName) Kind() pipeline.Kind { return pipeline.Kind{Name: "My Gate"} }
func (f *fickleKind) Kind() pipeline.Kind {
	return pipeline.Kind{Name: "gate", Place: pipeline.Place(f.place)}
}
func (*refusesAll) Enter(*pipeline.Call) (pipeline.Ticket, error) { return 0, errBusy }
func (*alwaysIdle) Idle() bool                                    { return true }
func (*criesWolf) Refuse(*pipeline.Call) error                    { return errBusy }
func (*camelCase) Settings() []slog.Attr                          { return []slog.Attr{slog.Int("MaxSlots", 3)} }
func (f *forgetful) Reconfigure(pipeline.Policy) bool             { f.active.Store(0); return true }
func (f *forgetful) Idle() bool                                   { return f.active.Load() == 0 }

func (f *fickleLevels) Levels() []pipeline.Level {
	return []pipeline.Level{{Name: fmt.Sprint("active_", f.active.Load())}}
}

func (l *leaksRefusals) Enter(*pipeline.Call) (pipeline.Ticket, error) {
	if l.active.Add(1) > 3 {
		return 0, errBusy
	}
	return 0, nil
}

func (d *deaf) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	time.Sleep(time.Millisecond)
	return d.gate.Enter(c)
}

type (
	neverBlocked struct{ gate }
	neverWakes   struct{ gate }
)

func (*neverBlocked) Blocked(bool) (<-chan struct{}, time.Duration) { return nil, 0 }

func (n *neverWakes) Blocked(bool) (<-chan struct{}, time.Duration) {
	if n.active.Load() < 3 {
		return nil, 0
	}
	return nil, math.MaxInt64
}

// A follows is a gate with a Follower, which runs the hook that is set.
type follows struct {
	gate
	started, beforeNextTry func(*follows, *pipeline.Call)
}

func (f *follows) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	c.Follow(f)
	return f.gate.Enter(c)
}

func (f *follows) AttemptStarted(c *pipeline.Call, _ time.Duration) pipeline.Ticket {
	if f.started != nil {
		f.started(f, c)
	}
	return 0
}

func (*follows) AttemptEnded(*pipeline.Call, pipeline.Ticket) {}

func (f *follows) BeforeNextTry(c *pipeline.Call, _ pipeline.Ticket) error {
	if f.beforeNextTry != nil {
		f.beforeNextTry(f, c)
	}
	return nil
}

func nap(*follows, *pipeline.Call) { time.Sleep(time.Second) }

func leakIfRepeated(f *follows, c *pipeline.Call) {
	if c.Attempts() > 1 {
		f.active.Add(1)
	}
}

func blockForGood() { <-make(chan struct{}) }

func TestConformCatchesBrokenPolicies(t *testing.T) {
	var serial atomic.Int64
	for name, broken := range map[string]struct {
		newPolicy func() pipeline.Policy
		want      string
	}{
		"bad name":               {func() pipeline.Policy { return new(badName) }, "Kind.Name"},
		"changing kind":          {func() pipeline.Policy { return &fickleKind{place: serial.Add(1)} }, "keeps its Kind"},
		"refuses everything":     {func() pipeline.Policy { return new(refusesAll) }, "lone healthy call"},
		"leaks when it refuses":  {func() pipeline.Policy { return new(leaksRefusals) }, "many calls at once"},
		"ignores cancellation":   {func() pipeline.Policy { return new(deaf) }, "cancelled call has not returned"},
		"idle while full":        {func() pipeline.Policy { return new(alwaysIdle) }, "while it was Idle"},
		"refuses too early":      {func() pipeline.Policy { return new(criesWolf) }, "Refuse had refused"},
		"settings in camel case": {func() pipeline.Policy { return new(camelCase) }, "MaxSlots"},
		"changing levels":        {func() pipeline.Policy { return new(fickleLevels) }, "same Levels"},
		"forgets at a reload":    {func() pipeline.Policy { return new(forgetful) }, "reconfigured"},
		"never blocked":          {func() pipeline.Policy { return new(neverBlocked) }, "Blocked had returned zero"},
		"never wakes a waiter":   {func() pipeline.Policy { return new(neverWakes) }, "still asleep"},
		"delays an attempt":      {func() pipeline.Policy { return &follows{started: nap} }, "does not wait in AttemptStarted"},
		"deaf between tries":     {func() pipeline.Policy { return &follows{beforeNextTry: nap} }, "stops waiting in BeforeNextTry"},
		"leaks on a retry":       {func() pipeline.Policy { return &follows{started: leakIfRepeated} }, "after a retry further in"},
		"leaks on a hedge":       {func() pipeline.Policy { return &follows{started: leakIfRepeated} }, "after a race,"},
		"leaks on a panic":       {leakingWhen(pipeline.Panicked), "after a panic"},
		"leaks on a refusal":     {leakingWhen(pipeline.Refused), "after a refusal further in"},
		"leaks on cancellation":  {leakingWhen(pipeline.CallerCancelled), "after a cancellation"},
		"leaks on a deadline":    {leakingWhen(pipeline.CallerTimedOut), "after a deadline"},
		"retries for ever":       {exiting(func(c *pipeline.Call) bool { c.Again(time.Hour); return true }), "still trying"},
		"panics on a nil error":  {exiting(func(c *pipeline.Call) bool { return c.Result().Err.Error() != "" }), "it panicked"},
		"unbounded decisions": {exiting(func(c *pipeline.Call) bool {
			c.Report(fmt.Sprint("call_", serial.Add(1)))
			return true
		}), "series in metrics"},
		"publishes error text": {exiting(func(c *pipeline.Call) bool {
			c.Report("ended", slog.Any("error", c.Result().Err))
			return true
		}), "error's text"},
		"leaves a goroutine": {func() pipeline.Policy { go blockForGood(); return new(gate) }, "left a goroutine"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := strings.Join(pipelinetest.Violations(t, broken.newPolicy), "\n"); !strings.Contains(got, broken.want) {
				t.Errorf("want a violation with %q, got:\n%s", broken.want, got)
			}
		})
	}
}

func TestConformPassesTheSoundGate(t *testing.T) {
	pipelinetest.Conform(t, func() pipeline.Policy { return new(gate) })
	pipelinetest.Conform(t, func() pipeline.Policy { return new(follows) })
}
