package dashboard

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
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

// A tracker keeps the last few minutes of one pipeline, or of one group. It has
// no timer: calls and viewers move it on.
type tracker struct {
	count     func(pipeline.Outcome) int64
	began     time.Duration
	decisions tally
	refusals  ownRefusals // unused for a group
	overrides *overrides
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

func newTracker(count func(pipeline.Outcome) int64, o *overrides) *tracker {
	t := &tracker{count: count, overrides: o, began: clock.Now()}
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
