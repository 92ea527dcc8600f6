package pipeline_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

type key struct{}

func isDone(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	default:
		return false
	}
}

// A viewer looks at one context, and at the children that it has derived.
type viewer struct {
	ctx      context.Context
	children []context.Context
	cancels  []context.CancelFunc
}

func (v *viewer) look(how string) string {
	switch how {
	case "Err":
		return fmt.Sprint(v.ctx.Err())
	case "Cause":
		return fmt.Sprint(context.Cause(context.WithValue(v.ctx, key{}, "span")))
	case "Done":
		return fmt.Sprint(isDone(v.ctx), v.ctx.Done() == v.ctx.Done()) //nolint:staticcheck // it must be the same channel each time
	case "Deadline":
		deadline, ok := v.ctx.Deadline()
		return fmt.Sprint(deadline.UnixNano(), ok)
	case "Value":
		return fmt.Sprint(v.ctx.Value(key{}), v.ctx.Value("absent"))
	case "child":
		child, cancel := context.WithTimeout(context.WithValue(v.ctx, key{}, "span"), 2750*time.Millisecond)
		v.children, v.cancels = append(v.children, child), append(v.cancels, cancel)
	}
	var seen string
	for _, child := range v.children {
		deadline, _ := child.Deadline()
		seen += fmt.Sprintln(child.Err(), context.Cause(child), isDone(child), deadline.UnixNano())
	}
	return seen
}

// Time moves in whole seconds and deadlines fall between them, so that nothing
// depends on the order of timers that are due together.
func TestTheFunctionsContextCannotBeToldFromWithTimeout(t *testing.T) {
	const limit = 3500 * time.Millisecond
	policies := map[string][]pipeline.Policy{
		"attempt":       {timeout.Attempt(limit)},
		"total":         {timeout.Total(limit)},
		"attempt first": {timeout.Attempt(limit), timeout.Total(time.Hour)},
		"total first":   {timeout.Attempt(time.Hour), timeout.Total(limit)},
	}
	for name, policies := range policies {
		p := build(t, policies...)
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) { compareWithStandard(t, p, limit) })
		}))
	}
}

func compareWithStandard(t *rapid.T, p *pipeline.Pipeline, limit time.Duration) {
	moves := rapid.SliceOfN(rapid.SampledFrom([]string{
		"sleep", "sleep", "sleep", "Err", "Cause", "Done", "Deadline", "Value", "child", "children", "cancel",
	}), 0, 12)
	during, after := moves.Draw(t, "during"), append(moves.Draw(t, "after"), "Err", "Cause", "Done", "children")
	patience := rapid.SampledFrom([]time.Duration{1250 * time.Millisecond, 5250 * time.Millisecond, 24 * time.Hour}).Draw(t, "patience")

	parent, cancelParent := context.WithCancelCause(context.WithValue(context.Background(), key{}, "caller"))
	defer cancelParent(nil)
	parent, stop := context.WithTimeoutCause(parent, patience, errOther)
	defer stop()
	standard, cancel := context.WithTimeoutCause(parent, limit, timeout.ErrExceeded)
	defer cancel()
	theirs, ours, start := &viewer{ctx: standard}, new(viewer), time.Now()

	// If nobody looked between two endings, either may be reported. So look.
	beforeAnotherEnding := func() {
		if standard.Err() != nil {
			_ = ours.ctx.Err()
		}
	}
	play := func(moves []string) {
		for _, move := range moves {
			switch move {
			case "sleep":
				if now := time.Since(start); now < limit && limit < now+time.Second || now < patience && patience < now+time.Second {
					beforeAnotherEnding()
				}
				time.Sleep(time.Second)
				synctest.Wait()
			case "cancel":
				beforeAnotherEnding()
				cancelParent(errNo)
			default:
				if got, want := ours.look(move), theirs.look(move); got != want {
					t.Fatalf("%s: got %s, want %s", move, got, want)
				}
			}
		}
	}
	_ = p.Do(parent, func(ctx context.Context) error {
		ours.ctx = ctx
		play(during)
		return nil
	})
	cancel()
	play(after)
	for _, cancel := range append(ours.cancels, theirs.cancels...) {
		cancel()
	}
}

func TestChildrenEndWithDeadlineExceededAndCostNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_ = build(t, timeout.Attempt(time.Second)).Do(t.Context(), func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			testkit.Equal(t, "time to the deadline", time.Until(deadline), time.Second)
			before := runtime.NumGoroutine()
			var children []context.Context
			for range 100 {
				child, cancel := context.WithCancel(context.WithValue(ctx, key{}, "span"))
				defer cancel()
				children = append(children, child)
			}
			if now := runtime.NumGoroutine(); now > before {
				t.Errorf("goroutines grew from %d to %d", before, now)
			}
			for _, child := range children {
				<-child.Done()
				wantSame(t, child.Err(), context.DeadlineExceeded)
				wantSame(t, context.Cause(child), timeout.ErrExceeded)
			}
			return nil
		})
	})
}

// In real time, with the deadline, the caller's cancellation and the function's
// return all at about the same moment.
func TestEveryGoroutineSeesTheContextEndOnceAndAlike(t *testing.T) {
	pipelines := []*pipeline.Pipeline{build(t, timeout.Attempt(time.Microsecond)), build(t, timeout.Attempt(30*time.Microsecond)), build(t, timeout.Attempt(time.Hour))}
	firstLooks := []func(context.Context){
		func(ctx context.Context) { _ = ctx.Err() },
		func(ctx context.Context) { _ = fmt.Sprint(ctx, ctx.Value(key{})) },
		func(ctx context.Context) { _, _ = ctx.Deadline() },
		func(ctx context.Context) {
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			<-child.Done()
		},
	}
	for i := range 3000 {
		var lookers sync.WaitGroup
		var inner context.Context
		seen := make([]string, len(firstLooks))
		describe := func(ctx context.Context) string {
			deadline, _ := ctx.Deadline()
			return fmt.Sprint(ctx.Err(), context.Cause(ctx), ctx.Done(), deadline)
		}
		parent, cancel := context.WithCancel(t.Context())
		_ = pipelines[i%3].Do(parent, func(ctx context.Context) error {
			inner = ctx
			for n, look := range firstLooks {
				lookers.Go(func() {
					look(ctx)
					if ctx.Err() != nil && !isDone(ctx) {
						t.Error("Err is set, yet Done is open")
					}
					<-ctx.Done()
					seen[n] = describe(ctx)
				})
			}
			if i%4 == 0 {
				lookers.Go(cancel)
			}
			if i%2 == 0 {
				runtime.Gosched()
			}
			return nil
		})
		testkit.Equal(t, "ended on return", inner.Err() != nil, true)
		lookers.Wait()
		cancel()
		for _, view := range seen {
			testkit.Equal(t, "view", view, describe(inner))
		}
	}
}
