package seawallredis_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/logging"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
)

// The fault that NewClient is for.
func TestAPlainClientRunsAWriteTwiceWhenItsReplyIsLost(t *testing.T) {
	r := newRig(t, miniredisOptions(t), patient)
	plain := redis.NewUniversalClient(&r.options)
	defer plain.Close()
	r.network.on("incr", loseReply(io.EOF))
	testkit.Is(t, plain.Incr(t.Context(), r.key).Err())
	testkit.Equal(t, "the count", r.count(t), 2)
}

func TestAClusterClientFollowsRedirectsInOneAttempt(t *testing.T) {
	t.Parallel()
	nodes := fleettest.StartCluster(t, 2, "")
	o := redis.UniversalOptions{Addrs: []string{nodes[0].Addr(), nodes[1].Addr()}}
	eachRequest(t, o, func(t *testing.T, r *rig, incr, _ func() (redis.Cmder, error)) {
		ctx, from, to := t.Context(), nodes[0].Admin, nodes[1].Admin
		if from.Exists(ctx, r.key).Err() != nil {
			from, to = to, from
		}
		slot := from.ClusterKeySlot(ctx, r.key).Val()
		setSlot := func(on *redis.Client, state string, node *redis.Client) {
			testkit.Is(t, on.Do(ctx, "cluster", "setslot", slot, state, node.Do(ctx, "cluster", "myid").Val()).Err())
		}
		testkit.Is(t, r.Exists(ctx, r.key).Err()) // the client learns who has the slot
		setSlot(to, "importing", from)
		setSlot(from, "migrating", to)
		testkit.Is(t, r.Incr(ctx, r.key).Err()) // ASK

		setSlot(to, "node", to)
		setSlot(from, "node", to)
		_, err := incr() // MOVED
		testkit.Is(t, err)
		testkit.Equal(t, "the count", r.count(t), 2)
		testkit.Equal(t, "decisions, which retries would add to", len(r.events.Decisions()), int(r.calls()))
	})
}

func TestAClusterPipelineRepeatsNoWriteWhenOneNodeLosesItsReplies(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, fleettest.Cluster(t).Options, patient), t.Context()
	const keys = 30
	r.network.on("incr", loseReply(io.EOF))
	_, err := r.Pipelined(ctx, func(p redis.Pipeliner) error {
		for i := range keys {
			p.Incr(ctx, fmt.Sprint(i))
		}
		return nil
	})
	testkit.Is(t, err, io.EOF)
	for i := range keys {
		testkit.Equal(t, "a count", r.plain.Get(ctx, fmt.Sprint(i)).Val(), "1")
	}
}

func TestAClusterClientFindsTheNodeThatTookOverFromADeadOne(t *testing.T) {
	t.Parallel()
	nodes := fleettest.StartCluster(t, 2, "cluster-node-timeout 60000")
	r, ctx := newRig(t, redis.UniversalOptions{Addrs: []string{nodes[0].Addr(), nodes[1].Addr()}}, patient), t.Context()
	dead, heir := nodes[0], nodes[1].Admin
	if dead.Admin.Exists(ctx, r.key).Err() != nil {
		dead, heir = nodes[1], nodes[0].Admin
	}
	testkit.Is(t, r.Incr(ctx, r.key).Err())
	dead.Stop()
	testkit.Is(t, heir.Do(ctx, "cluster", "setslot", heir.ClusterKeySlot(ctx, r.key).Val(), "node", heir.Do(ctx, "cluster", "myid").Val()).Err())
	fleettest.Eventually(t, "the heir takes a write", func() bool {
		r.breaker.Reset()
		return r.Incr(ctx, r.key).Err() == nil
	})
	testkit.Equal(t, "its count", heir.Get(ctx, r.key).Val(), "1")
}

func TestAClientFollowsASentinelFailover(t *testing.T) {
	t.Parallel()
	master, store := watchedWithStandby(t)
	r := newRig(t, store.Options, patient)
	testkit.Is(t, r.Set(t.Context(), "before", 1, 0).Err())
	master.Stop()
	fleettest.Eventually(t, "the standby takes a write", func() bool {
		r.breaker.Reset()
		return r.Set(t.Context(), r.key, 7, 0).Err() == nil
	})
}

func TestAWriteIsNotLostToATLSConnectionThatWasClosedWhileIdle(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells that a peer has closed")
	}
	certified := httptest.NewTLSServer(nil) // for its certificate
	defer certified.Close()
	server, err := miniredis.RunTLS(&tls.Config{Certificates: certified.TLS.Certificates})
	testkit.Is(t, err)
	defer server.Close()
	r := newRig(t, miniredisOptions(t), patient)
	client := seawallredis.NewClient(r.pipeline, &redis.UniversalOptions{
		Addrs: []string{server.Addr()}, TLSConfig: certified.Client().Transport.(*http.Transport).TLSClientConfig,
	})
	defer client.Close()
	testkit.Is(t, client.Incr(t.Context(), "n").Err())

	server.Server().Close() // and with it every connection
	server.Close()
	testkit.Is(t, server.StartAddrTLS(client.(*redis.Client).Options().Addr, &tls.Config{Certificates: certified.TLS.Certificates}))
	testkit.Equal(t, "the count", client.Incr(t.Context(), "n").Val(), 2)
}

func TestAFailedDialKeepsItsErrorAndItsAddress(t *testing.T) {
	server := miniredis.RunT(t)
	addr := server.Addr()
	server.Close()
	r := newRig(t, redis.UniversalOptions{Addrs: []string{addr}, MinIdleConns: 2}, patient)
	err := r.Incr(t.Context(), r.key).Err()
	testkit.Equal(t, "its type", pipeline.ErrorType(err), "connection_refused")
	testkit.Equal(t, "it names the address", strings.Contains(err.Error(), addr), true)
}

func TestNoKeyOrArgumentReachesTelemetry(t *testing.T) {
	r, ctx := newRig(t, miniredisOptions(t), patient), t.Context()
	var log testkit.Journal
	spans := tracetest.NewSpanRecorder()
	r.pipeline.Attach(logging.New(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	r.pipeline.Attach(otel.New(otel.WithTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans)))))

	const secret = "hunter2"
	r.Do(ctx, "nonsense", secret) // Redis quotes the arguments
	busy := answer("-BUSY with " + secret + "\r\n")
	for r.breaker.State() == breaker.Closed {
		r.network.on("set", busy, busy, loseReply(errors.New(secret)))
		r.Set(ctx, secret, secret, 0)
	}
	told := log.String() + fmt.Sprintf("%+v", tracetest.SpanStubsFromReadOnlySpans(spans.Ended()))
	testkit.Equal(t, "the log and the spans have the failures", strings.Contains(log.String(), "opened") && len(spans.Ended()) > 5, true)
	if strings.Contains(told, secret) {
		t.Errorf("telemetry has the secret: %s", told)
	}
}

func TestAFleetCanResetTheCircuitOfTheClientThatItUses(t *testing.T) {
	r := newRig(t, miniredisOptions(t), patient)
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan error)
	go func() {
		left <- seawallredis.Join(ctx, r.UniversalClient, registryOf(t, r.pipeline), seawallredis.Config{Namespace: "n"})
	}()
	for _, o := range []breaker.Order{breaker.OrderForceOpen, breaker.OrderReset} {
		fleettest.Eventually(t, "the order is out", func() bool { return r.breaker.OrderPeers(ctx, o) == nil })
	}
	leave()
	testkit.Is(t, <-left)
	testkit.Equal(t, "the circuit", r.breaker.State(), breaker.Closed)
	testkit.Equal(t, "calls", r.calls(), 0)
}

func TestEveryCommandThatIsSentAgainIsOneThatRedisSaysDoesNotWrite(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, fleettest.Redis(t).Options, patient), t.Context()
	known, err := r.plain.Command(ctx).Result()
	testkit.Is(t, err)
	testkit.Is(t, r.Ping(ctx).Err())
	for name, info := range known {
		writes := strings.Contains(strings.Join(info.Flags, " "), "write") || strings.HasSuffix(name, "publish")
		if !writes && !info.ReadOnly || name == "lolwut" || strings.Contains(name, "|") {
			continue
		}
		r.breaker.Reset()
		r.network.on(name, func(net.Conn, []byte) (string, error) { return "", io.EOF }, answer("+OK\r\n"))
		r.Do(ctx, name)
		testkit.Equal(t, name+" is sent again", r.network.sent.Load() == 2, !writes)
	}
}

func TestNewClientChangesNoOptions(t *testing.T) {
	o := miniredisOptions(t)
	before := fmt.Sprintf("%+v", o)
	client := seawallredis.NewClient(testkit.Build(t, pipeline.New("cache")), &o)
	defer client.Close()
	testkit.Equal(t, "the options", fmt.Sprintf("%+v", o), before)
	testkit.Equal(t, "a nil pipeline panics", testkit.Panics(func() { seawallredis.NewClient(nil, &o) }) != nil, true)
}

// watchedWithStandby returns a master that has a standby, and a Sentinel for both.
func watchedWithStandby(t *testing.T) (*fleettest.Server, fleettest.Store) {
	fleettest.NeedRedis(t)
	master := fleettest.StartServer(t, "redis-server", "repl-diskless-sync-delay 0")
	standby := fleettest.StartServer(t, "redis-server", "replicaof "+strings.Replace(master.Addr(), ":", " ", 1))
	fleettest.Eventually(t, "the standby is in step", func() bool {
		return strings.Contains(standby.Admin.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	store := fleettest.Watched(t, master)
	time.Sleep(time.Second) // for the Sentinel to meet the standby
	return master, store
}
