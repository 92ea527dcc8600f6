package seawallredis_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func registryOf(t *testing.T, pipelines ...*pipeline.Pipeline) *policies.Registry {
	t.Helper()
	r, err := policies.New()
	testkit.Is(t, err)
	testkit.Is(t, r.Register(pipelines...))
	return r
}

func TestJoinNamesEveryMistake(t *testing.T) {
	err := seawallredis.Join(t.Context(), nil, nil, seawallredis.Config{Quorum: -1, Recent: time.Millisecond})
	for _, want := range []string{"client is nil", "registry is nil", "Namespace is empty", "Quorum is -1", "Recent is 1ms"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}

func TestABreakerJoinsOneFleetAtATime(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		r := f.Add(1)[0]
		client := f.Store.Client(f.Store.Dial)
		defer client.Close()
		err := seawallredis.Join(t.Context(), client, r.Registry, f.Config)
		if err == nil || !strings.Contains(err.Error(), `"dep" has already joined`) {
			t.Errorf("got %v", err)
		}
		f.Await("the first goes on", []*fleettest.Replica{r}, fleettest.IsLinked)

		r.Leave()
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		testkit.Is(t, seawallredis.Join(ended, client, r.Registry, f.Config))
	})
}

// The bubble fails the test if a goroutine is left, and its clock shows any wait.
func TestASilentRedisDelaysNeitherCallsNorTheEndOfJoin(t *testing.T) {
	silent := func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, theirs) }()
		return ours, nil
	}
	unreachable := func(ctx context.Context, _, _ string) (net.Conn, error) { return nil, testkit.Hang(ctx) }
	const addr = "127.0.0.1:1" // never dialled
	for name, newClient := range map[string]func() redis.UniversalClient{
		"server": func() redis.UniversalClient {
			return redis.NewClient(&redis.Options{Addr: addr, Dialer: silent, ReadTimeout: -1})
		},
		"cluster": func() redis.UniversalClient {
			return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{addr}, Dialer: silent, ReadTimeout: -1})
		},
		"dial": func() redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr, Dialer: unreachable}) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := breaker.New(breaker.Config{ConsecutiveFailures: 1, SuccessesToClose: 1})
				p := testkit.Build(t, pipeline.New("dep").Use(b))
				client, registry := newClient(), registryOf(t, p)
				defer client.Close()
				var log bytes.Buffer
				ctx, cancel := context.WithCancel(t.Context())
				done := make(chan error)
				go func() {
					done <- seawallredis.Join(ctx, client, registry, seawallredis.Config{Namespace: "n", Logger: slog.New(slog.NewTextHandler(&log, nil))})
				}()

				for range 5 {
					time.Sleep(7 * time.Second)
					began := time.Now()
					testkit.Is(t, p.Do(ctx, testkit.Succeed))
					testkit.Is(t, p.Do(ctx, testkit.Fail), testkit.ErrDown)
					testkit.Is(t, p.Do(ctx, testkit.Succeed), breaker.ErrOpen)
					testkit.Equal(t, "time taken by calls", time.Since(began), 0)
					testkit.Equal(t, "linked", b.Snapshot().Peers.Linked, false)
				}
				testkit.Is(t, b.OrderPeers(ctx, breaker.OrderForceOpen), seawallredis.ErrLinkDown)
				time.Sleep(1600 * time.Millisecond) // into an exchange

				began := time.Now()
				cancel()
				testkit.Is(t, <-done)
				testkit.Equal(t, "time taken to return", time.Since(began), 0)
				testkit.Equal(t, "the breaker has left", b.Snapshot().Peers, nil)
				testkit.Equal(t, "warnings", strings.Count(log.String(), "link to the fleet is down"), 1)
			})
		})
	}
}

func TestTheLastReplicaToLeaveRemovesEveryKey(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		all := f.AddCallers(2)
		fleettest.Trip(all...)
		f.Await("the fleet is open", all, fleettest.InOutage)
		all[0].Leave()
		all[1].Leave()
		testkit.Equal(t, "a circuit after leaving", all[0].State(), breaker.Open)
		testkit.Equal(t, "keys", strings.Join(f.Mini.Keys(), " "), "")
	})
}

func TestABreakerThatPipelinesShareVotesOnce(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		all := f.Add(3)
		var aliases []*pipeline.Pipeline
		for _, r := range all {
			alias := testkit.Build(t, pipeline.New("alias").Use(r.Breaker))
			testkit.Is(t, r.Registry.Register(alias))
			aliases = append(aliases, alias)
		}
		testkit.Repeat(t.Context(), aliases[0], 3, testkit.Fail)
		f.Await("one vote is known", all, func(r *fleettest.Replica) bool { return r.View().Votes == 1 })
		fleettest.Trip(all[1])
		f.Await("all open", all, fleettest.IsOpen)
	})
}

func TestAStuckOnChangeLeavesTheReplicaDecidingAlone(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		f.Breaker.OpenFor = 100 * time.Millisecond
		voters := f.AddCallers(2)
		fleettest.Trip(voters...)
		f.Await("the fleet is open", voters, fleettest.InOutage)
		stuck := f.Add(1)

		var release sync.WaitGroup
		release.Add(1)
		defer release.Done()
		_, other := stuck[0].Register("other", breaker.Config{OnChange: func(breaker.Change) { release.Wait() }})
		_, source := voters[0].Register("other", f.Breaker)
		fleettest.Eventually(t, "the order is out", func() bool { return source.OrderPeers(t.Context(), breaker.OrderForceOpen) == nil })
		fleettest.Eventually(t, "OnChange is called", func() bool { return other.State() == breaker.Open })
		stuck[0].Call(testkit.Succeed)
		f.Await("it probes and closes", stuck, fleettest.IsClosed)
		f.Await("it says why it is alone", stuck, isDownFor("stalled"))
	})
}

func TestAPipelineThatAReloadAddsJoins(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		voters := f.AddCallers(2)
		fleettest.Trip(voters...)
		f.Await("the fleet is open", voters, fleettest.InOutage)

		file := filepath.Join(t.TempDir(), "policies.yaml")
		const first = "version: 1\npipelines:\n  first: {extends: standard}\n"
		testkit.Is(t, os.WriteFile(file, []byte(first), 0o600))
		registry, err := policies.Load(file)
		testkit.Is(t, err)
		client := f.Store.Client(f.Store.Dial)
		var joined sync.WaitGroup
		t.Cleanup(joined.Wait)
		joined.Go(func() {
			defer client.Close()
			_ = seawallredis.Join(t.Context(), client, registry, f.Config)
		})
		f.Await("it has joined", voters, func(r *fleettest.Replica) bool { return r.View().Closed == 1 })

		testkit.Is(t, os.WriteFile(file, []byte(first+"  dep: {extends: standard}\n"), 0o600))
		testkit.Is(t, registry.Reload())
		added, err := registry.Pipeline("dep")
		testkit.Is(t, err)
		time.Sleep(time.Second)
		testkit.Is(t, added.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
	})
}
