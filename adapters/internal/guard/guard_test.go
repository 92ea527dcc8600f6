package guard_test

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/internal/guard"
	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func oneSlot(string) *pipeline.Builder {
	return pipeline.New("api").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))
}

func byKey(t *testing.T, recipe keyed.Recipe) (*guard.Guard[string], *keyed.Group) {
	group, err := keyed.New(recipe, keyed.Config{MaxKeys: 10})
	testkit.Is(t, err)
	return guard.New(source.Keyed(group, func(key string) string { return key })), group
}

func TestARefusalInsideAHandlerIsNotTheGuards(t *testing.T) {
	g := guard.New(source.Fixed[string](testkit.Build(t, oneSlot(""))))
	var inner guard.Result
	outer := g.Serve(t.Context(), "", func(ctx context.Context) error {
		inner = g.Serve(ctx, "", testkit.Succeed)
		return inner.Err
	})
	testkit.Equal(t, "inner", inner, guard.Result{Verdict: guard.Overloaded, Err: inner.Err, RetryAfter: guard.DefaultRetryAfter})
	testkit.Equal(t, "outer", outer.Verdict, guard.Served)
	testkit.Is(t, outer.Err, bulkhead.ErrFull)
}

func TestAGuardFollowsItsGroupsUpdates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, group := byKey(t, oneSlot)
		g.Serve(t.Context(), "a", testkit.Succeed)
		testkit.Is(t, group.Update(func(key string) *pipeline.Builder {
			return oneSlot(key).Use(ratelimit.New(ratelimit.Config{PerSecond: 0.5}))
		}))
		g.Serve(t.Context(), "a", testkit.Succeed)
		runtime.GC()
		got := g.Serve(t.Context(), "a", testkit.Succeed)
		testkit.Equal(t, "result", got, guard.Result{Verdict: guard.Limited, Err: got.Err, RetryAfter: 2 * time.Second})
	})
}

func TestAKnownKeyCostsNoAllocation(t *testing.T) {
	g, _ := byKey(t, oneSlot)
	testkit.Equal(t, "allocations", testkit.Allocs(func() { g.Serve(t.Context(), "a", testkit.Succeed) }), 0)
}

func TestManyKeysKeepMemoryFlat(t *testing.T) {
	g, _ := byKey(t, oneSlot)
	before := testkit.Heap()
	for i := range 30_000 {
		g.Serve(t.Context(), strconv.Itoa(i), testkit.Succeed)
	}
	for deadline := time.Now().Add(time.Minute); testkit.Heap()-before > 2<<20; { // clean-ups run in their own time
		if time.Now().After(deadline) {
			t.Fatalf("the heap grew by %d bytes", testkit.Heap()-before)
		}
	}
	runtime.KeepAlive(g)
}

func TestAMissingPipelineIsFoundAtStartUp(t *testing.T) {
	for _, f := range []func(){func() { source.Fixed[string](nil) }, func() { source.Keyed[string](nil, nil) }} {
		if testkit.Panics(f) == nil {
			t.Error("no panic")
		}
	}
}
