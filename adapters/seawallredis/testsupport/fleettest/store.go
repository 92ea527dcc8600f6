// Package fleettest runs fleets of replicas in one process, against servers of
// its own on loopback. It holds the scenarios that every kind of store must pass.
//
// It is for Seawall's own tests, which span modules, and may change in any release.
package fleettest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/localredis"
	"github.com/seawall-go/seawall/internal/testsupport/freeport"
)

// A Dialer makes a client's connections.
type Dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// A Store is a running Redis, of any shape.
type Store struct {
	// Addr is that of the first server.
	Addr string
	// Client returns a new client. The dialer may be nil.
	Client func(Dialer) redis.UniversalClient
	// Stop kills the servers that hold data, and Start brings them back empty.
	Stop, Start func()
	// Dial reaches a store that is not on the network. It is nil for any other.
	Dial Dialer
	// Options reach the same servers as Client does.
	Options redis.UniversalOptions
}

// At returns a client for one server.
func At(addr string) func(Dialer) redis.UniversalClient {
	return func(d Dialer) redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr, Dialer: d}) }
}

// NeedRedis skips the test if redis-server is missing, or with CI=true fails it.
func NeedRedis(tb testing.TB) {
	tb.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		if os.Getenv("CI") == "true" {
			tb.Fatal("redis-server is not on PATH, and CI=true")
		}
		tb.Skip("redis-server is not on PATH")
	}
}

// Redis starts a redis-server.
func Redis(tb testing.TB) Store {
	NeedRedis(tb)
	return StartServer(tb, "redis-server", "").Store()
}

// Valkey starts a valkey-server, or skips the test.
func Valkey(tb testing.TB) Store {
	if _, err := exec.LookPath("valkey-server"); err != nil {
		tb.Skip("valkey-server is not on PATH")
	}
	return StartServer(tb, "valkey-server", "").Store()
}

// Cluster starts three masters.
func Cluster(tb testing.TB) Store {
	nodes := StartCluster(tb, 3, "")
	var addrs []string
	for _, s := range nodes {
		addrs = append(addrs, s.Addr())
	}
	each := func(f func(*Server)) func() {
		return func() {
			for _, s := range nodes {
				f(s)
			}
		}
	}
	return Store{addrs[0], func(d Dialer) redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs, Dialer: d})
	}, each((*Server).Stop), each((*Server).Start), nil, redis.UniversalOptions{Addrs: addrs}}
}

// StartCluster starts so many masters, with an equal share of the slots each, and
// further lines of configuration.
func StartCluster(tb testing.TB, size int, config string) []*Server {
	NeedRedis(tb)
	const slots = 16384
	var nodes []*Server
	var buses []string
	for i := range size {
		bus, err := freeport.On(loopback)
		must(tb, err)
		s := StartServer(tb, "redis-server", "cluster-enabled yes\ncluster-announce-ip "+loopback+"\ncluster-port "+bus+"\n"+config)
		nodes, buses = append(nodes, s), append(buses, bus)
		must(tb, s.Admin.ClusterAddSlotsRange(tb.Context(), i*slots/size, (i+1)*slots/size-1).Err())
		for j := range i {
			must(tb, s.Admin.Do(tb.Context(), "CLUSTER", "MEET", loopback, nodes[j].Port, buses[j]).Err())
		}
	}
	for _, s := range nodes {
		Eventually(tb, "the cluster forms", func() bool {
			return strings.Contains(s.Admin.ClusterInfo(tb.Context()).Val(), "cluster_state:ok")
		})
	}
	return nodes
}

// Sentinel starts a master, and a Sentinel through which clients find it.
func Sentinel(tb testing.TB) Store {
	NeedRedis(tb)
	return Watched(tb, StartServer(tb, "redis-server", ""))
}

// Watched starts a Sentinel for master, which fails over to any replica that it
// has once master has been silent for a second.
func Watched(tb testing.TB, master *Server) Store {
	sentinel := StartServer(tb, "redis-server",
		fmt.Sprintf("sentinel monitor main %s %s 1\nsentinel down-after-milliseconds main 1000", loopback, master.Port), "--sentinel")
	return Store{sentinel.Addr(), func(d Dialer) redis.UniversalClient {
		return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.Addr()}, Dialer: d})
	}, master.Stop, master.Start, nil, redis.UniversalOptions{MasterName: "main", Addrs: []string{sentinel.Addr()}}}
}

const loopback = localredis.Host

// A Server lasts as long as the test.
type Server struct {
	*localredis.Server
	Admin *redis.Client
	tb    testing.TB
}

// StartServer is [localredis.New] for a test.
func StartServer(tb testing.TB, program, config string, args ...string) *Server {
	process, err := localredis.New(program, config, args...)
	must(tb, err)
	s := &Server{process, redis.NewClient(&redis.Options{Addr: process.Addr()}), tb}
	tb.Cleanup(func() {
		s.Admin.Close()
		s.Close()
	})
	return s
}

// Start brings a stopped server back, empty.
func (s *Server) Start() { must(s.tb, s.Server.Start()) }

// Store returns the server as a store.
func (s *Server) Store() Store {
	return Store{s.Addr(), At(s.Addr()), s.Stop, s.Start, nil, redis.UniversalOptions{Addrs: []string{s.Addr()}}}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
