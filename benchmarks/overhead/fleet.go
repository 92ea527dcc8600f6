package overhead

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

const (
	seawallAlone         = "seawall alone"
	gobreakerDistributed = "gobreaker distributed"
)

func init() {
	add(Row{"fleet", "success", []Contender{
		{Seawall, func(tb testing.TB) Op { return seawallOp(joinedBreaker(tb), ignoresContext) }},
		{seawallAlone, func(tb testing.TB) Op { return seawallOp(breakerAlone(tb), ignoresContext) }},
		{gobreakerDistributed, func(tb testing.TB) Op { return distributedOp(tb, ignoresContext) }},
	}}, Row{"fleet", "refusal", []Contender{
		{Seawall, func(tb testing.TB) Op { return refused(tb, seawallOp(joinedBreaker(tb), fails), breaker.ErrOpen) }},
		{seawallAlone, func(tb testing.TB) Op { return refused(tb, seawallOp(breakerAlone(tb), fails), breaker.ErrOpen) }},
		{gobreakerDistributed, func(tb testing.TB) Op { return refused(tb, distributedOp(tb, fails), gobreaker.ErrOpenState) }},
	}})
}

func joinedBreaker(tb testing.TB) *pipeline.Pipeline {
	p, client := breakerAlone(tb), loopbackRedis(tb)
	registry, err := policies.New()
	if err != nil {
		tb.Fatal(err)
	}
	if err := registry.Register(p); err != nil {
		tb.Fatal(err)
	}
	var joined sync.WaitGroup
	tb.Cleanup(joined.Wait)
	joined.Go(func() {
		if err := seawallredis.Join(tb.Context(), client, registry, seawallredis.Config{Namespace: "bench"}); err != nil {
			tb.Error(err)
		}
	})
	b, _ := pipeline.Find[*breaker.Breaker](p)
	fleettest.Eventually(tb, "the link is up", func() bool {
		peers := b.Snapshot().Peers
		return peers != nil && peers.Linked
	})
	return p
}

func distributedOp(tb testing.TB, fn work) Op {
	cb, err := gobreaker.NewDistributedCircuitBreaker[int](&gobreakerStore{client: loopbackRedis(tb)}, gobreaker.Settings{
		Name: "bench", Timeout: openFor,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.Requests >= 20 && 2*c.TotalFailures >= c.Requests },
	})
	if err != nil {
		tb.Fatal(err)
	}
	return func(ctx context.Context) error {
		_, err := cb.Execute(func() (int, error) { return fn(ctx) })
		return err
	}
}

// A gobreakerStore is the cheapest that gobreaker allows: one command for each
// operation. Callers queue in the process, which spares them its polling for the lock.
type gobreakerStore struct {
	client redis.UniversalClient
	queue  sync.Mutex
}

func (s *gobreakerStore) Lock(name string) error {
	s.queue.Lock()
	taken, err := s.client.SetNX(context.Background(), name, 1, time.Minute).Result()
	if !taken {
		s.queue.Unlock()
		return errors.Join(errors.New("the lock was not taken"), err)
	}
	return nil
}

func (s *gobreakerStore) Unlock(name string) error {
	defer s.queue.Unlock()
	return s.client.Del(context.Background(), name).Err()
}

func (s *gobreakerStore) GetData(name string) ([]byte, error) {
	data, err := s.client.Get(context.Background(), name).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return data, err
}

func (s *gobreakerStore) SetData(name string, data []byte) error {
	return s.client.Set(context.Background(), name, data, 0).Err()
}
