// Package fleet measures replicas that share circuits. Each measurement starts
// its own redis-server, which must be on PATH, and runs the replicas in this
// process, each with its own connections, over loopback.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/localredis"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// A rig is a server, and the goroutines that use it.
type rig struct {
	ctx     context.Context
	stop    context.CancelCauseFunc
	server  *localredis.Server
	client  *redis.Client
	running sync.WaitGroup
}

// withRig returns what f measured, unless anything went wrong on the way.
func withRig[R any](ctx context.Context, f func(*rig) R) (result R, err error) {
	server, err := localredis.New("redis-server", "")
	if err != nil {
		return result, err
	}
	defer server.Close()
	r := &rig{server: server, client: redis.NewClient(&redis.Options{Addr: server.Addr()})}
	defer r.client.Close()
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.running.Wait()
	defer r.stop(nil)
	result = f(r)
	return result, context.Cause(r.ctx)
}

// check spoils the measurement if err is not nil, and ends all its waits.
func (r *rig) check(err error) {
	if err != nil {
		r.stop(err)
	}
}

func (r *rig) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
}

type replica struct {
	*breaker.Breaker
	pipeline *pipeline.Pipeline
}

func (r *rig) lone(openFor time.Duration) replica {
	b := breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: openFor})
	p, err := pipeline.New("dependency").Use(b).Build()
	if err != nil {
		panic(err) // the settings are constant
	}
	return replica{b, p}
}

// join adds a replica to the fleet, with so many pipelines beside it that get no calls.
func (r *rig) join(ctx context.Context, member replica, idle int) {
	registry, err := policies.New()
	if r.check(err); err != nil {
		return
	}
	r.check(registry.Register(member.pipeline))
	for i := range idle {
		p, err := pipeline.New(fmt.Sprint("idle", i)).Use(breaker.New(breaker.Config{})).Build()
		if r.check(err); err == nil {
			r.check(registry.Register(p))
		}
	}
	r.running.Go(func() {
		r.check(seawallredis.Join(ctx, r.client, registry, seawallredis.Config{Namespace: "measure", Logger: slog.New(slog.DiscardHandler)}))
	})
}

// fleet returns n replicas that each know of all as callers, and are ready to vote.
func (r *rig) fleet(n, idle int, openFor time.Duration) []replica {
	all := make([]replica, n)
	for i := range all {
		all[i] = r.lone(openFor)
		r.call(succeed, all[i])
		r.join(r.ctx, all[i], idle)
	}
	r.await("all are linked", all, func(s breaker.Snapshot) bool { return s.Peers != nil && s.Peers.Linked && s.Peers.Callers == n })
	r.sleep(fleettest.Regroup)
	return all
}

func (r *rig) call(fn func(context.Context) error, replicas ...replica) {
	for _, each := range replicas {
		_ = each.pipeline.Do(r.ctx, fn)
	}
}

// await returns when the last of the replicas changed state, once ok is true of all.
func (r *rig) await(what string, all []replica, ok func(breaker.Snapshot) bool) (lastChange time.Time) {
	deadline := time.Now().Add(30 * time.Second)
	for _, each := range all {
		s := each.Snapshot()
		for ; !ok(s) && r.ctx.Err() == nil; s = each.Snapshot() {
			if r.sleep(2 * time.Millisecond); time.Now().After(deadline) {
				r.stop(errors.New("waited in vain until " + what))
			}
		}
		if s.Since.After(lastChange) {
			lastChange = s.Since
		}
	}
	return lastChange
}

func isOpen(s breaker.Snapshot) bool   { return s.State != breaker.Closed }
func isClosed(s breaker.Snapshot) bool { return s.State == breaker.Closed }

var errDown = errors.New("down")

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errDown }

// A Spread sums up the rounds of one measurement.
type Spread struct{ Median, Worst time.Duration }

func spreadOf(rounds []time.Duration) Spread {
	if len(rounds) == 0 {
		return Spread{}
	}
	slices.Sort(rounds)
	return Spread{rounds[len(rounds)/2], rounds[len(rounds)-1]}
}
