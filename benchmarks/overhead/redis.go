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
	"github.com/seawall-go/seawall/policies"
)

func init() {
	for _, job := range []struct {
		name string
		op   func(testing.TB, redis.UniversalClient) Op
	}{
		{"GET, 100 B", redisGetOp(100)},
		{"GET, 1 MB", redisGetOp(1 << 20)},
		{"GET, a miss", redisMissOp},
		{"a pipeline of 100 INCRs", redisPipelineOp},
	} {
		add(Row{"Redis over loopback", job.name, []Contender{
			{Seawall, func(tb testing.TB) Op { return job.op(tb, protectedRedis(tb)) }},
			{"bare", func(tb testing.TB) Op { return job.op(tb, loopbackRedis(tb)) }},
		}})
	}
}

// startRedis starts a redis-server if one is on PATH, and else a miniredis.
func startRedis(tb testing.TB) (addr string) {
	if _, err := exec.LookPath("redis-server"); err == nil {
		return fleettest.Redis(tb).Addr
	}
	return miniredis.RunT(tb).Addr()
}

func loopbackRedis(tb testing.TB) redis.UniversalClient {
	client := redis.NewClient(&redis.Options{Addr: startRedis(tb)})
	tb.Cleanup(func() { client.Close() })
	return client
}

func protectedRedis(tb testing.TB) redis.UniversalClient {
	p := testkit.Build(tb, policies.Standard("bench"))
	client := seawallredis.NewClient(p, &redis.UniversalOptions{Addrs: []string{startRedis(tb)}})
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
