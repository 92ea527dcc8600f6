package outcomes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// A Target is something that policies.Standard should achieve with no tuning,
// and how it did.
type Target struct {
	Name, Want, Got string
	Met             bool
}

// probeInterval is the longest that an open circuit goes without a probe.
const probeInterval = 5 * time.Second

// Targets judges Seawall's runs, beside those of whichever others were played.
func (runs Runs) Targets() []Target {
	var targets []Target
	ours := runs.Of(Seawall)
	if best, ok := runs.BestPeer(); ok {
		share := func(name string, got, most float64) Target {
			return Target{name, fmt.Sprintf("at most %v of the best peer's", most), fmt.Sprintf("%.3f", got), got <= most}
		}
		total := ours.Total()
		targets = append(targets,
			share("Calls lost, in all", total.Lost/best.Lost, 0.25),
			share("Time that callers waited, in all", total.Waited/best.Waited, 0.5),
			share("Attempts wasted, in all", total.Wasted/best.Wasted, 1))
	}

	failed := 0
	for _, run := range ours.Where(func(r *Run) bool { return r.Incident.Kind == incident.Harmless }) {
		failed += run.FailedReads + run.FailedWrites
	}
	targets = append(targets,
		Target{"Any harmless case", "nothing lost", fmt.Sprint(failed, " calls"), failed == 0},
		Target{"Writes that ran twice", "none", fmt.Sprint(ours.RanTwice()), ours.RanTwice() == 0})

	if bare := runs.Of(TimeoutAlone); len(bare) == len(ours) {
		worst, where := 0.0, "never more"
		for i, run := range ours {
			if more := run.Lost - bare[i].Lost; more > worst {
				worst, where = more, fmt.Sprintf("%.1f s more, in %s at %v a second", more, run.Incident.Name, run.Setup.Rate)
			}
		}
		targets = append(targets, Target{
			"Any one incident", "no more lost than with a timeout alone, but for one probe interval", where, worst <= probeInterval.Seconds(),
		})
	}
	return targets
}

// Trials plays the cases that have a target of their own.
func Trials(c Contender, seed uint64) ([]Target, error) {
	var errs []error
	play := func(name string, rate float64, lasts time.Duration, c incident.Contender) incident.Result {
		i, _ := incident.Named(name)
		result, err := incident.Play(i, incident.Setup{Rate: rate, Lasts: lasts, Seed: seed}, c)
		errs = append(errs, err)
		return result
	}

	const restart = 1500 * time.Millisecond
	refusing, proxied := play("restart", 400, restart, c.New), play("restart-writes", 400, restart, c.New)
	targets := []Target{{
		"A restart of 1.5 s, at 400 calls a second", "no read lost; of writes, only those sent before it was noticed",
		fmt.Sprintf("%d reads and %d writes; behind a proxy, %d of about 600 writes", refusing.FailedReads, refusing.FailedWrites, proxied.FailedWrites),
		// Behind a proxy, each probe is a write that cannot be sent again.
		refusing.FailedReads+refusing.FailedWrites == 0 && proxied.FailedWrites < 30,
	}}
	for _, rate := range []float64{20, 400} {
		hang := play("hung", rate, time.Minute, c.New)
		targets = append(targets, Target{
			fmt.Sprintf("A hang of a minute, at %v calls a second", rate), "noticed within half a second; under 5% of the load reaches it",
			fmt.Sprintf("%.2f s; %.1f%%", hang.Noticed.Seconds(), 100*hang.Load),
			hang.Noticed != incident.Never && hang.Noticed <= time.Second/2 && hang.Load < 0.05,
		})
	}

	calls, took, err := hangInTurn(c.New)
	layers := play("down", 1000, 20*time.Second, threeLayers)
	return append(targets,
		Target{"A hang, one call at a time", "open within ten calls", fmt.Sprintf("%d calls, and %v", calls, took.Round(time.Second)), calls <= 10},
		Target{"Three layers of retries, at 1,000 calls a second", "at most 1.2 times the load", fmt.Sprintf("%.2f", layers.Load), layers.Load <= 1.2},
	), errors.Join(append(errs, err)...)
}

// hangInTurn makes one call after another, to a dependency that answers a
// hundred and then hangs. It returns how many more it took to be refused.
func hangInTurn(c incident.Contender) (calls int, took time.Duration, err error) {
	incident.InVirtualTime(func() {
		var client incident.Client
		if client, err = c(pipeline.ObserverFunc(func(ctx context.Context, _ pipeline.Event) context.Context { return ctx })); err != nil {
			return
		}
		for range 100 {
			_ = client(context.Background(), false, func(context.Context) error { time.Sleep(20 * time.Millisecond); return nil })
		}
		began := time.Now()
		for sent := true; sent && calls < 100; calls++ {
			sent = false
			_ = client(context.Background(), false, func(ctx context.Context) error {
				sent = true
				<-ctx.Done()
				return pipeline.Repeatable(ctx.Err())
			})
		}
		took = time.Since(began)
	})
	return calls, took, err
}

var errBelow = errors.New("the service below failed")

// threeLayers is a chain of services, each with a retry and no breaker. Errors
// lose their marks between them, as between processes.
func threeLayers(pipeline.Observer) (incident.Client, error) {
	call := func(ctx context.Context, attempt func(context.Context) error) error { return attempt(ctx) }
	for range 3 {
		layer, err := pipeline.New("dep").Use(retry.New(retry.Config{})).Build()
		if err != nil {
			return nil, err
		}
		below := call
		call = func(ctx context.Context, attempt func(context.Context) error) error {
			if layer.Do(ctx, func(ctx context.Context) error { return below(ctx, attempt) }) != nil {
				return errBelow
			}
			return nil
		}
	}
	return func(ctx context.Context, _ bool, attempt func(context.Context) error) error {
		return call(ctx, attempt)
	}, nil
}
