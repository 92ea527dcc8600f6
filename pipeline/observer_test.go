package pipeline_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func story(events []pipeline.Event) string {
	var lines []string
	for _, e := range events {
		switch e.Type {
		case pipeline.CallStarted:
			lines = append(lines, "call")
		case pipeline.AttemptStarted:
			lines = append(lines, fmt.Sprint("attempt ", e.Attempt))
		case pipeline.AttemptEnded, pipeline.CallEnded:
			lines = append(lines, fmt.Sprint(e.Outcome, " in ", e.Duration))
		case pipeline.Updated:
			lines = append(lines, "updated")
		default:
			lines = append(lines, e.Policy+"."+e.Decision)
		}
	}
	return strings.Join(lines, ", ")
}

func TestTwoObserversBothSeeEveryEventRefusalsIncluded(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var first, second pipelinetest.Recorder
		p := testkit.Build(t, pipeline.New("dep").Observe(&first, &second).Use(slots(1), opensAfter(1), lonePacer(),
			retry.New(retry.Config{MaxAttempts: 2, NoJitter: true}), timeout.Attempt(time.Minute)))
		for range 2 {
			_ = d.call(t.Context(), p, testkit.After(time.Second, errDown))
		}
		want := "call, bulkhead.admitted, breaker.admitted, attempt 1, failure in 1s, retry.retried, " +
			"attempt 2, failure in 1s, retry.gave_up, breaker.opened, failure in 2.1s, " +
			"call, bulkhead.admitted, breaker.rejected, rejected in 0s"
		for _, r := range []*pipelinetest.Recorder{&first, &second} {
			testkit.Equal(t, "events", strings.ReplaceAll(story(r.Events(pipeline.AnyEvent)), "fallback.failed, ", ""), want)
		}
	})
}

// A tracer adds a span to the context at each start, and notes which span
// comes back with each event.
type tracer struct {
	name string
	seen *journal
}

func (tr tracer) Observe(ctx context.Context, e pipeline.Event) context.Context {
	switch e.Type {
	case pipeline.CallStarted:
		return context.WithValue(ctx, key{}, tr.name+"/call")
	case pipeline.AttemptStarted:
		return context.WithValue(context.WithValue(ctx, tr, "current"), key{}, tr.name+"/attempt")
	default:
		tr.seen.Add(fmt.Sprint(ctx.Value(key{})))
		return ctx
	}
}

func TestEachObserverGetsBackItsOwnContexts(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var j journal
		a, b := tracer{"a", &j}, tracer{"b", &j}
		p := testkit.Build(t, pipeline.New("dep").Use(slots(1), lonePacer(), timeout.Attempt(time.Second)).Observe(a, b))
		testkit.Is(t, d.call(t.Context(), p, func(ctx context.Context) error {
			j.Add(fmt.Sprintf("%v,%v", ctx.Value(a), ctx.Value(b)))
			return nil
		}))
		j.want(t, "a/call b/call current,current a/attempt b/attempt a/call b/call")
	})
}

type selective struct {
	pipelinetest.Recorder
	wants func() pipeline.EventType
}

func (s *selective) Wants(context.Context) pipeline.EventType { return s.wants() }

func TestASelectiveObserverGetsOnlyWhatItWantedAtTheStartOfTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wants pipeline.EventType
		o := &selective{wants: func() pipeline.EventType { return wants }}
		p := testkit.Build(t, pipeline.New("dep").Use(slots(1), opensAfter(2)).Observe(o, new(pipelinetest.Recorder)))
		_ = p.Do(t.Context(), func(context.Context) error { wants = pipeline.Changed | pipeline.CallEnded; return errDown })
		testkit.Equal(t, "events while idle", story(o.Events(pipeline.AnyEvent)), "")
		_ = p.Do(t.Context(), testkit.After(time.Second, errDown))
		testkit.Equal(t, "events", story(o.Events(pipeline.AnyEvent)), "breaker.opened, failure in 1s")
	})
}

type binding struct {
	pipeline.Observer
	bound map[string]*pipelinetest.Recorder
}

func (b binding) Bind(p *pipeline.Pipeline) pipeline.Observer {
	b.bound[p.String()] = new(pipelinetest.Recorder)
	return b.bound[p.String()]
}

func TestABindingObserverIsBoundToEachFinishedPipeline(t *testing.T) {
	o := binding{bound: map[string]*pipelinetest.Recorder{}}
	a := testkit.Build(t, pipeline.New("a").Observe(o).Use(timeout.Total(time.Hour)))
	b := testkit.Build(t, pipeline.New("b"))
	b.Attach(o)
	testkit.Repeat(t.Context(), a, 1, testkit.Succeed)
	testkit.Repeat(t.Context(), b, 2, testkit.Succeed)
	testkit.Equal(t, "calls to a", len(o.bound["a\n  timeout total=1h0m0s"].Events(pipeline.CallEnded)), 1)
	testkit.Equal(t, "calls to b", len(o.bound["b"].Events(pipeline.CallEnded)), 2)
}

func TestABrokenObserverHarmsNeitherCallsNorOtherObservers(t *testing.T) {
	throughEachDoor(t, func(t *testing.T, d door) {
		var sound pipelinetest.Recorder
		log, room := captureLog(t), slots(1)
		p := testkit.Build(t, pipeline.New("dep").Use(room, lonePacer()).Observe(
			pipeline.ObserverFunc(func(context.Context, pipeline.Event) context.Context { panic("observe") }),
			pipeline.ObserverFunc(func(context.Context, pipeline.Event) context.Context { return nil }),
			&selective{wants: func() pipeline.EventType { panic("wants") }},
			&sound))
		for range 100 {
			testkit.Is(t, d.call(t.Context(), p, testkit.Succeed))
		}
		testkit.Equal[any](t, "the function's own panic", testkit.Panics(func() {
			_ = d.call(t.Context(), p, func(context.Context) error { panic("boom") })
		}), "boom")
		wantActive(t, room, 0)
		testkit.Equal(t, "events", len(sound.Events(pipeline.AnyEvent)), 101*5)
		testkit.Equal(t, "log records for 606 panics", len(log.All()), 10)
	})
}

func TestAUsersPolicyReportsLikeABuiltInOne(t *testing.T) {
	p, record := testkit.Recorded(t, onEnter(0, func(c *pipeline.Call) error {
		c.Admit(slog.Int("credit", 3))
		c.Report("noted", slog.Bool("observed", c.Observed()))
		return nil
	}))
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	testkit.Equal(t, "credit", record.Figure("on_enter.admitted", "credit"), "3")
	testkit.Equal(t, "observed", record.Figure("on_enter.noted", "observed"), "true")
}

func TestAnAttachedObserverSeesWholeCallsUntilItIsDetached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var record pipelinetest.Recorder
		p := build(t)
		before := testkit.Start(t.Context(), p)
		detach, detachTwin := p.Attach(&record), p.Attach(&record)
		detachTwin()
		detachTwin()
		during := testkit.Start(t.Context(), p)
		detach()
		_, _, _ = before.End(errDown), during.End(nil), p.Do(t.Context(), testkit.Fail)
		testkit.Equal(t, "events", story(record.Events(pipeline.AnyEvent)), "call, attempt 1, success in 0s, success in 0s")
	})
}

func TestASharedPolicysChangeIsToldOnceForEachName(t *testing.T) {
	var record pipelinetest.Recorder
	shared := opensAfter(1)
	var pipelines []*pipeline.Pipeline
	for _, name := range []string{"a", "a", "b", "b"} {
		pipelines = append(pipelines, testkit.Build(t, pipeline.New(name).Use(shared).Observe(&record)))
	}
	_ = pipelines[0].Do(t.Context(), testkit.Fail)
	shared.Reset()
	for _, p := range pipelines[2:] {
		testkit.Is(t, p.Update(pipeline.New("b")))
	}
	shared.ForceOpen()

	var told journal
	for _, e := range record.Events(pipeline.Changed) {
		told.Add(e.Pipeline.Name() + ":" + e.Policy + "." + e.Decision)
	}
	told.want(t, "a:breaker.opened b:breaker.opened b:breaker.reset a:breaker.reset a:breaker.forced_open")
}

func TestADecisionMadeInFrontOfThePipelineIsNoCall(t *testing.T) {
	p, record := testkit.Recorded(t)
	p.Report(t.Context(), "cache", "hit", slog.Int("age", 3))
	testkit.Equal(t, "events", story(record.Events(pipeline.AnyEvent)), "cache.hit")
	testkit.Equal(t, "age", record.Figure("cache.hit", "age"), "3")
	wantOutcomes(t, p)
}

func TestAnObserverAttachedInMidCallHearsOfAChangeOnce(t *testing.T) {
	counting := func(n *int) pipeline.Observer {
		return pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
			if e.Type == pipeline.Changed {
				*n++
			}
			return ctx
		})
	}
	var early, late int
	p := build(t, opensAfter(1))
	p.Attach(counting(&early))
	_ = p.Do(t.Context(), func(context.Context) error {
		p.Attach(counting(&late))
		return errDown
	})
	testkit.Equal(t, "changes heard", [2]int{early, late}, [2]int{1, 1})
}
