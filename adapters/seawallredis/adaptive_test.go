package seawallredis_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestAFleetOfAdaptiveBreakersOpensProbesAndClosesTogether(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		gap   time.Duration
		fault string
	}{{2 * time.Millisecond, "fails"}, {50 * time.Millisecond, "fails"}, {50 * time.Millisecond, "hangs"}} {
		t.Run(fmt.Sprintf("it %s, with a call every %v", c.fault, c.gap), func(t *testing.T) {
			fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
				f.Breaker = breaker.Config{Adaptive: true}
				all := f.Add(4)
				var down atomic.Bool
				var reached atomic.Int64
				dependency := func(ctx context.Context) error {
					if !down.Load() {
						return nil
					}
					if reached.Add(1); c.fault == "hangs" {
						return testkit.After(time.Second, testkit.ErrDown)(ctx)
					}
					return testkit.ErrDown
				}
				for _, r := range all[:3] {
					for range 8 {
						r.CallEvery(8*c.gap, dependency)
					}
				}
				time.Sleep(fleettest.Regroup)

				down.Store(true)
				after(t, 5*time.Second, f, all, fleettest.InOutage)
				const lasts = 20
				probes, scripts := reached.Load(), len(all[0].Wire.Runs())
				after(t, lasts*time.Second, f, all, fleettest.InOutage)
				probes, scripts = reached.Load()-probes, len(all[0].Wire.Runs())-scripts
				t.Logf("%d probes and %d scripts from one replica in %d s", probes, scripts, lasts)
				if probes < 3 || probes > 10*lasts || scripts > 20+10*lasts {
					t.Errorf("%d probes and %d scripts from one replica in %d s", probes, scripts, lasts)
				}

				down.Store(false)
				began := time.Now()
				f.Await("all close", all, fleettest.IsClosed)
				t.Logf("closed after %v", time.Since(began))
				if took := time.Since(began); took > 6*time.Second {
					t.Errorf("closing took %v, over the longest wait", took)
				}
				testkit.Equal(t, "the cause in a replica without calls", all[3].Snapshot().Cause, breaker.CausePeersRecovered)
				f.Hold("they stay closed", all, fleettest.IsClosed)
			})
		})
	}
}
