package toolbox

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// TurnsInAnOutage returns how many messages eight workers take from an endless
// queue while their dependency is down for a minute. Each calls Wait before it
// takes one, and then sends it through policies.Standard.
func TurnsInAnOutage(t *testing.T) int {
	var turns atomic.Int64
	synctest.Test(t, func(t *testing.T) {
		const healthy, latency = 10 * time.Second, 20 * time.Millisecond
		p, down := testkit.Build(t, policies.Standard("queue", policies.NoTelemetry)), time.Now().Add(healthy)
		ctx, cancel := context.WithDeadline(t.Context(), down.Add(time.Minute))
		defer cancel()
		send := func(context.Context) error {
			if time.Sleep(latency); time.Now().After(down) {
				return testkit.ErrDown
			}
			return nil
		}
		var workers sync.WaitGroup
		for range 8 {
			workers.Go(func() {
				for p.Wait(ctx) == nil {
					if p.Do(ctx, send) != nil {
						turns.Add(1)
					}
				}
			})
		}
		workers.Wait()
	})
	return int(turns.Load())
}
