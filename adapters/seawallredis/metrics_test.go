package seawallredis_test

import (
	"testing"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestTheLinksHealthIsAMetric(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		reader := sdk.NewManualReader()
		f.Config.MeterProvider = sdk.NewMeterProvider(sdk.WithReader(reader))
		read := func() map[string]int64 {
			var collected metricdata.ResourceMetrics
			testkit.Is(t, reader.Collect(t.Context(), &collected))
			values := map[string]int64{}
			for _, scope := range collected.ScopeMetrics {
				for _, m := range scope.Metrics {
					gauge, _ := m.Data.(metricdata.Gauge[int64])
					sum, _ := m.Data.(metricdata.Sum[int64])
					for _, point := range append(gauge.DataPoints, sum.DataPoints...) {
						namespace, _ := point.Attributes.Value("seawall.fleet.namespace")
						testkit.Equal(t, "namespace", namespace.AsString(), f.Config.Namespace)
						values[m.Name] = point.Value
					}
				}
			}
			return values
		}
		isUp := func() bool { m := read(); return m["seawall.fleet.link.up"] == 1 && m["seawall.fleet.replicas"] == 1 }

		r := f.Start()
		fleettest.Eventually(t, "it is up", isUp)
		f.Store.Stop()
		fleettest.Eventually(t, "it is down", func() bool {
			m := read()
			up, reported := m["seawall.fleet.link.up"]
			return reported && up == 0 && m["seawall.fleet.link.failures"] > 0
		})
		f.Store.Start()
		fleettest.Eventually(t, "it is up again", isUp)
		repeat(100*time.Millisecond, 5*time.Second, f.Mini.FlushAll)
		testkit.Equal(t, "up while Redis keeps nothing", read()["seawall.fleet.link.up"], 0)
		r.Leave()
		testkit.Equal(t, "series after Join returns", len(read()), 0)
	})
}
