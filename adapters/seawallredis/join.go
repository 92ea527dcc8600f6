package seawallredis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall/policies"
)

// Config is a replica's settings. Give every replica the same ones.
type Config struct {
	// Namespace names the fleet, such as "checkout-production". It is required,
	// since fleets that met by accident would open each other's circuits.
	Namespace string
	// Quorum is how many replicas must open a circuit on their own evidence for
	// all to open it. The default is a majority of those that have called the
	// dependency recently, and at least two.
	Quorum int
	// Recent is how long a replica counts, and may vote, after its last call to
	// a dependency. The default is 30 s, and the least is 1 s.
	Recent time.Duration

	// Logger hears when the link goes down, why, and when it comes back. The default is
	// [slog.Default].
	Logger *slog.Logger
	// MeterProvider gets the link's metrics. The default is the global one.
	MeterProvider metric.MeterProvider
}

// ErrLinkDown is the error of an order to the fleet that could not be sent, or
// got no answer. See [github.com/seawall-go/seawall/breaker.Breaker.OrderPeers].
var ErrLinkDown = errors.New("seawallredis: the link to the fleet is down")

// Join shares the circuits of r's pipelines, present and future, with those of
// the same names in the other replicas. It runs until ctx ends, and then returns
// nil, with each circuit left as it is.
//
// It fails only at once: for a mistake in c, or if a breaker has already joined.
// While Redis cannot be reached it keeps trying.
//
// Join makes two connections of its own with client's addresses, dialer and
// credentials, so that it can cut them at any time. client's pool, timeouts
// and dial hooks play no part. Its process hooks see each script, unless it is a
// cluster's client.
func Join(ctx context.Context, client redis.UniversalClient, r *policies.Registry, c Config) error {
	if err := c.check(client, r); err != nil {
		return err
	}
	c.Recent = cmp.Or(c.Recent, 30*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default()).With("namespace", c.Namespace)

	self := newReplica(client, r, c)
	defer self.health.stop()
	defer self.leaveCircuits()
	if taken := self.findCircuits(); taken != nil {
		return fmt.Errorf("seawallredis: the breaker of pipeline %q has already joined a fleet", taken.Name())
	}
	stop, err := self.measure()
	if err != nil {
		return fmt.Errorf("seawallredis: %w", err)
	}
	defer stop()
	self.run(ctx)
	return nil
}

func (c Config) check(client redis.UniversalClient, r *policies.Registry) error {
	var mistakes []error
	need := func(ok bool, format string, a ...any) {
		if !ok {
			mistakes = append(mistakes, fmt.Errorf("seawallredis: "+format, a...))
		}
	}
	need(client != nil, "the client is nil")
	need(r != nil, "the registry is nil")
	need(c.Namespace != "", "Namespace is empty: name the fleet, such as %q", "checkout-production")
	need(c.Quorum >= 0, "Quorum is %d: it must not be negative", c.Quorum)
	need(c.Recent == 0 || c.Recent >= time.Second, "Recent is %v: it must be at least 1s", c.Recent)
	return errors.Join(mistakes...)
}
