package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

// BenchmarkManyPipelines times a replica until Redis knows that it calls each.
func BenchmarkManyPipelines(b *testing.B) {
	for _, many := range []int{30_000, 100_000} {
		b.Run(fmt.Sprint(many), func(b *testing.B) {
			store := fleettest.Redis(b)
			for b.Loop() {
				f := fleettest.New(b, store)
				r := f.Start()
				breakers := make([]*breaker.Breaker, many)
				for i := range breakers {
					p, circuit := r.Register(fmt.Sprint("p", i), f.Breaker)
					testkit.Is(b, p.Do(b.Context(), testkit.Succeed))
					breakers[i] = circuit
				}
				for _, circuit := range breakers {
					fleettest.Eventually(b, "its call is known", func() bool {
						v := circuit.Snapshot().Peers
						return v != nil && v.Callers == 1
					})
				}
				r.Leave()
			}
			b.ReportMetric(float64(b.Elapsed()/time.Microsecond)/float64(b.N*many), "µs/pipeline")
		})
	}
}
