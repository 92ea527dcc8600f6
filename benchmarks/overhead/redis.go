package overhead

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func init() {
	standard := func() *pipeline.Builder { return policies.Standard("bench") }
	for _, job := range []struct {
		name     string
		op       func(testing.TB, redis.UniversalClient) Op
		policies func() *pipeline.Builder
	}{
		{"GET, 100 B", redisGetOp(100), standard},
		// Standard would shed a crowd that queues for the pool.
		{"GET, 100 B, four policies", redisGetOp(100), fourPolicies},
		{"GET, 1 MB", redisGetOp(1 << 20), standard},
		{"GET, a miss", redisMissOp, standard},
		{"a pipeline of 100 INCRs", redisPipelineOp, standard},
	} {
		add(Row{"Redis over loopback", job.name, []Contender{
			{Seawall, func(tb testing.TB) Op { return job.op(tb, protectedRedis(tb, job.policies())) }},
			{Bare, func(tb testing.TB) Op { return job.op(tb, loopbackRedis(tb)) }},
		}})
	}
}

// sharedRedis serves the contenders that are alive together, so that no
// difference between two servers is timed.
var sharedRedis string

func redisAddr(tb testing.TB) string {
	if sharedRedis == "" {
		sharedRedis = startRedis(tb)
		tb.Cleanup(func() { sharedRedis = "" })
	}
	return sharedRedis
}

// startRedis starts a redis-server if one is on PATH, and else a miniredis.
func startRedis(tb testing.TB) (addr string) {
	if _, err := exec.LookPath("redis-server"); err == nil {
		return fleettest.Redis(tb).Addr
	}
	return miniredis.RunT(tb).Addr()
}

func loopbackRedis(tb testing.TB) redis.UniversalClient {
	client := redis.NewClient(&redis.Options{Addr: redisAddr(tb)})
	tb.Cleanup(func() { client.Close() })
	return client
}

func protectedRedis(tb testing.TB, b *pipeline.Builder) redis.UniversalClient {
	p := testkit.Build(tb, b)
	client := seawallredis.NewClient(p, &redis.UniversalOptions{Addrs: []string{redisAddr(tb)}})
	tb.Cleanup(func() { client.Close() })
	return client
}

func redisGetOp(size int) func(testing.TB, redis.UniversalClient) Op {
	return func(tb testing.TB, client redis.UniversalClient) Op {
		testkit.Is(tb, client.Set(tb.Context(), "key", strings.Repeat("x", size), 0).Err())
		return func(ctx context.Context) error { return client.Get(ctx, "key").Err() }
	}
}

func redisMissOp(_ testing.TB, client redis.UniversalClient) Op {
	return func(ctx context.Context) error {
		if err := client.Get(ctx, "absent").Err(); !errors.Is(err, redis.Nil) {
			return errors.Join(errors.New("want a miss"), err)
		}
		return nil
	}
}

func redisPipelineOp(_ testing.TB, client redis.UniversalClient) Op {
	return func(ctx context.Context) error {
		p := client.Pipeline()
		for range 100 {
			p.Incr(ctx, "count")
		}
		_, err := p.Exec(ctx)
		return err
	}
}
