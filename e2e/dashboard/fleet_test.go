package dashboard_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// replica joins a fleet, and returns its pipeline and its dashboard's URL.
func replica(t *testing.T, store *miniredis.Miniredis) (*pipeline.Pipeline, string) {
	t.Helper()
	registry, client := newRegistry(t), redis.NewClient(&redis.Options{Addr: store.Addr()})
	crm := register(t, registry, guarded("crm", time.Hour))
	var joined sync.WaitGroup
	joined.Go(func() {
		defer client.Close()
		err := seawallredis.Join(t.Context(), client, registry, seawallredis.Config{Namespace: "shop", Quorum: 2})
		if err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	t.Cleanup(joined.Wait)
	return crm, serve(t, dashboard.New(registry, dashboard.WithOverrides(asDana), quietly))
}

func TestAFleetOnRedisIsShownAndOverridden(t *testing.T) {
	t.Parallel()
	store := miniredis.RunT(t)
	_, here := replica(t, store)
	second, there := replica(t, store)
	third, _ := replica(t, store)
	b := newTab(t)
	b.open(here)
	b.click(".name button")
	b.waitForText(".circuit", "Link up; 3 closed")

	testkit.Repeat(t.Context(), second, 3, testkit.Fail)
	testkit.Repeat(t.Context(), third, 3, testkit.Fail)
	b.waitForText(".glance", "Opened: a quorum of replicas found it failing", "Fleet: 3 open")

	b.click("[data-action=force_closed]")
	b.click("input[value=fleet]")
	b.click("#confirm-yes")
	b.waitForText("#verdict", "crm was forced closed for the fleet by dana")
	b.open(there)
	b.waitForText("#verdict", "crm was forced closed for the fleet")
}
