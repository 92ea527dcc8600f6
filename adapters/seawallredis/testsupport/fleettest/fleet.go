package fleettest

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// Patience is how long a test waits for what should soon be so.
const Patience = 45 * time.Second

// Regroup is long enough for replicas that start together to begin voting.
const Regroup = 5 * time.Second

// Eventually fails the test unless ok turns true.
func Eventually(tb testing.TB, what string, ok func() bool) {
	tb.Helper()
	if !turnsTrue(ok) {
		tb.Fatalf("waited in vain until %s", what)
	}
}

func turnsTrue(ok func() bool) bool {
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A Fleet starts replicas in a namespace of its own. Set its fields before Add.
type Fleet struct {
	Store  Store
	Config seawallredis.Config
	// Name is that of each replica's pipeline, and Breaker its one policy.
	Name    string
	Breaker breaker.Config

	// Mini is the store, under [Virtually].
	Mini *miniredis.Miniredis

	tb  testing.TB
	all []*Replica
}

// New returns a fleet whose circuits open after three failures, for an hour.
func New(tb testing.TB, s Store) *Fleet {
	return &Fleet{
		tb: tb, Store: s, Name: "dep", Breaker: breaker.Config{ConsecutiveFailures: 3, OpenFor: time.Hour},
		Config: seawallredis.Config{Namespace: rand.Text(), Recent: time.Hour, Logger: slog.New(slog.DiscardHandler)},
	}
}

// A Replica is a registry that has joined a fleet.
type Replica struct {
	*breaker.Breaker
	Pipeline *pipeline.Pipeline
	Registry *policies.Registry
	Wire     Wire
	// Leave returns when Join has.
	Leave func()

	tb   testing.TB
	left atomic.Bool
}

// Start starts a replica, and does not wait for its link.
func (f *Fleet) Start() *Replica {
	registry, err := policies.New()
	must(f.tb, err)
	r := &Replica{Registry: registry, tb: f.tb}
	if r.Wire.dial = f.Store.Dial; r.Wire.dial == nil {
		r.Wire.dial = new(net.Dialer).DialContext
	}
	r.Pipeline, r.Breaker = r.Register(f.Name, f.Breaker)
	client, config := f.Store.Client(r.Wire.Dial), f.Config
	r.Leave = background(f.tb, func(ctx context.Context) {
		defer client.Close()
		defer r.left.Store(true)
		if err := seawallredis.Join(ctx, client, registry, config); err != nil {
			f.tb.Error(err)
		}
	})
	f.all = append(f.all, r)
	return r
}

// Add starts n replicas, and waits until each knows of as many.
func (f *Fleet) Add(n int) []*Replica {
	f.tb.Helper()
	added := make([]*Replica, n)
	for i := range added {
		added[i] = f.Start()
	}
	f.Await("they are linked", added, func(r *Replica) bool {
		v := r.View()
		return v.Linked && v.Closed+v.Open+v.HalfOpen >= n
	})
	return added
}

// AddCallers is Add for replicas that are known to have called the dependency.
func (f *Fleet) AddCallers(n int) []*Replica {
	f.tb.Helper()
	added := f.Add(n)
	for _, r := range added {
		_ = r.Pipeline.Do(f.tb.Context(), testkit.Succeed)
	}
	f.Await("they are callers", added, func(r *Replica) bool { return r.View().Callers >= n })
	return added
}

// Await fails the test unless ok turns true of all the replicas at once.
func (f *Fleet) Await(what string, replicas []*Replica, ok func(*Replica) bool) {
	f.tb.Helper()
	if !turnsTrue(func() bool { return every(replicas, ok) }) {
		f.tb.Fatalf("waited in vain until %s%s", what, f)
	}
}

// Hold fails the test unless ok stays true of the replicas for two heartbeats.
func (f *Fleet) Hold(what string, replicas []*Replica, ok func(*Replica) bool) {
	f.tb.Helper()
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if !every(replicas, ok) {
			f.tb.Fatalf("it is not so that %s%s", what, f)
		}
	}
}

func every(replicas []*Replica, ok func(*Replica) bool) bool {
	for _, r := range replicas {
		if !ok(r) {
			return false
		}
	}
	return true
}

func (f *Fleet) String() string {
	var text strings.Builder
	for i, r := range f.all {
		s := r.Snapshot()
		fmt.Fprintf(&text, "\n%d: %v (%s), left %t, %+v", i, s.State, s.Cause, r.left.Load(), r.View())
	}
	return text.String()
}

// Admin returns a client, and the keys that the fleet has now.
func (f *Fleet) Admin() (redis.UniversalClient, []string) {
	client := f.Store.Client(f.Store.Dial)
	f.tb.Cleanup(func() { client.Close() })
	var node redis.Cmdable = client
	if cluster, ok := client.(*redis.ClusterClient); ok {
		master, err := cluster.MasterForKey(f.tb.Context(), f.Config.Namespace)
		must(f.tb, err)
		node = master
	}
	keys, err := node.Keys(f.tb.Context(), f.Key("*")).Result()
	must(f.tb, err)
	return client, keys
}

// Key returns one of the fleet's keys.
func (f *Fleet) Key(suffix string) string { return "seawall:{" + f.Config.Namespace + "}:" + suffix }

// Register adds a pipeline with a breaker.
func (r *Replica) Register(name string, c breaker.Config) (*pipeline.Pipeline, *breaker.Breaker) {
	b := breaker.New(c)
	p := testkit.Build(r.tb, pipeline.New(name).Use(b))
	must(r.tb, r.Registry.Register(p))
	return p, b
}

// View returns the fleet as the replica sees it.
func (r *Replica) View() breaker.PeerView { return *cmp.Or(r.Snapshot().Peers, &breaker.PeerView{}) }

// Call calls fn every 20 ms, until stop is called or the test ends.
func (r *Replica) Call(fn func(context.Context) error) (stop func()) {
	return r.CallEvery(20*time.Millisecond, fn)
}

// CallEvery is Call at any pace.
func (r *Replica) CallEvery(gap time.Duration, fn func(context.Context) error) (stop func()) {
	return background(r.tb, func(ctx context.Context) {
		for ctx.Err() == nil {
			_ = r.Pipeline.Do(ctx, fn)
			_ = testkit.After(gap, nil)(ctx)
		}
	})
}

// Crash ends the replica without a word to the fleet.
func (r *Replica) Crash() {
	r.Wire.Cut.Store(true)
	r.Leave()
}

// Order gives an order to the whole fleet, again if a busy machine drops the link.
func (r *Replica) Order(o breaker.Order) {
	r.tb.Helper()
	Eventually(r.tb, "the order goes out", func() bool { return r.OrderPeers(r.tb.Context(), o) == nil })
}

// Trip opens each replica's circuit with failed calls.
func Trip(replicas ...*Replica) {
	for _, r := range replicas {
		testkit.Repeat(r.tb.Context(), r.Pipeline, 3, testkit.Fail)
	}
}

// IsOpen is a condition for Await and Hold.
func IsOpen(r *Replica) bool { return r.State() == breaker.Open }

// IsClosed is a condition for Await and Hold.
func IsClosed(r *Replica) bool { return r.State() == breaker.Closed }

// IsLinked is a condition for Await and Hold.
func IsLinked(r *Replica) bool { return r.View().Linked }

// IsAlone is a condition for Await and Hold.
func IsAlone(r *Replica) bool { return !IsLinked(r) }

// InOutage is a condition for Await and Hold: the circuit is open for the fleet.
func InOutage(r *Replica) bool { return r.View().OpenForAll && !IsClosed(r) }

func background(tb testing.TB, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(tb.Context())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	tb.Cleanup(stop)
	return stop
}

// RunAllAtOnce lifts the default bound on parallel tests, since those on real
// servers mostly wait. Call it from TestMain; a -parallel flag still wins.
func RunAllAtOnce() { _ = flag.Set("test.parallel", "32") } // it exists in any test binary

// Quiet stops go-redis from logging each broken connection.
func Quiet() { redis.SetLogger(silence{}) }

type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}
