package seawallredis_test

import (
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
)

func TestMain(m *testing.M) {
	fleettest.Quiet()
	goleak.VerifyTestMain(m)
}

func TestOnMiniredis(t *testing.T) {
	t.Parallel()
	fleettest.RunInVirtualTime(t)
}

func TestOnRealServers(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for name, start := range map[string]func(testing.TB) fleettest.Store{
		"redis": fleettest.Redis, "valkey": fleettest.Valkey, "cluster": fleettest.Cluster, "sentinel": fleettest.Sentinel,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { fleettest.Run(t, start) }) })
	}
	running.Wait()
}
