package seawallredis

import (
	"context"
	"errors"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall/otel"
)

// measure reports the link's health until stop is called.
func (r *replica) measure() (stop func(), err error) {
	provider := r.config.MeterProvider
	if provider == nil {
		provider = global.GetMeterProvider()
	}
	meter := provider.Meter(otel.ScopeName)
	up, err1 := meter.Int64ObservableGauge("seawall.fleet.link.up",
		metric.WithDescription("1 while this replica is in touch with its fleet, and 0 while it decides alone."))
	failures, err2 := meter.Int64ObservableCounter("seawall.fleet.link.failures", metric.WithUnit("{failure}"),
		metric.WithDescription("Exchanges with Redis that failed, got no answer, or found it still losing keys."))
	replicas, err3 := meter.Int64ObservableGauge("seawall.fleet.replicas", metric.WithUnit("{replica}"),
		metric.WithDescription("Replicas in the fleet, as this one last heard."))
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	namespace := metric.WithAttributes(attribute.String("seawall.fleet.namespace", r.config.Namespace))
	registration, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		var linked int64
		if r.health.linked() {
			linked = 1
		}
		o.ObserveInt64(up, linked, namespace)
		o.ObserveInt64(failures, r.health.failures.Load(), namespace)
		o.ObserveInt64(replicas, r.replicas.Load(), namespace)
		return nil
	}, up, failures, replicas)
	if err != nil {
		return nil, err
	}
	return func() { _ = registration.Unregister() }, nil
}
