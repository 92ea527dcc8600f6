package toolbox

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/pipeline"
)

// HedgingResult compares ways to call one dependency, whose usual attempt takes
// 10 ms and whose slow one 50 times as long. Calls come at 200 a second: for
// 10 s with no slow attempts, and then for the two minutes that are measured.
type HedgingResult struct {
	// SlowShare is the share of attempts that are slow.
	SlowShare float64
	// Unhedged has no policy. Fixed hedges after 20 ms, and Quantile has the
	// default settings.
	Unhedged, Fixed, Quantile HedgingRun
}

// A HedgingRun is how one way fared.
type HedgingRun struct {
	P50, P99 time.Duration
	// ExtraLoad is the attempts beyond one for each call, as a share of calls.
	ExtraLoad float64
}

// HedgingTail simulates a dependency of which 2% of attempts are slow.
func HedgingTail(t *testing.T) HedgingResult { return hedging(t, 0.02) }

// HedgingAllSlow simulates a dependency that turns slow for every attempt, so
// that hedges cannot help.
func HedgingAllSlow(t *testing.T) HedgingResult { return hedging(t, 1) }

func hedging(t *testing.T, slowShare float64) HedgingResult {
	return HedgingResult{
		SlowShare: slowShare,
		Unhedged:  hedgingRun(t, slowShare),
		Fixed:     hedgingRun(t, slowShare, hedge.New(hedge.Config{Delay: 20 * time.Millisecond})),
		Quantile:  hedgingRun(t, slowShare, hedge.New(hedge.Config{})),
	}
}

func hedgingRun(t *testing.T, slowShare float64, policies ...pipeline.Policy) (run HedgingRun) {
	const perSecond, workers, slowdown = 200, 500, 50 // workers enough for nothing to queue
	synctest.Test(t, func(t *testing.T) {
		usual := simulate.LogNormal(10*time.Millisecond, 0.25)
		p, server, traffic := build(t, policies...), simulate.NewServer(seed, workers, usual), simulate.NewTraffic(seed)
		counted := func(attempts *atomic.Int64) func() error {
			return func() error {
				_, err := hedge.Get(t.Context(), p, func(ctx context.Context) (struct{}, error) {
					attempts.Add(1)
					return struct{}{}, server.Serve(ctx)
				})
				return err
			}
		}
		traffic.Offer(perSecond, 10*time.Second, counted(new(atomic.Int64)))
		server.Change(workers, func(r *rand.Rand) time.Duration {
			if r.Float64() < slowShare {
				return slowdown * usual(r)
			}
			return usual(r)
		})
		var attempts atomic.Int64
		tally := traffic.Offer(perSecond, 2*time.Minute, counted(&attempts))
		traffic.Wait()
		if tally.Failed() > 0 {
			t.Fatalf("%d calls failed", tally.Failed())
		}
		run = HedgingRun{tally.Quantile(0.5), tally.Quantile(0.99), float64(attempts.Load())/float64(tally.Calls()) - 1}
	})
	return run
}
