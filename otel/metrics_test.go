package otel_test

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestEveryDecisionOfAnOutageIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, circuit := newSDK(t), breaker.New(breaker.Config{ConsecutiveFailures: 2})
		p := s.pipeline(circuit, retry.New(retry.Config{MaxAttempts: 2}))
		testkit.Repeat(t.Context(), p, 10, testkit.Fail)
		time.Sleep(time.Minute)
		testkit.Repeat(t.Context(), p, 3, testkit.Succeed)
		circuit.ForceOpen()
		circuit.Reset()

		s.expect("seawall.decisions", values{
			"admitted dep breaker": 3, "opened dep breaker": 1, "rejected dep breaker": 8, "half_opened dep breaker": 1,
			"probed dep breaker": 2, "closed dep breaker": 1, "forced_open dep breaker": 1, "reset dep breaker": 1,
			"retried dep retry": 2, "gave_up dep retry": 2,
		})
		s.expect("seawall.attempt.duration", values{"success dep": 3, "*errors.errorString failure dep": 4})
		calls := s.values("seawall.call.duration")
		testkit.Equal(t, "series", len(calls), 3)
		testkit.Equal(t, "successes", calls["success dep"], 3)
		testkit.Equal(t, "refusals", calls["circuit_open rejected dep"], 8)
		testkit.Equal(t, "monotonic", s.metric("seawall.decisions").Data.(metricdata.Sum[int64]).IsMonotonic, true)
	})
}

func TestDurationsAreInSecondsWithBucketsToMatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSDK(t)
		p := s.pipeline(retry.New(retry.Config{MaxAttempts: 2, Delay: time.Second, NoJitter: true}))
		_ = p.Do(t.Context(), testkit.After(250*time.Millisecond, testkit.ErrDown))
		for name, want := range map[string]float64{"seawall.call.duration": 1.5, "seawall.attempt.duration": 0.5} {
			m := s.metric(name)
			point := m.Data.(metricdata.Histogram[float64]).DataPoints[0]
			testkit.Equal(t, "unit", m.Unit, "s")
			testkit.Equal(t, name, point.Sum, want)
			testkit.Equal(t, "first bound", point.Bounds[0], 0.001)
			testkit.Equal(t, "has an exemplar", len(point.Exemplars) > 0, true)
		}
	})
}

func TestCountsAreExactUnderConcurrentCallsBuildsAndCollections(t *testing.T) {
	s := newSDK(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			p := s.pipeline(bulkhead.New(bulkhead.Config{}), quota{
				levels: func() []pipeline.Level { return []pipeline.Level{{Name: "n" + strconv.Itoa(i)}} },
			})
			for range 20 {
				testkit.Repeat(t.Context(), p, 10, testkit.Succeed)
				s.values("seawall.decisions")
			}
		})
	}
	all.Wait()
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 1600})
	s.expect("seawall.call.duration", values{"success dep": 1600})
}

func TestDecisionsAreCountedWhenAViewDropsTheHistograms(t *testing.T) {
	s := newSDK(t)
	s.reader = sdkmetric.NewManualReader()
	s.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(s.reader), sdkmetric.WithView(
		sdkmetric.NewView(sdkmetric.Instrument{Name: "seawall.*.duration"}, sdkmetric.Stream{Aggregation: sdkmetric.AggregationDrop{}})))
	o := otel.New(otel.WithMeterProvider(s.meters))
	testkit.Equal(t, "wants", o.Wants(t.Context()), pipeline.AnyDecision|pipeline.Updated)
	testkit.Repeat(t.Context(), testkit.Build(t, pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{})).Observe(o)), 3, testkit.Succeed)
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 3})
}

func TestDeltaReaderGetsEachDecisionOnce(t *testing.T) {
	s := newSDK(t)
	s.reader = sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector))
	s.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(s.reader))
	p := s.pipeline(bulkhead.New(bulkhead.Config{MaxConcurrent: 4}))
	for _, n := range []int{3, 2} {
		testkit.Repeat(t.Context(), p, n, testkit.Succeed)
		s.expect("seawall.decisions", values{"admitted dep bulkhead": int64(n)})
		s.expect("seawall.bulkhead.limit", values{"dep": 4})
	}
}

type numberedError int

func (numberedError) Error() string       { return "down" }
func (e numberedError) ErrorType() string { return fmt.Sprint("error_", int(e)) }

func TestAttributeValuesStayBoundedAndNoCountIsLost(t *testing.T) {
	s, n := newSDK(t), 0
	p := s.pipeline(quota{decide: func() (string, []slog.Attr) { n++; return "id_" + strconv.Itoa(n), nil }})
	testkit.Repeat(t.Context(), p, 500, func(context.Context) error { return numberedError(n) })

	decisions, calls := s.values("seawall.decisions"), s.values("seawall.call.duration")
	testkit.Equal(t, "decision series", len(decisions), 101)
	testkit.Equal(t, "other decisions", decisions["_OTHER dep quota"], 400)
	testkit.Equal(t, "call series", len(calls), 101)
	testkit.Equal(t, "other errors", calls["_OTHER failure dep"], 400)
}

func TestNamesPastTheLimitShareOneSeries(t *testing.T) {
	s := newSDK(t)
	s.reader = sdkmetric.NewManualReader()
	s.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(s.reader), sdkmetric.WithCardinalityLimit(0))
	o, slots := otel.New(otel.WithMeterProvider(s.meters)), bulkhead.New(bulkhead.Config{})
	for i := range 10_005 {
		testkit.Is(t, testkit.Build(t, pipeline.New(strconv.Itoa(i)).Use(slots).Observe(o)).Do(t.Context(), testkit.Succeed))
	}
	decisions := s.values("seawall.decisions")
	testkit.Equal(t, "series", len(decisions), 10_001)
	testkit.Equal(t, "other", decisions["admitted _OTHER bulkhead"], 5)
}

func TestMetricsAddNoAllocation(t *testing.T) {
	p := testkit.Build(t, fourPolicies().Observe(otel.New(otel.WithMeterProvider(newSDK(t).meters))))
	testkit.Equal(t, "allocations", allocations(t, p), allocations(t, testkit.Build(t, fourPolicies())))
}
