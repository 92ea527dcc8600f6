package seawallgrpc

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/pipeline"
)

// An Option changes what a client interceptor does.
type Option func(*settings)

type settings struct {
	idempotentMethods, boundedSilence methodSet
	classify                          func(*status.Status) pipeline.Class
}

// WithIdempotent declares methods safe to repeat, and so to resend and to hedge.
// Each name is a full one, as in "/shop.Stock/Get", or "/shop.Stock/*" for a
// whole service. It panics on a name of any other form.
func WithIdempotent(methods ...string) Option {
	return func(s *settings) { s.idempotentMethods.add(methods) }
}

// IdempotentCall declares one call safe to repeat, as when its request holds a
// key by which the server drops duplicates.
func IdempotentCall() grpc.CallOption { return idempotentCall{} }

type idempotentCall struct{ grpc.EmptyCallOption }

// WithBoundedSilence makes the attempt timeout bound each blocked send and receive on
// these server or two-way streams, which by default may be quiet for as long as
// they like. Names are as for [WithIdempotent].
func WithBoundedSilence(methods ...string) Option {
	return func(s *settings) { s.boundedSilence.add(methods) }
}

// WithClassifier decides what a status means; [pipeline.ClassDefault] leaves it to
// the interceptor. No class resends a call that is not safe to repeat.
func WithClassifier(classify func(*status.Status) pipeline.Class) Option {
	return func(s *settings) { s.classify = classify }
}

// A client is what the unary and stream interceptors share.
type client struct {
	settings
	source source.Source[RPC]
}

func newClient(s source.Source[RPC], options []Option) *client {
	c := &client{source: s}
	for _, option := range options {
		option(&c.settings)
	}
	return c
}
