package seawallgrpc_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// outage makes calls, one every gap, through an outage of the given length. It
// returns how long they went on failing after it.
func (r *rig) outage(t *testing.T, send sender, length, gap time.Duration) time.Duration {
	r.down.Store(true)
	back := time.Now().Add(length)
	time.AfterFunc(length, func() { r.down.Store(false) })
	for send(t.Context(), r) != nil && time.Since(back) < 5*time.Minute {
		time.Sleep(gap)
	}
	return time.Since(back)
}

func atMost[T time.Duration | int32](t *testing.T, what string, got, limit T) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: got %v, want at most %v", what, got, limit)
	}
}

func TestServiceReturnsSoonAfterALongOutage(t *testing.T) {
	everyResendable(t, func(t *testing.T, send sender) {
		for _, length := range []time.Duration{4 * time.Minute, 7 * time.Minute, 11 * time.Minute} {
			r := standard(t, serve(t, answers))
			atMost(t, "lag", r.outage(t, send, length, time.Second), 15*time.Second)
		}
	})
}

func TestTheFirstProbeAfterAnOutageFindsAConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const openFor = 10 * time.Minute
		r := newRig(t, setup{policies: []pipeline.Policy{
			breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: openFor}), oneAttempt(),
		}}, answers)
		lag := r.outage(t, unary, openFor-10*time.Second, time.Second)
		atMost(t, "lag", lag, 11*time.Second)
	})
}

func TestRedialsAreQuickAtFirstAndAlwaysBounded(t *testing.T) {
	plain := func() []pipeline.Policy { return []pipeline.Policy{neverOpens(), oneAttempt()} }
	for name, prepare := range map[string]func() setup{
		"a fixed address": func() setup { return setup{policies: plain()} },
		"an IP address":   func() setup { return setup{policies: plain(), target: "127.0.0.1:50051"} },
		"QuickRedial": func() setup {
			return setup{policies: plain(), target: "moving:///", dial: []grpc.DialOption{moving(), seawallgrpc.QuickRedial()}}
		},
	} {
		testkit.Virtually(t, name+"/a restart", func(t *testing.T) {
			r := newRig(t, prepare(), answers)
			atMost(t, "lag", r.outage(t, unary, 1300*time.Millisecond, 10*time.Millisecond), 300*time.Millisecond)
			atMost(t, "dials", r.dials.Load(), 16)
		})
		testkit.Virtually(t, name+"/five minutes", func(t *testing.T) {
			r := newRig(t, prepare(), answers)
			atMost(t, "lag", r.outage(t, unary, 5*time.Minute, 400*time.Millisecond), 7*time.Second)
			atMost(t, "dials", r.dials.Load(), 300)
		})
	}
}

// moving resolves targets by a resolver, which could change their addresses.
func moving() grpc.DialOption {
	addresses := manual.NewBuilderWithScheme("moving")
	addresses.InitialState(resolver.State{Addresses: []resolver.Address{{Addr: "service"}}})
	return grpc.WithResolvers(addresses)
}

// To reset its backoff would race with the resolver, which is fatal.
func TestAChannelWhoseAddressesCanChangeKeepsItsOwnPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{target: "moving:///", dial: []grpc.DialOption{moving()}}, answers)
		r.down.Store(true)
		for range 50 {
			_ = r.call(t.Context())
			time.Sleep(10 * time.Millisecond)
		}
		testkit.Equal(t, "dials", r.dials.Load(), 1)
	})
}

// gRPC resolves a proxy's name. The rig's own dialer keeps the test from using it.
func TestAChannelBehindANamedProxyKeepsItsOwnPace(t *testing.T) {
	const proxy = "http://proxy.invalid:3128"
	if os.Getenv("HTTPS_PROXY") != proxy { // net/http reads it once in a process
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "HTTPS_PROXY="+proxy, "NO_PROXY=", "no_proxy=")
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{target: "passthrough:///service", policies: []pipeline.Policy{neverOpens(), oneAttempt()}}, answers)
		r.down.Store(true)
		for range 50 {
			_ = r.call(t.Context())
			time.Sleep(10 * time.Millisecond)
		}
		testkit.Equal(t, "dials", r.dials.Load(), 1)
	})
}

// A lossyConn drops what is written to it, once it is silent.
type lossyConn struct {
	net.Conn
	silent atomic.Bool
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.silent.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestTheKeepaliveInTheDocs(t *testing.T) {
	pings := grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute, Timeout: 20 * time.Second})
	testkit.Virtually(t, "replaces a silent connection", func(t *testing.T) {
		s := serve(t, answers)
		var latest atomic.Pointer[lossyConn]
		r := setup{dial: []grpc.DialOption{pings, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := s.listener.DialContext(ctx)
			latest.Store(&lossyConn{Conn: conn})
			return latest.Load(), err
		})}}.rig(t, s)
		testkit.Is(t, r.call(t.Context()))
		synctest.Wait()
		latest.Load().silent.Store(true)
		began := time.Now()
		for r.call(t.Context()) != nil && time.Since(began) < time.Hour {
			time.Sleep(time.Second)
		}
		atMost(t, "outage", time.Since(began), 6*time.Minute)
	})
	testkit.Virtually(t, "does not offend a default server", func(t *testing.T) {
		r := newRig(t, setup{dial: []grpc.DialOption{pings}}, sends(1, 3*time.Hour, fails(nil)))
		_, err := r.stream(t.Context(), "server")
		testkit.Is(t, err)
	})
}
