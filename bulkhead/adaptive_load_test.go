package bulkhead_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// work is the mean time of a request in these simulations.
const work = 20 * time.Millisecond

var (
	steadyWork = simulate.LogNormal(work, 0.25)
	workShapes = map[string]simulate.Service{
		"constant":    simulate.LogNormal(work, 0),
		"steady":      steadyWork,
		"exponential": func(r *rand.Rand) time.Duration { return time.Duration(r.ExpFloat64() * float64(work)) },
		"long-tailed": simulate.LogNormal(work, 1),
	}
)

// tight follows latency at all times, and closely.
var tight = bulkhead.Config{Adaptive: true, InitialConcurrent: 20, Tolerance: 1.4}

// A rig is a simulated server behind a bulkhead.
type rig struct {
	*simulate.Traffic
	t        *testing.T
	server   *simulate.Server
	bulkhead *bulkhead.Bulkhead
	pipeline *pipeline.Pipeline
}

func newRig(t *testing.T, c bulkhead.Config, workers int, service simulate.Service, others ...pipeline.Policy) *rig {
	b := bulkhead.New(c)
	return &rig{simulate.NewTraffic(1), t, simulate.NewServer(1, workers, service), b, testkit.Build(t, pipeline.New("dep").Use(b).Use(others...))}
}

func capacityOf(workers int) float64 { return float64(workers) / work.Seconds() }

func (r *rig) call() error  { return r.pipeline.Do(context.Background(), r.server.Serve) }
func (r *rig) limit() int64 { return testkit.Level(r.t, r.bulkhead, "limit") }

// copes requires over 90% of capacity, at a p99 within three times the unloaded one.
func (r *rig) copes(phase string, tally *simulate.Tally, capacity float64, service simulate.Service) {
	r.t.Helper()
	idle, traffic := simulate.NewServer(2, 100, service), simulate.NewTraffic(2)
	unloaded := traffic.Offer(100, 10*time.Second, func() error { return idle.Serve(context.Background()) })
	traffic.Wait()
	r.Wait()
	goodput, slowdown := tally.Goodput()/capacity, float64(tally.Quantile(0.99))/float64(unloaded.Quantile(0.99))
	r.t.Logf("%s: goodput %.2f, p99 × %.2f", phase, goodput, slowdown)
	if goodput <= 0.9 || slowdown > 3 {
		r.t.Errorf("%s: goodput is %.0f%% of capacity, and p99 is %.1f times the unloaded one", phase, 100*goodput, slowdown)
	}
}

func TestAdaptiveLimitFindsCapacityWhenOverloadedFromTheStart(t *testing.T) {
	for shape, service := range workShapes {
		for _, workers := range []int{6, 30} {
			t.Run(fmt.Sprint(shape, "/", workers), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r, capacity := newRig(t, tight, workers, service), capacityOf(workers)
					span := time.Duration(5000 / capacity * float64(time.Second))
					r.Offer(3*capacity, span, r.call)
					tripled := r.Offer(3*capacity, span, r.call)
					r.server.Change(workers/2, service)
					r.Offer(3*capacity/2, span/2, r.call)
					halved := r.Offer(3*capacity/2, span, r.call)
					r.copes("tripled", tripled, capacity, service)
					r.copes("halved", halved, capacity/2, service)
				})
			})
		}
	}
}

// Until the limit has come down, latency is twice the aim, and in a short run
// those calls are the p99.
func TestAdaptiveLimitCopesFromTheMomentThatCapacityHalves(t *testing.T) {
	for _, workers := range []int{10, 16, 24, 64} {
		synctest.Test(t, func(t *testing.T) {
			service := workShapes["constant"]
			r, capacity := newRig(t, tight, workers, service), capacityOf(workers)
			r.Offer(3*capacity, 100*work, r.call)
			r.server.Change(workers/2, service)
			r.copes(fmt.Sprint(workers, " workers"), r.Offer(3*capacity, 100*work, r.call), capacity/2, service)
		})
	}
}

func TestAdaptiveLimitSettlesWheneverCapacityIsLost(t *testing.T) {
	const workers = 16
	for at := 180 * work; at < 210*work; at += 7 * work {
		synctest.Test(t, func(t *testing.T) {
			service := workShapes["constant"]
			r, capacity := newRig(t, tight, workers, service), capacityOf(workers)
			r.Offer(3*capacity, at, r.call)
			r.server.Change(workers/2, service)
			r.Offer(3*capacity, 60*work, r.call)
			r.Wait()
			if limit := r.limit(); limit > workers {
				t.Errorf("after a loss at %v, the limit for %d workers is %d", at, workers/2, limit)
			}
		})
	}
}

func TestAdaptiveLimitRefusesNothingToAHealthyServer(t *testing.T) {
	for shape, service := range workShapes {
		for _, inFlight := range []int{1, 10, 100} {
			t.Run(fmt.Sprint(shape, "/", inFlight), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r, perSecond := newRig(t, tight, 1000, service), capacityOf(inFlight)
					span := time.Duration(5000 / perSecond * float64(time.Second))
					r.Offer(perSecond, span, r.call)
					tally := r.Offer(perSecond, 2*span, r.call)
					r.Wait()
					testkit.Equal(t, "refusals", tally.Failed(), 0)
				})
			})
		}
	}
}

func TestAdaptiveLimitAcceptsALatencyThatLoadDoesNotExplain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, tight, 1000, steadyWork)
		r.Offer(500, 5*time.Second, r.call)
		r.server.Change(1000, simulate.LogNormal(5*work, 0.25)) // it has moved further away
		r.Offer(500, 5*time.Second, r.call)
		tally := r.Offer(500, 10*time.Second, r.call)
		r.Wait()
		testkit.Equal(t, "refusals", tally.Failed(), 0)
	})
}

func TestAdaptiveLimitFollowsCapacityThatChangesWithSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, capacity, slower := newRig(t, tight, 10, steadyWork), capacityOf(10), simulate.LogNormal(2*work, 0.25)
		r.Offer(3*capacity, 3*time.Second, r.call)
		r.server.Change(10, slower)
		slow := r.Offer(3*capacity, 10*time.Second, r.call)
		r.server.Change(20, steadyWork)
		fast := r.Offer(3*capacity, 10*time.Second, r.call)
		r.copes("slower", slow, capacity/2, slower)
		r.copes("faster and larger", fast, 2*capacity, steadyWork)
	})
}

func TestAdaptiveLimitDoesNotCreepUpUnderLastingOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, capacity := newRig(t, tight, 10, steadyWork), capacityOf(10)
		r.Offer(2*capacity, time.Minute, r.call)
		r.copes("after a minute", r.Offer(2*capacity, 10*time.Second, r.call), capacity, steadyWork)
	})
}

func TestAdaptiveLimitComesDownWhenEveryCallTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The server works on after a timeout, so it stays behind until fewer calls come.
		r, capacity := newRig(t, bulkhead.Config{Adaptive: true, InitialConcurrent: 200, Tolerance: 1.4}, 10, steadyWork, timeout.Attempt(5*work)), capacityOf(10)
		r.Offer(3*capacity, 10*time.Second, r.call)
		r.copes("afterwards", r.Offer(3*capacity, 10*time.Second, r.call), capacity, steadyWork)
	})
}

func TestAdaptiveLimitShedsLowPriorityFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, capacity := newRig(t, tight, 30, steadyWork), capacityOf(30)
		background, low := simulate.NewTraffic(2), make(chan *simulate.Tally)
		go func() {
			low <- background.Offer(2.5*capacity, 5*time.Second, func() error {
				return r.pipeline.Do(bulkhead.LowPriority(t.Context()), r.server.Serve)
			})
		}()
		usual, shed := r.Offer(capacity/2, 5*time.Second, r.call), <-low
		r.Wait()
		background.Wait()
		if lost := float64(usual.Failed()) / float64(usual.Calls()); lost > 0.02 {
			t.Errorf("%.1f%% of the usual calls were refused", 100*lost)
		}
		if goodput := (usual.Goodput() + shed.Goodput()) / capacity; goodput <= 0.9 {
			t.Errorf("goodput is %.0f%% of capacity", 100*goodput)
		}
	})
}
