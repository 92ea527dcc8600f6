package seawallredis

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/adapters/internal/resend"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
)

// A hook turns a client's commands into calls.
type hook struct {
	*protector
	place place
}

// A place is the sort of client that a hook is on.
type place uint8

const (
	onServer  place = iota // that of one server, found directly or through Sentinel
	onCluster              // a cluster's, which hands commands to those of its nodes
	onNode
)

// A sender sends some commands once, and returns the first error among them.
type sender func(context.Context) error

func (h hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if a := h.attemptOn(ctx); a != nil {
			return a.sendOne(ctx, cmd, next)
		}
		return h.process(ctx, []redis.Cmder{cmd}, func(ctx context.Context) error { return next(ctx, cmd) })
	}
}

func (h hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if a := h.attemptOn(ctx); a != nil {
			return a.sendMany(ctx, cmds, next)
		}
		return h.process(ctx, cmds, func(ctx context.Context) error { return next(ctx, cmds) })
	}
}

// attemptOn returns the attempt for which the cluster is using this node, if any.
func (h hook) attemptOn(ctx context.Context) *clusterAttempt {
	if h.place != onNode {
		return nil
	}
	a, _ := ctx.Value(scopeKey{h.protector}).(*clusterAttempt)
	return a
}

func (h hook) process(ctx context.Context, cmds []redis.Cmder, next sender) error {
	traits, scope := traitsOf(cmds), ctx.Value(scopeKey{h.protector})
	// The cluster's client sends its own questions straight to a node, and so does Watch.
	isUpkeep := traits&upkeep != 0 && h.place == onNode
	if scope == nil && traits&setup == 0 && !isUpkeep && ctx.Value(exemptKey{}) == nil {
		return h.call(ctx, cmds, traits, next)
	}
	err := next(ctx)
	if s, ok := scope.(*send); ok && traits&setup != 0 && err != nil && !isReply(err) {
		s.handshakeErr = err
	}
	return err
}

// blockingKinds leaves out the timeouts, and the bulkhead and breaker, to which
// a long wait would look like overload or an outage.
var blockingKinds = []pipeline.Kind{retry.Kind, ratelimit.Kind}

func (h hook) call(ctx context.Context, cmds []redis.Cmder, traits traits, next sender) error {
	var (
		tried         bool
		latest, worst error
	)
	attempt := func(attemptCtx context.Context) error {
		if tried {
			clearErrors(cmds)
		}
		if traits&watches != 0 {
			h.watching.Add(1)
			defer h.watching.Add(-1)
		}
		sending := resend.Begin(ctx, traits&reads != 0)
		var mayHaveRun bool
		mayHaveRun, latest = h.attempt(attemptCtx, cmds, next)
		tried, worst = true, blameDeadline(ctx, worstError(cmds, latest))
		if worst == nil || isMiss(worst) {
			return worst
		}
		return sending.Failed(h.marked(cmds, worst), !mayHaveRun)
	}

	var err error
	if traits&blocks != 0 {
		err = h.pipeline.DoOnly(ctx, blockingKinds, attempt)
	} else {
		err = h.pipeline.Do(ctx, attempt)
	}
	switch {
	case err == nil:
		return nil
	case isMiss(err), isReply(worst) && err.Error() == worst.Error():
		return latest // no policy has added a reason, and callers compare replies with ==
	}
	for _, cmd := range cmds {
		if own := cmd.Err(); !tried || own != nil && !isReply(own) {
			cmd.SetErr(err)
		}
	}
	return err
}

// attempt also reports whether, despite an error, a write may have run.
func (h hook) attempt(ctx context.Context, cmds []redis.Cmder, next sender) (mayHaveRun bool, err error) {
	if h.place != onCluster {
		return h.send(ctx, cmds, next)
	}
	a := &clusterAttempt{Context: ctx, protector: h.protector}
	err = next(a)
	return a.mayHaveRun.Load(), err
}

// marked adds what the pipeline, which knows Redis's replies, cannot tell by itself.
func (h hook) marked(cmds []redis.Cmder, err error) error {
	switch {
	case !isReply(err):
		return mark.As(err, classOfClientError(err))
	case h.place == onNode && isRedirect(err):
		return pipeline.Expected(err) // the cluster's client follows it
	case isTransaction(cmds):
		return pipeline.NoRetry(err) // EXEC has ended any WATCH, and a second would run unguarded
	default:
		return err
	}
}

func clearErrors(cmds []redis.Cmder) {
	for _, cmd := range cmds {
		cmd.SetErr(nil)
	}
}
