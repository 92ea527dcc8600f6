package prometheus_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redis/go-redis/v9"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// scrapeTrouble returns what the real exporter serves for a program in which
// all that can go wrong has.
func scrapeTrouble(t *testing.T) (exposition string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, registry := t.Context(), prometheus.NewRegistry()
		reader, err := exporter.New(exporter.WithRegisterer(registry))
		testkit.Is(t, err)
		provider := metric.NewMeterProvider(metric.WithReader(reader))
		defer func() { testkit.Is(t, provider.Shutdown(ctx)) }()
		build := func(name string, p pipeline.Policy) *pipeline.Pipeline {
			return testkit.Build(t, pipeline.New(name).Use(p).Observe(otel.New(otel.WithMeterProvider(provider))))
		}

		flapping := build("flapping", breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Second}))
		testkit.Repeat(ctx, flapping, 1, testkit.Fail)
		time.Sleep(time.Second)
		testkit.Repeat(ctx, flapping, 2, testkit.Succeed)

		open := build("open", breaker.New(breaker.Config{Adaptive: true}))
		testkit.Repeat(ctx, open, 100, testkit.Fail)

		spent := build("spent", retry.New(retry.Config{Budget: retry.Budget{Burst: 1, PerSecond: 0.001}}))
		testkit.Repeat(ctx, spent, 2, testkit.Fail)

		full := build("full", bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
		holder := testkit.Start(ctx, full)
		testkit.Repeat(ctx, full, 1, testkit.Succeed)

		aside := build("aside", failover.New(failover.Config{Targets: []string{"a", "b"}}))
		testkit.Repeat(ctx, aside, 4, testkit.Fail)

		leave := joinWithoutRedis(t, provider)
		defer leave()

		w := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		testkit.Equal(t, "status", w.Code, http.StatusOK)
		exposition = w.Body.String()

		testkit.Is(t, holder.End(nil))
		runtime.KeepAlive([]*pipeline.Pipeline{flapping, open, spent, aside}) // levels hold them weakly
	})
	return exposition
}

// joinWithoutRedis joins the fleet "alone", whose Redis refuses every connection.
func joinWithoutRedis(t *testing.T, provider *metric.MeterProvider) (leave func()) {
	t.Helper()
	fleettest.Quiet()
	registry, err := policies.New()
	testkit.Is(t, err)
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:0", Dialer: func(context.Context, string, string) (net.Conn, error) {
		return nil, syscall.ECONNREFUSED
	}})
	ctx, cancel := context.WithCancel(t.Context())
	var joined sync.WaitGroup
	joined.Go(func() {
		config := seawallredis.Config{Namespace: "alone", MeterProvider: provider, Logger: slog.New(slog.DiscardHandler)}
		testkit.Is(t, errors.Join(seawallredis.Join(ctx, client, registry, config), client.Close()))
	})
	synctest.Wait()
	return func() {
		cancel()
		joined.Wait()
		time.Sleep(time.Minute) // for the client's own goroutines to end
	}
}

// prolong turns one scrape into half an hour of them, as Prometheus would label
// them: levels stand still, and counters gain as much again each minute.
func prolong(exposition string) (all []series) {
	var isGauge bool
	for line := range strings.Lines(exposition) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "# TYPE") {
			isGauge = strings.HasSuffix(line, " gauge")
		}
		if !strings.HasPrefix(line, "seawall_") {
			continue
		}
		at := strings.LastIndex(line, " ")
		name, value := line[:at], line[at+1:]
		gain := value
		if isGauge {
			gain = "0"
		}
		all = append(all, series{strings.Replace(name, "{", `{job="shop",instance="a",`, 1), value + "+" + gain + "x30"})
	}
	return all
}
