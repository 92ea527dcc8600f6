package bulkhead_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// untuned rests at its ceiling.
var untuned = bulkhead.Config{Adaptive: true}

func play(t *testing.T, i incident.Incident, rate float64, seed uint64, c bulkhead.Config) incident.Result {
	t.Helper()
	result, err := incident.Play(i, incident.Setup{Rate: rate, Seed: seed}, incident.Pipeline(func() (*pipeline.Pipeline, error) {
		return pipeline.New("dep").Use(bulkhead.New(c), timeout.Attempt(10*time.Second)).Build()
	}))
	testkit.Is(t, err)
	return result
}

func TestNothingIsShedWithoutAQueueThatKeepsGrowing(t *testing.T) {
	for _, i := range incident.All() {
		if i.Kind == incident.Overload || i.Name == "cold" {
			continue
		}
		for seed, rate := range []float64{2, 10, 30} {
			for _, tally := range play(t, i, rate, uint64(seed), untuned).Timeline {
				if tally.Refused > 0 {
					t.Fatalf("%s at %v a second: %d calls refused at %v", i.Name, rate, tally.Refused, tally.Start)
				}
			}
		}
	}
}

func TestSheddingSavesCallsAndTimeInAnOverload(t *testing.T) {
	for _, name := range []string{"surge", "surge-deadline", "surge-replicas", "shrunk-deadline", "shrunk-replicas"} {
		i, _ := incident.Named(name)
		adaptive, fixed := play(t, i, 60, 1, untuned), play(t, i, 60, 1, bulkhead.Config{})
		if !adaptive.Recovered || adaptive.Lost > fixed.Lost/4+1 || adaptive.Waited > fixed.Waited/2 {
			t.Errorf("%s: %+v, and with a fixed limit %+v", name, adaptive.Costs, fixed.Costs)
		}
	}
}

func TestAServerThatShedsAtACostIsSparedAndKeptBusy(t *testing.T) {
	i, _ := incident.Named("shedding")
	adaptive, fixed := play(t, i, 60, 1, untuned), play(t, i, 60, 1, bulkhead.Config{})
	if adaptive.Lost > fixed.Lost/3 || adaptive.Wasted > fixed.Wasted/3 {
		t.Errorf("%+v, and with a fixed limit %+v", adaptive.Costs, fixed.Costs)
	}
}

// recorded is a rig with a record of its decisions.
func recorded(t *testing.T, workers int, others ...pipeline.Policy) (*rig, *pipelinetest.Recorder) {
	r := newRig(t, untuned, workers, steadyWork)
	p, record := testkit.Recorded(t, append(others, r.bulkhead)...)
	r.pipeline = p
	r.Offer(capacityOf(2), 5*time.Second, r.call)
	return r, record
}

func TestSheddingAndItsEndAreToldWithTheirFigures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, record := recorded(t, 4)
		if s := r.bulkhead.Snapshot(); s.Shedding || s.Limit != 1000 || s.Usual < work*3/4 || s.Usual > work*5/4 {
			t.Errorf("in good health: %+v", s)
		}
		r.Offer(3*capacityOf(4), 5*time.Second, r.call)
		steady := r.Offer(3*capacityOf(4), 5*time.Second, r.call)
		s := r.bulkhead.Snapshot()
		if want := capacityOf(4) * s.Aim.Seconds(); !s.Shedding || s.SheddingFor < 8*time.Second || float64(s.Limit) < 0.8*want || float64(s.Limit) > 1.2*want {
			t.Errorf("overloaded: %+v, want a limit near %.0f", s, want)
		}
		testkit.Equal(t, "previous", record.Figure("bulkhead.shedding", "previous"), "1000")
		testkit.Equal(t, "reason", record.Figure("bulkhead.rejected", "reason"), "overload")

		r.Offer(capacityOf(2), 7*time.Second, r.call)
		r.Wait()
		testkit.Equal(t, "reason", record.Figure("bulkhead.released", "reason"), "recovered")
		testkit.Equal(t, "limit", r.limit(), 1000)
		if steady.Goodput() < 0.95*capacityOf(4) || steady.Quantile(0.99) > 600*time.Millisecond {
			t.Errorf("goodput %.0f, p99 %v", steady.Goodput(), steady.Quantile(0.99))
		}
	})
}

func TestSheddingExpiresWhenTrafficStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, record := recorded(t, 4)
		r.Offer(3*capacityOf(4), 5*time.Second, r.call)
		r.Wait()
		time.Sleep(time.Minute)
		batch := r.Offer(50_000, 10*time.Millisecond, r.call)
		r.Wait()
		testkit.Equal(t, "refusals", batch.Failed(), 0)
		testkit.Equal(t, "reason", record.Figure("bulkhead.released", "reason"), "expired")
	})
}

// A slowdown that goes on growing looks just like a queue, until calls are shed.
func TestSheddingThatBringsNoReliefEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, record := recorded(t, 500)
		began := time.Now()
		r.server.Change(500, func(dice *rand.Rand) time.Duration { return steadyWork(dice) + min(time.Since(began)/2, time.Second) })
		during := r.Offer(100, 15*time.Second, r.call)
		after := r.Offer(100, 15*time.Second, r.call)
		r.Wait()
		testkit.Equal(t, "reason", record.Figure("bulkhead.released", "reason"), "no_relief")
		if s := r.bulkhead.Snapshot(); during.Failed() > 700 || after.Failed() > 0 || s.Usual < 800*time.Millisecond {
			t.Errorf("%d refused, and %d afterwards: %+v", during.Failed(), after.Failed(), s)
		}
	})
}

func TestASlowdownWithErrorsIsNotAnOverload(t *testing.T) {
	for _, slow := range []time.Duration{3 * work, 10 * work, 50 * work} {
		synctest.Test(t, func(t *testing.T) {
			r, _ := recorded(t, 500)
			r.server.Change(500, simulate.LogNormal(slow, 0.25))
			var calls atomic.Int64
			r.Offer(capacityOf(2), 10*time.Second, func() error {
				err := r.pipeline.Do(t.Context(), func(ctx context.Context) error {
					if calls.Add(1)%5 < 2 {
						return testkit.ErrDown
					}
					return r.server.Serve(ctx)
				})
				if errors.Is(err, bulkhead.ErrFull) {
					t.Errorf("at %v: %v", slow, err)
				}
				return err
			})
			r.Wait()
		})
	}
}

func TestRetriesAboveTheLimitAreShedAndSayThatTheyRan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := recorded(t, 4, retry.New(retry.Config{NoBudget: true}), timeout.Attempt(200*time.Millisecond))
		var shed atomic.Int64
		r.Offer(3*capacityOf(4), 3*time.Second, func() error {
			ran := false
			err := r.pipeline.Do(t.Context(), func(ctx context.Context) error {
				ran = true
				return pipeline.Repeatable(r.server.Serve(ctx))
			})
			if ran && errors.Is(err, bulkhead.ErrFull) {
				shed.Add(1)
				testkit.Equal(t, "matches ErrRejected", errors.Is(err, pipeline.ErrRejected), false)
			}
			return err
		})
		r.Wait()
		testkit.Equal(t, "some retries were shed", shed.Load() > 0, true)
	})
}

// A slowDatabase is a driver whose connections take a while to answer a ping.
type slowDatabase struct {
	driver.Connector
	driver.Conn
}

func (d slowDatabase) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (slowDatabase) Ping(ctx context.Context) error                 { return simulate.Sleep(ctx, work) }
func (slowDatabase) Close() error                                   { return nil }

// pools return a query through a pool of connections.
var pools = map[string]func(t *testing.T, connections int) func(context.Context) error{
	"database/sql": func(t *testing.T, connections int) func(context.Context) error { // which serves waiters at random
		db := sql.OpenDB(slowDatabase{})
		t.Cleanup(func() { testkit.Is(t, db.Close()) })
		db.SetMaxOpenConns(connections)
		return db.PingContext
	},
	"in order": func(_ *testing.T, connections int) func(context.Context) error {
		pool := semaphore.NewWeighted(int64(connections))
		return func(ctx context.Context) error {
			if err := pool.Acquire(ctx, 1); err != nil {
				return err
			}
			defer pool.Release(1)
			return simulate.Sleep(ctx, work)
		}
	},
}

func TestCallersWhoWaitForASmallPoolAreShedAndTheCircuitStaysClosed(t *testing.T) {
	const callers, connections, span = 400, 4, 7 * time.Second
	for name, pool := range pools {
		for _, attempt := range []time.Duration{250 * time.Millisecond, time.Second} {
			t.Run(fmt.Sprint(name, "/", attempt), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					query := pool(t, connections)
					circuit := breaker.New(breaker.Config{Adaptive: true})
					p := testkit.Build(t, pipeline.New("db").Use(bulkhead.New(untuned), circuit, timeout.Attempt(attempt)))

					var served, shed, timedOut atomic.Int64
					var all sync.WaitGroup
					end := time.Now().Add(span)
					for range callers {
						all.Go(func() {
							for time.Now().Before(end) {
								switch err := p.Do(t.Context(), query); {
								case err == nil:
									served.Add(1)
								case errors.Is(err, bulkhead.ErrFull):
									shed.Add(1)
									time.Sleep(100*time.Millisecond + rand.N(200*time.Millisecond))
								case errors.Is(err, breaker.ErrOpen):
									t.Error(err)
									return
								default:
									timedOut.Add(1)
								}
							}
						})
					}
					all.Wait()
					most := capacityOf(connections) * span.Seconds()
					if float64(served.Load()) < 0.9*most || shed.Load() < timedOut.Load() {
						t.Errorf("%d served of a possible %.0f, %d shed, and %d timed out", served.Load(), most, shed.Load(), timedOut.Load())
					}
				})
			})
		}
	}
}

func TestATimeoutThatIsTooShortIsSoonLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, untuned, 500, steadyWork, timeout.Attempt(work))
		var refused atomic.Int64
		tally := r.Offer(200, 30*time.Second, func() error {
			if errors.Is(r.call(), bulkhead.ErrFull) {
				refused.Add(1)
			}
			return nil
		})
		r.Wait()
		if int(refused.Load()) > tally.Calls()/20 {
			t.Errorf("%d of %d calls were refused", refused.Load(), tally.Calls())
		}
	})
}
