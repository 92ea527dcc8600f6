package seawallredis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// A clusterAttempt is the context of one attempt on a cluster.
//
// A cluster's client has one loop for redirects and for retries, and no setting
// turns off the retries alone. So the hook of each node turns away a command that
// comes round again for anything but a redirect.
type clusterAttempt struct {
	context.Context
	protector  *protector
	mayHaveRun atomic.Bool

	mu sync.Mutex
	// settled has the result of each command that the loop might send again.
	settled map[redis.Cmder]error
}

func (a *clusterAttempt) Value(key any) any {
	if key == (scopeKey{a.protector}) {
		return a
	}
	return a.Context.Value(key)
}

func (a *clusterAttempt) sendOne(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
	if ok, err := a.resultOf(cmd); ok {
		return err
	}
	err := a.send(ctx, []redis.Cmder{cmd}, func(ctx context.Context) error { return next(ctx, cmd) })
	if err != nil && !isMiss(err) && !isRedirect(err) {
		a.settle(cmd, err)
	}
	return err
}

func (a *clusterAttempt) sendMany(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
	if isTransaction(cmds) {
		return a.sendTransaction(ctx, cmds, next)
	}
	cmds = slices.DeleteFunc(slices.Clone(cmds), func(cmd redis.Cmder) bool {
		ok, err := a.resultOf(cmd)
		cmd.SetErr(err) // nil for one that goes on, so that an old redirect is not taken for its result
		return ok
	})
	if len(cmds) == 0 {
		return nil
	}
	err := a.send(ctx, cmds, func(ctx context.Context) error { return next(ctx, cmds) })
	if err == nil {
		return nil
	}
	// The loop may now send the whole batch again, successes too.
	for _, cmd := range cmds {
		if !isRedirect(cmd.Err()) {
			a.settle(cmd, cmd.Err())
		}
	}
	return err
}

func (a *clusterAttempt) sendTransaction(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
	last := cmds[len(cmds)-2] // MULTI and EXEC are new each time
	if ok, err := a.resultOf(last); ok {
		return err
	}
	err := a.send(ctx, cmds, func(ctx context.Context) error { return next(ctx, cmds) })
	// Redirected commands abort a transaction, which the loop then sends to their node.
	if err != nil && !isRedirect(err) && !redis.HasErrorPrefix(err, "EXECABORT") {
		a.settle(last, err)
	}
	return err
}

func (a *clusterAttempt) send(ctx context.Context, cmds []redis.Cmder, next sender) error {
	mayHaveRun, err := a.protector.send(ctx, cmds, next)
	if mayHaveRun {
		a.mayHaveRun.Store(true)
	}
	if err != nil && !isReply(err) && !isPoolError(err) {
		a.protector.cluster.ReloadState(ctx) // in the background, in case a replica has taken over
	}
	return err
}

func (a *clusterAttempt) resultOf(cmd redis.Cmder) (settled bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	err, settled = a.settled[cmd]
	return settled, err
}

func (a *clusterAttempt) settle(cmd redis.Cmder, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.settled == nil {
		a.settled = map[redis.Cmder]error{}
	}
	a.settled[cmd] = err
}
