package seawallredis_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
)

func TestMain(m *testing.M) {
	fleettest.Quiet()
	fleettest.RunAllAtOnce()
	goleak.VerifyTestMain(m)
}

func TestOnMiniredis(t *testing.T) {
	t.Parallel()
	fleettest.RunInVirtualTime(t)
}

func TestOnRealServers(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) fleettest.Store{
		"redis": fleettest.Redis, "valkey": fleettest.Valkey, "cluster": fleettest.Cluster, "sentinel": fleettest.Sentinel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleettest.Run(t, start)
		})
	}
}
