package seawallhttp

import (
	"net/http"

	"github.com/seawall-go/seawall/pipeline"
)

// An Option changes what a transport does. A nil function leaves the default.
// Functions are called from many goroutines at once.
type Option func(*options)

type options struct {
	key        func(*http.Request) string
	idempotent func(*http.Request) bool
	classify   func(*http.Response, error) pipeline.Class
	quiet      func(*http.Response) bool
	routes     *routes
	sharedKeys bool
}

func newOptions(opts []Option) options {
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	if o.key == nil {
		o.key = Host
	}
	if o.idempotent == nil {
		o.idempotent = Idempotent
	}
	return o
}

// WithKey replaces [Host] as the way that [NewKeyedTransport] picks a request's
// pipeline. Keys show in errors and on the dashboard, so keep secrets out.
func WithKey(key func(*http.Request) string) Option {
	return func(o *options) { o.key = key }
}

// WithIdempotent replaces [Idempotent] as the judge of which requests are safe
// to send again after they may have run.
func WithIdempotent(idempotent func(*http.Request) bool) Option {
	return func(o *options) { o.idempotent = idempotent }
}

// WithSharedIdempotencyKeys says that the failover's targets know each other's
// idempotency keys. A request that only its key makes safe to repeat may then
// move, or be hedged, after it has left. By default it stays with its target.
func WithSharedIdempotencyKeys() Option {
	return func(o *options) { o.sharedKeys = true }
}

// WithClassifier decides what an attempt's response, or else its error, means.
// [pipeline.ClassDefault] leaves that to the transport. classify must not read
// the body. No class makes the transport resend a request that is not safe to.
func WithClassifier(classify func(*http.Response, error) pipeline.Class) Option {
	return func(o *options) { o.classify = classify }
}

// WithQuietBodies names further responses, such as a watch, whose bodies may
// be idle for as long as they like. Server-sent events, gRPC and Connect
// streams, tunnels and upgraded connections always may, but for [timeout.Idle].
func WithQuietBodies(quiet func(*http.Response) bool) Option {
	return func(o *options) { o.quiet = quiet }
}
