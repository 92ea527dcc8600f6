package breaker

import (
	"cmp"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// A sample is what a window remembers of one call. Zero is a quick success.
type sample uint8

const (
	failed sample = 1 << iota
	slow
)

type tally struct{ calls, failures, slow int }

func (s sample) tally() tally { return tally{1, int(s & failed), int(s&slow) / int(slow)} }

func (t *tally) add(u tally)    { *t = tally{t.calls + u.calls, t.failures + u.failures, t.slow + u.slow} }
func (t *tally) remove(u tally) { t.add(tally{-u.calls, -u.failures, -u.slow}) }

// A window holds recent samples.
type window interface {
	// forgetOld drops what has aged out. Call it before any other method.
	forgetOld()
	add(sample)
	// overturn turns the latest success into a failure, if there is one.
	overturn() bool
	total() tally
	// saturated reports whether one more quick success would change nothing.
	saturated() bool
}

func newWindow(c *Config) window {
	if c.WindowTime > 0 {
		return &timeWindow{width: max(c.WindowTime/buckets, 1), turned: clock.Now()}
	}
	return &countWindow{size: min(cmp.Or(max(c.WindowCalls, 0), defaultWindowCalls), maxWindowCalls)}
}

// carryOver returns a window for c with the contents of old.
func carryOver(old window, c *Config) window {
	old.forgetOld()
	next := newWindow(c)
	from, wasCount := old.(*countWindow)
	switch to := next.(type) {
	case *timeWindow:
		to.sum, to.ring[to.head] = old.total(), old.total()
	case *countWindow:
		if wasCount {
			for age := from.sum.calls; age > 0; age-- {
				to.add(*from.at(age))
			}
		} else {
			to.spread(old.total())
		}
	}
	return next
}

// A countWindow is the last so many samples.
type countWindow struct {
	size int
	ring []sample // made at the first sample: many breakers exist only to be checked
	next int
	sum  tally
}

// at returns the sample of an age, from 1 for the latest.
func (w *countWindow) at(age int) *sample { return &w.ring[(w.next-age+len(w.ring))%len(w.ring)] }

func (w *countWindow) add(s sample) {
	if w.ring == nil {
		w.ring = make([]sample, w.size)
	}
	if w.sum.calls == len(w.ring) {
		w.sum.remove(w.ring[w.next].tally())
	}
	w.ring[w.next] = s
	w.sum.add(s.tally())
	if w.next++; w.next == len(w.ring) {
		w.next = 0
	}
}

func (w *countWindow) overturn() bool {
	for age := 1; age <= w.sum.calls; age++ {
		if s := w.at(age); *s&failed == 0 {
			*s |= failed
			w.sum.failures++
			return true
		}
	}
	return false
}

func (w *countWindow) forgetOld()      {}
func (w *countWindow) total() tally    { return w.sum }
func (w *countWindow) saturated() bool { return w.sum == tally{calls: w.size} }

// spread fills the window with samples in the proportions of t.
func (w *countWindow) spread(t tally) {
	for i := range min(t.calls, w.size) {
		var s sample
		if w.sum.failures < (i+1)*t.failures/t.calls {
			s |= failed
		}
		if w.sum.slow < (i+1)*t.slow/t.calls {
			s |= slow
		}
		w.add(s)
	}
}

// buckets is how finely a timeWindow forgets: a sample leaves it up to a
// twentieth of WindowTime early.
const buckets = 20

// A timeWindow is the samples of a recent span of time.
type timeWindow struct {
	ring   [buckets]tally
	head   int
	width  time.Duration
	turned time.Duration // when the head bucket began
	sum    tally
}

func (w *timeWindow) forgetOld() {
	turns := int64((clock.Now() - w.turned) / w.width)
	for range min(turns, buckets) {
		w.head = (w.head + 1) % buckets
		w.sum.remove(w.ring[w.head])
		w.ring[w.head] = tally{}
	}
	w.turned += time.Duration(turns) * w.width
}

func (w *timeWindow) add(s sample) {
	w.ring[w.head].add(s.tally())
	w.sum.add(s.tally())
}

func (w *timeWindow) overturn() bool {
	for age := range buckets {
		if b := &w.ring[(w.head-age+buckets)%buckets]; b.failures < b.calls {
			b.failures++
			w.sum.failures++
			return true
		}
	}
	return false
}

func (w *timeWindow) total() tally    { return w.sum }
func (w *timeWindow) saturated() bool { return false }
