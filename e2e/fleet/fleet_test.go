// Package fleet_test runs fleets, and the protected client, against a redis-server
// behind Toxiproxy.
package fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestMain(m *testing.M) {
	fleettest.Quiet()
	fleettest.RunAllAtOnce()
	const proxy = "github.com/Shopify/toxiproxy/v2" // which can leave a broken connection's goroutines behind
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction(proxy+"/toxics.(*ToxicStub).Run"), goleak.IgnoreAnyFunction(proxy+".(*ToxicLink).read"))
}

type proxy struct {
	*toxiproxy.Proxy
	tb testing.TB
}

// proxied returns the store as it is seen through a proxy of its own.
func proxied(tb testing.TB, s fleettest.Store) (fleettest.Store, proxy) {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	p := proxy{toxiproxy.NewProxy(server, "redis", "127.0.0.1:0", s.Addr), tb}
	testkit.Is(tb, p.Start())
	tb.Cleanup(p.Stop)
	s.Addr, s.Client = p.Listen, fleettest.At(p.Listen)
	return s, p
}

func (p proxy) add(kind, stream, attributes string) (remove func()) {
	name := kind + "_" + stream
	_, err := p.Toxics.AddToxicJson(strings.NewReader(
		fmt.Sprintf(`{"name": %q, "type": %q, "stream": %q, "attributes": {%s}}`, name, kind, stream, attributes)))
	testkit.Is(p.tb, err)
	return func() { testkit.Is(p.tb, p.Toxics.RemoveToxic(p.tb.Context(), name)) }
}

func TestEveryScenarioOnASlowNetworkThatSplitsReplies(t *testing.T) {
	t.Parallel()
	fleettest.Run(t, func(tb testing.TB) fleettest.Store {
		store, p := proxied(tb, fleettest.Redis(tb))
		p.add("latency", "upstream", `"latency": 5, "jitter": 5`)
		p.add("latency", "downstream", `"latency": 5, "jitter": 5`)
		p.add("slicer", "downstream", `"average_size": 100, "size_variation": 50`)
		return store
	})
}

func TestTripsAreCaughtUpAfterTheNetworkFails(t *testing.T) {
	t.Parallel()
	for _, fault := range []struct{ name, kind, stream, attributes string }{
		{"requests vanish", "timeout", "upstream", `"timeout": 0`},
		{"replies vanish", "timeout", "downstream", `"timeout": 0`},
		{"requests come late", "latency", "upstream", `"latency": 2500`},
		{"connections are reset", "reset_peer", "upstream", `"timeout": 0`},
		{"replies are cut short", "limit_data", "downstream", `"bytes": 20`},
	} {
		t.Run(fault.name, func(t *testing.T) {
			store, p := proxied(t, fleettest.Redis(t))
			f := fleettest.New(t, store)
			all := f.AddCallers(3)
			mend := p.add(fault.kind, fault.stream, fault.attributes)
			f.Await("the links are down", all, fleettest.IsAlone)
			fleettest.Trip(all[:2]...)
			testkit.Is(t, all[0].Pipeline.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
			testkit.Is(t, all[2].Pipeline.Do(t.Context(), testkit.Succeed))
			mend()
			f.Await("all open", all, fleettest.InOutage)
		})
	}
}

func TestAReplicaOnABadNetworkToEverythingLeavesTheOthersBe(t *testing.T) {
	t.Parallel()
	direct := fleettest.Redis(t)
	f := fleettest.New(t, direct)
	f.Breaker.OpenFor = 200 * time.Millisecond
	good := f.AddCallers(2)
	var p proxy
	f.Store, p = proxied(t, direct)
	bad := f.AddCallers(1)[0]

	fleettest.Trip(bad, good[0], good[1])
	bad.Call(testkit.Fail)
	f.Await("it has the lease", []*fleettest.Replica{bad}, func(r *fleettest.Replica) bool { return r.View().Prober })
	p.add("limit_data", "downstream", `"bytes": 1000`) // each link lasts for a few exchanges
	good[0].Call(testkit.Succeed)
	f.Await("the others close", good, fleettest.IsClosed)
	f.Hold("they stay closed", good, fleettest.IsClosed)
}
