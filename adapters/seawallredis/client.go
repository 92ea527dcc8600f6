package seawallredis

import (
	"context"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/pipeline"
)

// NewClient is [redis.NewUniversalClient], with each command, pipeline and
// transaction sent through p as one call. It panics if p or o is nil.
//
// Reads are sent again as p allows. A write is sent again only if it provably
// did not run. Redis's answers, such as [redis.Nil], reach the caller as they are.
// Blocking commands and subscriptions are not cut by p's timeouts.
//
// The client's own retries are off, and it honours deadlines, whatever o says.
// o is not changed.
func NewClient(p *pipeline.Pipeline, o *redis.UniversalOptions) redis.UniversalClient {
	if p == nil || o == nil {
		panic("seawallredis: NewClient was given a nil pipeline or nil options")
	}
	c, own := &protector{pipeline: p}, *o
	own.MaxRetries, own.MinRetryBackoff, own.MaxRetryBackoff = -1, -1, -1
	own.DialerRetries, own.ContextTimeoutEnabled = 1, true
	own.OnConnect = c.onConnect(o.OnConnect)

	client := redis.NewUniversalClient(&own)
	if cluster, ok := client.(*redis.ClusterClient); ok {
		c.cluster = cluster
		cluster.AddHook(hook{c, onCluster})
		cluster.OnNewNode(func(node *redis.Client) { node.AddHook(hook{c, onNode}) })
	} else {
		client.AddHook(hook{c, onServer})
	}
	return client
}

// A protector is what the hooks of one client share.
type protector struct {
	pipeline *pipeline.Pipeline
	cluster  *redis.ClusterClient // or nil
	// watching counts the WATCH commands on their way, which a dial may be for.
	watching atomic.Int32
}

// A scopeKey finds the innermost of a client's own contexts: a *send or a
// *clusterAttempt. go-redis runs hooks within hooks, as for a handshake.
type scopeKey struct{ *protector }

type exemptKey struct{}

// exempt returns a context whose commands pass by the pipeline.
func exempt(ctx context.Context) context.Context { return context.WithValue(ctx, exemptKey{}, true) }

// onConnect makes the user's commands on a new connection part of its handshake.
func (c *protector) onConnect(theirs func(context.Context, *redis.Conn) error) func(context.Context, *redis.Conn) error {
	if theirs == nil {
		return nil
	}
	return func(ctx context.Context, conn *redis.Conn) error {
		err := theirs(exempt(ctx), conn)
		if s, ok := ctx.Value(scopeKey{c}).(*send); ok && err != nil {
			s.handshakeErr = err
		}
		return err
	}
}
