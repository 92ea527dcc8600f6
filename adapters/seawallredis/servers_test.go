package seawallredis_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func opensAndRecovers(f *fleettest.Fleet, all []*fleettest.Replica) {
	fleettest.Trip(all[:2]...)
	f.Await("all open", all, fleettest.InOutage)
	defer all[2].Call(testkit.Succeed)()
	f.Await("all close", all, fleettest.IsClosed)
}

func TestRedisClockMayBeFarOffAndMayStep(t *testing.T) {
	fleettest.Virtually(t, func(_ *testing.T, f *fleettest.Fleet) {
		m := f.Mini
		f.Breaker.OpenFor = 100 * time.Millisecond
		const year = 365 * 24 * time.Hour
		m.SetTime(time.Now().Add(10 * year))
		all := f.AddCallers(3)
		opensAndRecovers(f, all)

		fleettest.Trip(all[:2]...)
		f.Await("all open", all, fleettest.InOutage)
		m.SetTime(time.Now().Add(-10 * year))
		time.Sleep(2 * time.Second)
		f.Await("the outage is on record again", all, fleettest.InOutage)
		all[2].Call(testkit.Succeed)
		f.Await("all close", all, fleettest.IsClosed)
	})
}

func TestKeysExpireWhenEveryReplicaHasCrashed(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		m := f.Mini
		all := f.AddCallers(2)
		fleettest.Trip(all...)
		f.Await("the fleet is open", all, fleettest.InOutage)
		all[0].Crash()
		all[1].Crash()
		m.FastForward(30 * time.Second)
		testkit.Equal(t, "keys", strings.Join(m.Keys(), " "), "")
	})
}

func TestAClientThatCannotBeCopiedIsUsedAsItIs(t *testing.T) {
	fleettest.Virtually(t, func(_ *testing.T, f *fleettest.Fleet) {
		type wrapped struct{ redis.UniversalClient }
		plain := f.Store.Client
		f.Store.Client = func(d fleettest.Dialer) redis.UniversalClient { return wrapped{plain(d)} }
		f.Breaker.OpenFor = 100 * time.Millisecond
		opensAndRecovers(f, f.AddCallers(3))
	})
}

// A tollHook counts commands, and fails them while it is shut.
type tollHook struct {
	commands atomic.Int64
	shut     atomic.Bool
}

func (*tollHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*tollHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *tollHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if h.commands.Add(1); h.shut.Load() {
			return testkit.ErrDown
		}
		return next(ctx, cmd)
	}
}

func TestTheClientsHooksSeeTheScriptsAndTheClientOutlivesJoin(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		var hook tollHook
		client := f.Store.Client(f.Store.Dial)
		defer client.Close()
		client.AddHook(&hook)
		f.Store.Client = func(fleettest.Dialer) redis.UniversalClient { return unclosable{client.(*redis.Client)} }
		all := f.Add(1)
		testkit.Equal(t, "the hook saw commands", hook.commands.Load() > 0, true)

		hook.shut.Store(true)
		f.Await("the hook's error breaks the link", all, fleettest.IsAlone)
		hook.shut.Store(false)
		f.Await("it is back", all, fleettest.IsLinked)
		all[0].Leave()
		testkit.Is(t, client.Ping(t.Context()).Err())
	})
}

type unclosable struct{ *redis.Client }

func (unclosable) Close() error { return nil }

func TestTheFleetFollowsASentinelFailover(t *testing.T) {
	t.Parallel()
	master, store := watchedWithStandby(t)
	f := fleettest.New(t, store)
	all := f.AddCallers(3)

	master.Stop()
	fleettest.Trip(all[:2]...)
	f.Await("all open, through the new master", all, fleettest.InOutage)
}
