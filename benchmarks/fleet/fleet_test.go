package fleet_test

import (
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/benchmarks/fleet"
)

func TestMain(m *testing.M) {
	fleettest.Quiet()
	goleak.VerifyTestMain(m)
}

func TestEachMeasurementGivesFigures(t *testing.T) {
	fleettest.NeedRedis(t)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		if m, err := fleet.TimeToQuorum(t.Context(), 3, 1); err != nil || m.Open.Worst <= 0 || m.Close.Worst <= 0 {
			t.Errorf("got %+v, %v", m, err)
		}
	})
	running.Go(func() {
		if m, err := fleet.TimeToNewReplica(t.Context(), 3, 1); err != nil || m.Open.Worst <= 0 {
			t.Errorf("got %+v, %v", m, err)
		}
	})
	running.Go(func() {
		if m, err := fleet.TimeToCatchUp(t.Context(), 3, 100*time.Millisecond); err != nil || m.Took <= 0 {
			t.Errorf("got %+v, %v", m, err)
		}
	})
	running.Go(func() {
		if m, err := fleet.CountProbes(t.Context(), 3, 3*time.Second); err != nil || m.Joined == 0 || m.Lone == 0 {
			t.Errorf("got %+v, %v", m, err)
		}
	})
	running.Go(func() {
		if m, err := fleet.MeasureLoad(t.Context(), 3, 2*time.Second); err != nil || m.Quiet.Scripts == 0 || m.Busy.Calls == 0 {
			t.Errorf("got %+v, %v", m, err)
		}
	})
}
