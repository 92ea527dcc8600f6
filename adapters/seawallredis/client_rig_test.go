package seawallredis_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// A rig is a protected client on a network with faults, and a plain one to look with.
type rig struct {
	redis.UniversalClient
	options  redis.UniversalOptions
	plain    redis.UniversalClient
	pipeline *pipeline.Pipeline
	breaker  *breaker.Breaker
	events   *pipelinetest.Recorder
	network  network
	// key is the test's own.
	key string
}

// patient is an attempt timeout that a busy machine does not reach.
const patient = 20 * time.Second

func newRig(t *testing.T, o redis.UniversalOptions, attempt time.Duration) *rig {
	r := &rig{key: rand.Text(), breaker: breaker.New(breaker.Config{ConsecutiveFailures: 5, OpenFor: time.Hour})}
	r.pipeline, r.events = testkit.Recorded(t,
		r.breaker, retry.New(retry.Config{MaxAttempts: 3, Delay: time.Millisecond}), timeout.Attempt(attempt))
	plain := o
	r.plain = redis.NewUniversalClient(&plain)
	o.Dialer = r.network.dial
	r.options, r.UniversalClient = o, seawallredis.NewClient(r.pipeline, &o)
	t.Cleanup(func() {
		r.Close()
		r.plain.Close()
	})
	return r
}

// count returns the number under the rig's key.
func (r *rig) count(t *testing.T) int {
	t.Helper()
	n, err := r.plain.Get(t.Context(), r.key).Int()
	if !errors.Is(err, redis.Nil) {
		testkit.Is(t, err)
	}
	return n
}

func (r *rig) calls() (n int64) {
	for _, outcome := range []pipeline.Outcome{pipeline.Success, pipeline.Failure, pipeline.Rejected, pipeline.Cancelled} {
		n += r.pipeline.Count(outcome)
	}
	return n
}

// A fault replaces the exchange of one request and its reply.
type fault func(conn net.Conn, request []byte) (reply string, err error)

// loseReply lets the request run.
func loseReply(with error) fault {
	return func(conn net.Conn, request []byte) (string, error) {
		if _, err := conn.Write(request); err != nil {
			return "", err
		}
		_, _ = conn.Read(make([]byte, 1024))
		return "", with
	}
}

// answer keeps the request from the server.
func answer(reply string) fault { return func(net.Conn, []byte) (string, error) { return reply, nil } }

// silence waits for the connection's deadline.
func silence(conn net.Conn, _ []byte) (string, error) {
	_, err := io.Copy(io.Discard, conn)
	return "", err
}

// A network counts the requests that hold a command, and spoils the first few.
type network struct {
	refuse atomic.Int64 // so many dials
	sent   atomic.Int64

	mu      sync.Mutex
	command []byte
	faults  []fault
}

func (n *network) on(command string, faults ...fault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.command, n.faults = []byte("\r\n"+command+"\r\n"), faults
	n.sent.Store(0)
}

func (n *network) faultFor(request []byte) (f fault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.command != nil && bytes.Contains(request, n.command) {
		if at := int(n.sent.Add(1)) - 1; at < len(n.faults) {
			return n.faults[at]
		}
	}
	return nil
}

var errRefused = errors.New("the dialer refuses")

func (n *network) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if n.refuse.Add(-1) >= 0 {
		return nil, errRefused
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &faultyConn{Conn: conn, network: n}, nil
}

type faultyConn struct {
	net.Conn
	network *network
	pending atomic.Pointer[func() (string, error)]
}

func (c *faultyConn) Write(p []byte) (int, error) {
	f := c.network.faultFor(p)
	if f == nil {
		return c.Conn.Write(p)
	}
	request := bytes.Clone(p)
	c.pending.Store(new(sync.OnceValues(func() (string, error) { return f(c.Conn, request) })))
	return len(p), nil
}

func (c *faultyConn) Read(p []byte) (int, error) {
	pending := c.pending.Load()
	if pending == nil {
		return c.Conn.Read(p)
	}
	reply, err := (*pending)()
	if err == nil {
		c.pending.Store(nil)
	}
	return copy(p, reply), err
}

func miniredisOptions(tb testing.TB) redis.UniversalOptions {
	return redis.UniversalOptions{Addrs: []string{miniredis.RunT(tb).Addr()}}
}

// servers has every kind that a client is tested on.
var servers = map[string]func(testing.TB) redis.UniversalOptions{
	"miniredis": miniredisOptions,
	"miniredis as a cluster": func(tb testing.TB) redis.UniversalOptions {
		o := miniredisOptions(tb)
		o.IsClusterMode = true
		return o
	},
	"redis":    func(tb testing.TB) redis.UniversalOptions { return fleettest.Redis(tb).Options },
	"cluster":  func(tb testing.TB) redis.UniversalOptions { return fleettest.Cluster(tb).Options },
	"sentinel": func(tb testing.TB) redis.UniversalOptions { return fleettest.Sentinel(tb).Options },
}
