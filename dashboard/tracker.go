package dashboard

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// Every call is timed, up to a thousand a second and a burst of a few hundred.
// Beyond that, calls are picked evenly in time, and the rest cost one reading
// of the clock. Counts stay exact, since they come from running totals.
const (
	sampleEvery = time.Millisecond
	sampleBurst = 250
)

const decisions = pipeline.Decided | pipeline.Changed

// A tracker keeps the last few minutes of one pipeline, or of one group. It has
// no timer: calls and viewers move it on.
type tracker struct {
	count     func(pipeline.Outcome) int64
	began     time.Duration
	decisions tally
	// sampledTo is how far samples have used up their allowance of time.
	sampledTo atomic.Int64

	mu               sync.Mutex
	history          history
	latencies        *latencies // nil until there is one
	failure, refusal sighting   // the latest of each
}

// A sighting is an error, and the tracker's age when it was seen.
type sighting struct {
	err error
	at  time.Duration
}

func newTracker(count func(pipeline.Outcome) int64) *tracker {
	t := &tracker{count: count, began: clock.Now()}
	t.history.totals = t.totals()
	return t
}

func (t *tracker) totals() counts {
	c := countsOf(t.count)
	c[retried] = t.decisions.count(retry.Kind.Name, "retried")
	return c
}

func (t *tracker) age() time.Duration { return max(clock.Now()-t.began, 0) }

// sample reports whether to time a call, and if so brings history up to date.
func (t *tracker) sample() bool {
	now, to := t.age(), time.Duration(t.sampledTo.Load())
	if to-now > (sampleBurst-1)*sampleEvery || !t.sampledTo.CompareAndSwap(int64(to), int64(max(to, now)+sampleEvery)) {
		return false
	}
	if now/step != (to-sampleBurst*sampleEvery)/step {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.history.advance(int(now/step), t.totals())
	}
	return true
}

// ended takes in a call that was sampled, and is in the totals already.
func (t *tracker) ended(e *pipeline.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	age := t.age()
	now := int(age / step)
	if now > t.history.latest {
		before := t.totals()
		before[e.Outcome] = max(before[e.Outcome]-1, t.history.totals[e.Outcome])
		t.history.advance(now, before)
	}
	if e.Outcome == pipeline.Rejected {
		t.refusal = sighting{e.Err, age}
		return
	}
	if t.latencies == nil {
		t.latencies = new(latencies)
	}
	t.latencies.add(now, e.Duration)
	if e.Outcome == pipeline.Failure {
		t.failure = sighting{e.Err, age}
	}
}

// A reading is a copy of what a tracker knows.
type reading struct {
	totals           counts
	steps            []counts
	age              time.Duration
	latency          *latency
	failure, refusal sighting
}

// intoStep is how long the last of the steps has lasted.
func (r reading) intoStep() time.Duration { return r.age % step }

func (t *tracker) read() reading {
	t.mu.Lock()
	defer t.mu.Unlock()
	age := t.age()
	now := int(age / step)
	t.history.advance(now, t.totals())
	r := reading{totals: t.history.totals, steps: t.history.list(), age: age, failure: t.failure, refusal: t.refusal}
	if t.latencies != nil {
		r.latency = t.latencies.recent(now)
	}
	return r
}

// A pipelineObserver hears of the end of a call only if it is sampled.
type pipelineObserver struct{ *tracker }

func trackPipeline(p *pipeline.Pipeline) *tracker {
	t := newTracker(p.Count)
	p.Attach(pipelineObserver{t})
	return t
}

func (o pipelineObserver) Wants(context.Context) pipeline.EventType {
	if o.sample() {
		return decisions | pipeline.CallEnded
	}
	return decisions
}

func (o pipelineObserver) Observe(ctx context.Context, e pipeline.Event) context.Context {
	if e.Type == pipeline.CallEnded {
		o.ended(&e)
	} else {
		o.decisions.add(&e)
	}
	return ctx
}

// A groupObserver keeps its own totals, since those of a key go when it does.
type groupObserver struct {
	*tracker
	calls [retried]atomic.Int64
}

func trackGroup(g *keyed.Group) *tracker {
	o := new(groupObserver)
	for _, p := range g.Pipelines() {
		for outcome := range retried {
			o.calls[outcome].Add(p.Count(outcome))
		}
	}
	o.tracker = newTracker(func(outcome pipeline.Outcome) int64 { return o.calls[outcome].Load() })
	g.Attach(o)
	return o.tracker
}

func (*groupObserver) Wants(context.Context) pipeline.EventType {
	return decisions | pipeline.CallEnded
}

func (o *groupObserver) Observe(ctx context.Context, e pipeline.Event) context.Context {
	if e.Type != pipeline.CallEnded {
		o.decisions.add(&e)
		return ctx
	}
	sampled := o.sample()
	o.calls[e.Outcome].Add(1)
	if sampled {
		o.ended(&e)
	}
	return ctx
}
