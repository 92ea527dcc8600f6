// Package simulation plays the incidents against a pipeline from a policy file,
// finds the settings that make it do worse than the preset standard, and reports.
package simulation

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// The limits of [Traffic]. Every call is really made, and one that waits holds
// a goroutine, so these bound a run's time and memory.
const (
	MinRate     = 0.1
	MaxRate     = 2000
	MinLatency  = 100 * time.Microsecond
	MaxLatency  = time.Minute
	maxInFlight = 5000
)

const (
	seed = 7
	// These end a run whose settings would wait, or retry, almost for ever.
	patience    = 10 * time.Minute
	maxAttempts = 25
	maxWasted   = 300
	// replaySeconds bounds the calls and attempts of all replays together, in
	// seconds of traffic. It is no time limit, so a slow machine finds the same causes.
	replaySeconds = 10_000
)

// Traffic is how a dependency is called on an ordinary day.
type Traffic struct {
	Rate    float64 // calls a second
	Latency time.Duration
}

// Validate reports a figure that is past its limit.
func (t Traffic) Validate() error {
	switch inFlight := t.Rate * t.Latency.Seconds(); {
	case !(t.Rate >= MinRate && t.Rate <= MaxRate):
		return fmt.Errorf("--rate must be from %v to %v calls a second, for one process: got %v", MinRate, MaxRate, t.Rate)
	case t.Latency < MinLatency || t.Latency > MaxLatency:
		return fmt.Errorf("--latency must be from %v to %v: got %v", MinLatency, MaxLatency, t.Latency)
	case inFlight > maxInFlight:
		return fmt.Errorf("--rate times --latency is %.0f calls in flight, and the limit is %d: lower one", inFlight, maxInFlight)
	}
	return nil
}

// Run plays every incident that applies to the traffic, and then looks for the
// causes of what is worse. It tells progress of each step, one call at a time.
func Run(draft policies.Draft, t Traffic, progress func(step string)) (*Report, error) {
	return run(draft, t, int(replaySeconds*max(t.Rate, 100)), progress)
}

func run(draft policies.Draft, t Traffic, allowance int, progress func(step string)) (*Report, error) {
	incidents := slices.DeleteFunc(incident.All(), func(i incident.Incident) bool { return !i.AppliesAt(t.Rate) })
	setup := incident.Setup{Rate: t.Rate, Latency: t.Latency, Seed: seed, Patience: patience, MaxAttempts: maxAttempts, MaxWasted: maxWasted, InOrder: true}
	var (
		trials   = make([]*trial, len(incidents))
		outcomes = make([]Outcome, len(incidents))
		group    errgroup.Group
		mu       sync.Mutex
		done     int
	)
	// Together, the runs take no more memory than one at the highest rate.
	group.SetLimit(min(runtime.GOMAXPROCS(0), int(MaxRate/t.Rate)))
	for n, i := range incidents {
		group.Go(func() (err error) {
			trials[n] = newTrial(i, setup, draft)
			outcomes[n], err = trials[n].outcome()
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(fmt.Sprintf("Played %d of %d incidents", done, len(incidents)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	(&search{allowance: allowance}).explain(trials, outcomes, progress)
	return newReport(t, outcomes), nil
}

// unprotected makes one attempt, with no timeout.
func unprotected(pipeline.Observer) (incident.Client, error) {
	return func(ctx context.Context, _ bool, attempt func(context.Context) error) error { return attempt(ctx) }, nil
}
