// Package incident plays simulated incidents against real client code, in
// virtual time, and reports what they cost its callers and the dependency.
//
// The seed fixes the incident, every arrival and every latency, so all
// contenders meet the same calls. Seawall's jitter is fixed too, for the rest of
// the process. The order of goroutines that wake in one instant is not, nor is a
// peer's jitter, so costs can vary a little: compare them with [Costs.Exceeds].
package incident

import (
	"context"
	"slices"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// A Kind is a family of incidents.
type Kind string

// The kinds.
const (
	Brief    Kind = "brief"    // over so soon that every call could be served
	Total    Kind = "total"    // nothing is served for a long time
	Partial  Kind = "partial"  // some calls fail, and the rest are served as usual
	Overload Kind = "overload" // there are more calls than can be served
	Harmless Kind = "harmless" // it looks like trouble, and every call is served
)

// An Incident is one way for a dependency, or its traffic, to change after a
// healthy spell.
type Incident struct {
	// Name is one word, for flags and files.
	Name string
	Kind Kind
	// About is a sentence for people.
	About string

	write func(*script)
}

// All returns every incident.
func All() []Incident { return slices.Concat(brief, total, partial, overload, harmless) }

// Named returns the incident with a name, or false if there is none.
func Named(name string) (Incident, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(i Incident) bool { return i.Name == name }); i >= 0 {
		return all[i], true
	}
	return Incident{}, false
}

// AppliesAt reports whether the incident means anything at a rate of calls a
// second. A trickle of calls overloads nothing.
func (i Incident) AppliesAt(rate float64) bool { return i.Kind != Overload || rate >= 10 }

// A Setup is the circumstances of one run.
type Setup struct {
	// Rate is the usual calls a second, over all replicas. It must be positive.
	Rate float64
	// Latency is the mean time of an ordinary answer. If it is zero, it is
	// drawn from 10 to 40 ms.
	Latency time.Duration
	// Lasts is the length of the incident. If it is zero, it is drawn.
	Lasts time.Duration
	Seed  uint64

	// Patience, if set, cancels the calls still running that long after the last
	// one began. It is no deadline, so a contender cannot plan by it.
	Patience time.Duration
	// MaxAttempts, if set, forbids a pipeline to retry a call beyond that many.
	MaxAttempts int
	// MaxWasted, if set, stops the wait for recovery once [Costs.Wasted] is past it.
	// In a storm of over five attempts a call, it stops the incident too.
	MaxWasted float64
	// InOrder parts calls that would wake, or be sent, in one instant by at most
	// 10 µs, so that they go on in the same order on every run.
	InOrder bool
}

// A Client makes one call, by running attempt as often as it sees fit. A write
// is safe to repeat only after an error for which [NeverRan] is true; errors
// also carry the marks that Seawall's adapters would give them.
type Client func(ctx context.Context, write bool, attempt func(context.Context) error) error

// A Contender makes the client of one replica. It is called in virtual time,
// and must share no state with another run. The decisions that it reports to
// the observer appear in the [Result].
type Contender func(pipeline.Observer) (Client, error)

// Pipeline is the contender that calls through a new pipeline from build. As
// the adapters do, it hedges reads if the pipeline has a hedge.
func Pipeline(build func() (*pipeline.Pipeline, error)) Contender {
	return func(o pipeline.Observer) (Client, error) {
		p, err := build()
		if err != nil {
			return nil, err
		}
		p.Attach(o)
		return func(ctx context.Context, write bool, attempt func(context.Context) error) error {
			if write || !p.Races() {
				return p.Do(ctx, attempt)
			}
			_, err := pipeline.Race(ctx, p, func(ctx context.Context) (struct{}, error) { return struct{}{}, attempt(ctx) }, nil)
			return err
		}, nil
	}
}

// TimeoutAlone is the contender that makes one attempt, of at most d.
func TimeoutAlone(d time.Duration) Contender {
	return func(pipeline.Observer) (Client, error) {
		return func(ctx context.Context, _ bool, attempt func(context.Context) error) error {
			ctx, cancel := context.WithTimeout(ctx, d)
			defer cancel()
			return attempt(ctx)
		}, nil
	}
}
