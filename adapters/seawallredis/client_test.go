package seawallredis_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

var clientScenarios = map[string]func(*testing.T, redis.UniversalOptions){
	"a write whose reply is lost runs once":          aWriteWhoseReplyIsLostRunsOnce,
	"a read whose reply is lost is sent again":       aReadWhoseReplyIsLostIsSentAgain,
	"a write that never left is sent again":          aWriteThatNeverLeftIsSentAgain,
	"a write that Redis declined is sent again":      aWriteThatRedisDeclinedIsSentAgain,
	"what may have written is not sent again":        whatMayHaveWrittenIsNotSentAgain,
	"answers come back as they are":                  answersComeBackAsTheyAre,
	"each request is one call, and handshakes none":  eachRequestIsOneCallAndHandshakesNone,
	"an open circuit refuses every kind of request":  anOpenCircuitRefusesEveryKindOfRequest,
	"deadlines are honoured":                         deadlinesAreHonoured,
	"blocking commands and subscriptions are uncut":  blockingCommandsAndSubscriptionsAreNotCut,
	"a transaction never outlives its WATCH":         aTransactionNeverOutlivesItsWatch,
	"a Watch outlasts failed dials":                  aWatchOutlastsFailedDials,
	"an outer pipeline repeats no write":             anOuterPipelineRepeatsNoWrite,
	"the client's own troubles do not count":         theClientsOwnTroublesDoNotCount,
	"the first call after many failed dials is well": theFirstCallAfterManyFailedDialsSucceeds,
}

func TestClient(t *testing.T) {
	t.Parallel()
	var kinds sync.WaitGroup
	defer kinds.Wait()
	for kind, start := range servers {
		kinds.Go(func() {
			t.Run(kind, func(t *testing.T) {
				o := start(t)
				var scenarios sync.WaitGroup
				defer scenarios.Wait()
				for name, scenario := range clientScenarios {
					scenarios.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, o) }) })
				}
			})
		})
	}
}

// A request sends what queue adds, in one of the ways that a client can.
type request func(ctx context.Context, c redis.UniversalClient, key string, queue func(redis.Cmdable) redis.Cmder) (redis.Cmder, error)

func batch(run func(context.Context, func(redis.Pipeliner) error) ([]redis.Cmder, error)) request {
	return func(ctx context.Context, _ redis.UniversalClient, key string, queue func(redis.Cmdable) redis.Cmder) (cmd redis.Cmder, err error) {
		_, err = run(ctx, func(p redis.Pipeliner) error {
			p.Exists(ctx, key)
			cmd = queue(p)
			return nil
		})
		return cmd, err
	}
}

var requests = map[string]request{
	"command": func(_ context.Context, c redis.UniversalClient, _ string, queue func(redis.Cmdable) redis.Cmder) (redis.Cmder, error) {
		cmd := queue(c)
		return cmd, cmd.Err()
	},
	"pipeline": func(ctx context.Context, c redis.UniversalClient, key string, queue func(redis.Cmdable) redis.Cmder) (redis.Cmder, error) {
		return batch(c.Pipelined)(ctx, c, key, queue)
	},
	"transaction": func(ctx context.Context, c redis.UniversalClient, key string, queue func(redis.Cmdable) redis.Cmder) (redis.Cmder, error) {
		return batch(c.TxPipelined)(ctx, c, key, queue)
	},
}

// eachRequest runs test with a new rig for each way of sending INCR and GET.
func eachRequest(t *testing.T, o redis.UniversalOptions, test func(t *testing.T, r *rig, incr, get func() (redis.Cmder, error))) {
	for name, send := range requests {
		t.Run(name, func(t *testing.T) {
			r, ctx := newRig(t, o, patient), t.Context()
			test(t, r, func() (redis.Cmder, error) {
				return send(ctx, r, r.key, func(c redis.Cmdable) redis.Cmder { return c.Incr(ctx, r.key) })
			}, func() (redis.Cmder, error) {
				return send(ctx, r, r.key, func(c redis.Cmdable) redis.Cmder { return c.Get(ctx, r.key) })
			})
		})
	}
}

func aWriteWhoseReplyIsLostRunsOnce(t *testing.T, o redis.UniversalOptions) {
	eachRequest(t, o, func(t *testing.T, r *rig, incr, _ func() (redis.Cmder, error)) {
		r.network.on("incr", loseReply(io.EOF))
		cmd, err := incr()
		testkit.Is(t, err, io.EOF)
		testkit.Is(t, cmd.Err(), io.EOF)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Equal(t, "sent", r.network.sent.Load(), 1)
		testkit.Equal(t, "the count", r.count(t), 1)
		testkit.Equal(t, "failures", r.pipeline.Count(pipeline.Failure), 1)
	})
}

func aReadWhoseReplyIsLostIsSentAgain(t *testing.T, o redis.UniversalOptions) {
	eachRequest(t, o, func(t *testing.T, r *rig, _, get func() (redis.Cmder, error)) {
		testkit.Is(t, r.plain.Set(t.Context(), r.key, "value", 0).Err())
		lost := loseReply(io.EOF)
		r.network.on("get", lost, lost)
		cmd, err := get()
		testkit.Is(t, err)
		testkit.Equal(t, "the command", cmd.String(), "get "+r.key+": value")

		r.network.on("get", lost, lost, lost, lost)
		cmd, err = get()
		testkit.Is(t, err, io.EOF)
		testkit.Is(t, cmd.Err(), io.EOF)
		testkit.Equal(t, "sent, with one layer of retries", r.network.sent.Load(), 3)
	})
}

func aWatchOutlastsFailedDials(t *testing.T, o redis.UniversalOptions) {
	r, ctx := newRig(t, o, patient), t.Context()
	if cluster, ok := r.UniversalClient.(*redis.ClusterClient); ok {
		_, err := cluster.MasterForKey(ctx, r.key) // Watch looks for its node before any call
		testkit.Is(t, err)
	}
	r.network.refuse.Store(2)
	testkit.Is(t, r.Watch(ctx, func(tx *redis.Tx) error {
		_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, r.key).Err() })
		return err
	}, r.key))
	testkit.Equal(t, "the count", r.count(t), 1)
}

func aWriteThatNeverLeftIsSentAgain(t *testing.T, o redis.UniversalOptions) {
	for name, spoil := range map[string]func(*network){
		"a failed dial":      func(n *network) { n.refuse.Store(1) },
		"a failed handshake": func(n *network) { n.on("hello", loseReply(io.EOF)) },
	} {
		t.Run(name, func(t *testing.T) {
			eachRequest(t, o, func(t *testing.T, r *rig, incr, _ func() (redis.Cmder, error)) {
				spoil(&r.network)
				cmd, err := incr()
				testkit.Is(t, errors.Join(err, cmd.Err()))
				testkit.Equal(t, "the count", r.count(t), 1)
			})
		})
	}
}

const loading = "-LOADING Redis is loading the dataset in memory\r\n"

func aWriteThatRedisDeclinedIsSentAgain(t *testing.T, o redis.UniversalOptions) {
	r, ctx := newRig(t, o, patient), t.Context()
	r.network.on("incr", answer(loading), answer("-READONLY You can't write against a read only replica.\r\n"))
	testkit.Is(t, r.Incr(ctx, r.key).Err())
	r.network.on("incr", answer(loading+loading))
	_, err := r.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Incr(ctx, r.key)
		p.Incr(ctx, r.key)
		return nil
	})
	testkit.Is(t, err)
	testkit.Equal(t, "the count", r.count(t), 3)

	r.network.on("incr", answer(loading), answer(loading), answer(loading))
	err = r.Incr(ctx, r.key).Err()
	testkit.Equal(t, "the reply is found in the error", redis.HasErrorPrefix(err, "LOADING"), true)
	testkit.Equal(t, "sent", r.network.sent.Load(), 3)
	testkit.Equal(t, "failures", r.pipeline.Count(pipeline.Failure), 1)
}

func whatMayHaveWrittenIsNotSentAgain(t *testing.T, o redis.UniversalOptions) {
	r, ctx := newRig(t, o, patient), t.Context()
	r.network.on("incr", answer(loading+":1\r\n"))
	cmds, err := r.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Incr(ctx, r.key)
		p.Incr(ctx, r.key)
		return nil
	})
	testkit.Equal(t, "the pipeline's error is the reply", redis.HasErrorPrefix(err, "LOADING"), true)
	testkit.Is(t, cmds[1].Err())
	testkit.Equal(t, "sends of a pipeline that half ran", r.network.sent.Load(), 1)

	err = r.Eval(ctx, `redis.call('INCR', KEYS[1]) return redis.error_reply('TRYAGAIN later')`, []string{r.key}).Err()
	testkit.Equal(t, "the script's error is its own", redis.HasErrorPrefix(err, "TRYAGAIN"), true)
	testkit.Equal(t, "runs of the script", r.count(t), 1)
}

//nolint:errorlint // callers compare these with ==, and assert their type
func answersComeBackAsTheyAre(t *testing.T, o redis.UniversalOptions) {
	eachRequest(t, o, func(t *testing.T, r *rig, incr, get func() (redis.Cmder, error)) {
		r.network.on("get")
		for range 10 {
			if cmd, err := get(); err != redis.Nil || cmd.Err() != redis.Nil {
				t.Fatalf("a miss gave %#v and %#v", err, cmd.Err())
			}
		}
		testkit.Equal(t, "sent", r.network.sent.Load(), 10)
		testkit.Is(t, r.plain.LPush(t.Context(), r.key, "a list").Err())
		for range 10 {
			_, err := incr()
			if reply, ok := err.(redis.Error); !ok || !strings.HasPrefix(reply.Error(), "WRONGTYPE") {
				t.Fatalf("got %#v", err)
			}
		}
		testkit.Equal(t, "successes", r.pipeline.Count(pipeline.Success), 20)
	})
}

func eachRequestIsOneCallAndHandshakesNone(t *testing.T, o redis.UniversalOptions) {
	o.ClientName = "checkout"
	o.OnConnect = func(ctx context.Context, conn *redis.Conn) error { return conn.Ping(ctx).Err() }
	eachRequest(t, o, func(t *testing.T, r *rig, incr, _ func() (redis.Cmder, error)) {
		_, err := incr()
		testkit.Is(t, err)
		sub := r.Subscribe(t.Context(), r.key)
		defer sub.Close()
		_, err = sub.Receive(t.Context())
		testkit.Is(t, err)
		testkit.Equal(t, "calls", r.calls(), 1)
	})
}

func anOpenCircuitRefusesEveryKindOfRequest(t *testing.T, o redis.UniversalOptions) {
	eachRequest(t, o, func(t *testing.T, r *rig, incr, _ func() (redis.Cmder, error)) {
		r.breaker.ForceOpen()
		cmd, err := incr()
		testkit.Is(t, err, breaker.ErrOpen, pipeline.ErrRejected)
		testkit.Is(t, cmd.Err(), breaker.ErrOpen)
		testkit.Is(t, r.Watch(t.Context(), func(*redis.Tx) error { return nil }, r.key), breaker.ErrOpen)
		testkit.Equal(t, "the count", r.count(t), 0)
	})
}

const brief = 300 * time.Millisecond

func deadlinesAreHonoured(t *testing.T, o redis.UniversalOptions) {
	o.ReadTimeout = time.Hour
	r, ctx := newRig(t, o, brief), t.Context()
	r.network.on("incr", silence, silence)
	// On a busy machine the attempts may all time out before the command is sent.
	fleettest.Eventually(t, "the write is sent", func() bool {
		r.breaker.Reset()
		testkit.Is(t, r.Incr(ctx, r.key).Err(), timeout.ErrExceeded)
		return r.network.sent.Load() > 0
	})
	testkit.Equal(t, "sends of a write that timed out", r.network.sent.Load(), 1)

	r = newRig(t, o, time.Hour)
	r.network.on("get", silence)
	hasty, cancel := context.WithTimeout(ctx, brief)
	defer cancel()
	testkit.Is(t, r.Get(hasty, r.key).Err(), context.DeadlineExceeded)
}

func blockingCommandsAndSubscriptionsAreNotCut(t *testing.T, o redis.UniversalOptions) {
	r, ctx := newRig(t, o, time.Millisecond), t.Context()
	sub := r.Subscribe(ctx, r.key)
	defer sub.Close()
	_, err := sub.Receive(ctx)
	testkit.Is(t, err)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	waiting.Go(func() { testkit.Is(t, r.BLPop(ctx, patient, r.key).Err()) })
	waiting.Go(func() {
		testkit.Is(t, r.XRead(ctx, &redis.XReadArgs{Streams: []string{r.key + "stream", "0"}, Block: patient}).Err())
	})
	time.Sleep(brief)

	testkit.Is(t, r.plain.LPush(ctx, r.key, "job").Err())
	testkit.Is(t, r.plain.XAdd(ctx, &redis.XAddArgs{Stream: r.key + "stream", Values: []string{"a", "b"}}).Err())
	testkit.Is(t, r.plain.Publish(ctx, r.key, "news").Err())
	_, err = sub.ReceiveMessage(ctx)
	testkit.Is(t, err)
}

func aTransactionNeverOutlivesItsWatch(t *testing.T, o redis.UniversalOptions) {
	r, ctx := newRig(t, o, patient), t.Context()
	watch := func(meanwhile func(*redis.Tx)) error {
		return r.Watch(ctx, func(tx *redis.Tx) error {
			meanwhile(tx)
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.IncrBy(ctx, r.key, 100).Err() })
			return err
		}, r.key)
	}
	if err := watch(func(*redis.Tx) { r.plain.Incr(ctx, r.key) }); err != redis.TxFailedErr { //nolint:errorlint // as callers compare it
		t.Errorf("a conflict gave %#v", err)
	}
	r.network.on("get", loseReply(io.EOF))
	testkit.Is(t, watch(func(tx *redis.Tx) { tx.Get(ctx, r.key) }), io.EOF)
	r.network.on("incrby", answer("+OK\r\n"+loading+"-EXECABORT Transaction discarded because of previous errors.\r\n"))
	testkit.Equal(t, "an abort is returned", redis.HasErrorPrefix(watch(func(*redis.Tx) {}), "EXECABORT"), true)
	testkit.Equal(t, "the count", r.count(t), 1)

	testkit.Is(t, watch(func(*redis.Tx) {}))
	testkit.Equal(t, "the count", r.count(t), 101)
}

func anOuterPipelineRepeatsNoWrite(t *testing.T, o redis.UniversalOptions) {
	r := newRig(t, o, patient)
	outer := testkit.Build(t, pipeline.New("outer").Use(retry.New(retry.Config{Delay: time.Millisecond})))
	r.network.on("get", answer(loading), answer(loading), answer(loading))
	err := outer.Do(t.Context(), func(ctx context.Context) error {
		testkit.Is(t, r.Incr(ctx, r.key).Err())
		return r.Get(ctx, r.key).Err()
	})
	testkit.Equal(t, "the read's error", redis.HasErrorPrefix(err, "LOADING"), true)
	testkit.Equal(t, "the count", r.count(t), 1)
}

func theClientsOwnTroublesDoNotCount(t *testing.T, o redis.UniversalOptions) {
	o.PoolSize, o.PoolTimeout = 1, time.Millisecond
	r, ctx := newRig(t, o, patient), t.Context()
	for range 10 {
		testkit.Equal(t, "a value that cannot be sent fails", r.Set(ctx, r.key, struct{}{}, 0).Err() != nil, true)
		testkit.Equal(t, "the circuit", r.breaker.State(), breaker.Closed)
	}
	fleettest.Eventually(t, "the pool has its connection", func() bool {
		return r.Watch(ctx, func(*redis.Tx) error {
			for range 6 {
				testkit.Is(t, r.Incr(ctx, r.key).Err(), redis.ErrPoolTimeout)
			}
			return nil
		}, r.key) == nil
	})
	testkit.Equal(t, "the circuit", r.breaker.State(), breaker.Closed)
}

func theFirstCallAfterManyFailedDialsSucceeds(t *testing.T, o redis.UniversalOptions) {
	o.PoolSize = 2
	r, ctx := newRig(t, o, patient), t.Context()
	r.network.refuse.Store(1 << 30)
	for range 3 {
		testkit.Equal(t, "a call fails", r.Incr(ctx, r.key).Err() != nil, true)
	}
	r.network.refuse.Store(0)
	testkit.Is(t, r.Incr(ctx, r.key).Err())
	testkit.Equal(t, "the count", r.count(t), 1)
}
