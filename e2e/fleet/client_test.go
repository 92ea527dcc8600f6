package fleet_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

func standardClient(t *testing.T, addr string) redis.UniversalClient {
	client := seawallredis.NewClient(testkit.Build(t, policies.Standard("cache")), &redis.UniversalOptions{Addrs: []string{addr}})
	t.Cleanup(func() { client.Close() })
	return client
}

// increments are the ways of adding two to a count, and the bytes of their replies.
var increments = []struct {
	name    string
	replies int
	run     func(context.Context, redis.UniversalClient, string) error
}{
	{"command", len(":2\r\n"), func(ctx context.Context, c redis.UniversalClient, key string) error {
		return c.IncrBy(ctx, key, 2).Err()
	}},
	{"script", len(":2\r\n"), func(ctx context.Context, c redis.UniversalClient, key string) error {
		return c.Eval(ctx, `return redis.call('INCRBY', KEYS[1], 2)`, []string{key}).Err()
	}},
	{"pipeline", len(":1\r\n:2\r\n"), func(ctx context.Context, c redis.UniversalClient, key string) error {
		return incrementTwice(ctx, c.Pipeline(), key)
	}},
	{"transaction", len("+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n:1\r\n:2\r\n"), func(ctx context.Context, c redis.UniversalClient, key string) error {
		return incrementTwice(ctx, c.TxPipeline(), key)
	}},
}

func incrementTwice(ctx context.Context, p redis.Pipeliner, key string) error {
	p.Incr(ctx, key)
	p.Incr(ctx, key)
	_, err := p.Exec(ctx)
	return err
}

func TestAWriteRunsOnceWhereverItsReplyIsCut(t *testing.T) {
	t.Parallel()
	direct := fleettest.Redis(t)
	admin := direct.Client(nil)
	defer admin.Close()
	store, p := proxied(t, direct)
	for _, increment := range increments {
		for at := 0; at < increment.replies; at += 3 {
			t.Run(fmt.Sprint(increment.name, " after ", at, " bytes"), func(t *testing.T) {
				client, key, ctx := standardClient(t, store.Addr), rand.Text(), t.Context()
				testkit.Is(t, client.Ping(ctx).Err())
				defer p.add("limit_data", "downstream", fmt.Sprint(`"bytes": `, at))()
				if increment.run(ctx, client, key) == nil {
					t.Error("got no error")
				}
				testkit.Equal(t, "the count", admin.Get(ctx, key).Val(), "2")
			})
		}
	}
}

// firstConnOnly sends a client's first connection to one address, and the rest to another.
func firstConnOnly(t *testing.T, first, rest string) redis.UniversalClient {
	var dials atomic.Int64
	client := seawallredis.NewClient(testkit.Build(t, policies.Standard("cache")), &redis.UniversalOptions{
		Addrs: []string{rest},
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if dials.Add(1) == 1 {
				addr = first
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	})
	t.Cleanup(func() { client.Close() })
	return client
}

func TestAWriteIsSavedWhenItsHandshakeIsCut(t *testing.T) {
	t.Parallel()
	direct := fleettest.Redis(t)
	store, p := proxied(t, direct)
	for _, fault := range []struct{ kind, stream, attributes string }{
		{"reset_peer", "upstream", `"timeout": 0`},
		{"limit_data", "downstream", `"bytes": 0`},
		{"limit_data", "downstream", `"bytes": 60`},
	} {
		mend := p.add(fault.kind, fault.stream, fault.attributes)
		for _, increment := range increments {
			client, key := firstConnOnly(t, store.Addr, direct.Addr), rand.Text()
			testkit.Is(t, increment.run(t.Context(), client, key))
			testkit.Equal(t, "the count", client.Get(t.Context(), key).Val(), "2")
		}
		mend()
	}
}

func TestAReadIsSavedWhereverItsConnectionIsCut(t *testing.T) {
	t.Parallel()
	direct := fleettest.Redis(t)
	admin := direct.Client(nil)
	defer admin.Close()
	value := strings.Repeat("x", 1000)
	testkit.Is(t, admin.Set(t.Context(), "key", value, 0).Err())
	store, p := proxied(t, direct)
	for at := 0; at < len(value); at += 110 {
		mend := p.add("limit_data", "downstream", fmt.Sprint(`"bytes": `, at))
		got, err := firstConnOnly(t, store.Addr, direct.Addr).Get(t.Context(), "key").Result()
		testkit.Is(t, err)
		testkit.Equal(t, "the value is whole", got == value, true)
		mend()
	}
}

// A tally is what became of the calls of some callers, each with one in flight.
type tally struct{ served, lost atomic.Int64 }

const callers = 8

func (y *tally) load(ctx context.Context, running *sync.WaitGroup, call func(context.Context) error) {
	for range callers {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				if call(context.WithoutCancel(ctx)) == nil {
					y.served.Add(1)
				} else {
					y.lost.Add(1)
				}
			}
		})
	}
}

func TestAOneSecondRestartLosesOnlyWhatWasInFlight(t *testing.T) {
	t.Parallel()
	for range 5 {
		store := fleettest.Redis(t)
		client, bare := standardClient(t, store.Addr), store.Client(nil)
		t.Cleanup(func() { bare.Close() })
		var writes, reads, bareWrites tally
		var running sync.WaitGroup
		ctx, stop := context.WithCancel(t.Context())
		writes.load(ctx, &running, func(ctx context.Context) error { return client.Incr(ctx, "count").Err() })
		reads.load(ctx, &running, func(ctx context.Context) error { return client.Exists(ctx, "count").Err() })
		bareWrites.load(ctx, &running, func(ctx context.Context) error { return bare.Incr(ctx, "other").Err() })
		fleettest.Eventually(t, "calls flow", func() bool { return writes.served.Load() > 300 })

		began := time.Now()
		store.Stop()
		time.Sleep(time.Second)
		before := writes.served.Load()
		store.Start()
		away := time.Since(began)
		fleettest.Eventually(t, "calls flow again", func() bool { return writes.served.Load() > before+300 })
		stop()
		running.Wait()
		if away > 1400*time.Millisecond {
			continue // a busy machine made it a longer outage
		}

		t.Logf("lost %d writes and %d reads; a bare client lost %d writes", writes.lost.Load(), reads.lost.Load(), bareWrites.lost.Load())
		testkit.Equal(t, "reads lost", reads.lost.Load(), 0)
		if lost := writes.lost.Load(); lost > callers {
			t.Errorf("lost %d writes, with at most %d in flight", lost, callers)
		}
		count, err := client.Get(t.Context(), "count").Int64()
		testkit.Is(t, err)
		testkit.Equal(t, "writes that ran since the restart", count, writes.served.Load()-before)
		return
	}
	t.Fatal("Redis never restarted in time")
}
