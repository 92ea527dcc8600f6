package keyed_test

import (
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// pooled is a recipe with so many bulkheads, which numbered keys take in turn.
func pooled(pools, slots int) keyed.Recipe {
	all := make([]*bulkhead.Bulkhead, pools)
	for i := range all {
		all[i] = bulkhead.New(bulkhead.Config{MaxConcurrent: slots})
	}
	return func(key string) *pipeline.Builder {
		n, _ := strconv.Atoi(key)
		return pipeline.New("hosts").Use(all[n%pools])
	}
}

// admits starts ten calls for each of six keys, and counts those that run.
func (g group) admits() int {
	running := 0
	for i := range 60 {
		if testkit.Start(g.t.Context(), g.of(strconv.Itoa(i%6))).Ran() {
			running++
		}
	}
	return running
}

func TestAfterAnUpdateKeysShareWhatTheNewRecipeShares(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func() keyed.Recipe
		want          int
	}{
		"one for all, still":    {func() keyed.Recipe { return pooled(1, 9) }, func() keyed.Recipe { return pooled(1, 4) }, 4},
		"one for each half":     {func() keyed.Recipe { return pooled(2, 9) }, func() keyed.Recipe { return pooled(2, 4) }, 8},
		"split":                 {func() keyed.Recipe { return pooled(1, 9) }, func() keyed.Recipe { return pooled(3, 4) }, 12},
		"joined":                {func() keyed.Recipe { return pooled(3, 9) }, func() keyed.Recipe { return pooled(1, 4) }, 4},
		"starting to be shared": {func() keyed.Recipe { return withSlots(9) }, func() keyed.Recipe { return pooled(1, 4) }, 4},
		"no longer shared":      {func() keyed.Recipe { return pooled(1, 9) }, func() keyed.Recipe { return withSlots(4) }, 24},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			hosts, err := keyed.New(c.before(), keyed.Config{})
			testkit.Is(t, err)
			g := group{hosts, t}
			for keys := 3; keys < 6; keys++ { // a new key comes after each update
				g.churn(keys)
				testkit.Is(t, g.Update(c.after()))
			}
			testkit.Equal(t, "calls in flight", g.admits(), c.want)
		})
	}
}

func TestCallsInFlightCountAgainstASharedBulkheadThatIsUpdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts, err := keyed.New(pooled(1, 9), keyed.Config{})
		testkit.Is(t, err)
		g, smaller := group{hosts, t}, pooled(1, 4)
		testkit.Start(t.Context(), g.of("0"))
		testkit.Is(t, g.Update(smaller))
		testkit.Is(t, g.Update(smaller))
		testkit.Equal(t, "further calls", g.admits(), 3)
	})
}

func TestOldAndNewKeysAgreeOnIdempotenceAfterAnUpdate(t *testing.T) {
	stating := func(safe bool) keyed.Recipe {
		return func(string) *pipeline.Builder { return pipeline.New("hosts").Idempotent(safe) }
	}
	hosts, err := keyed.New(stating(false), keyed.Config{})
	testkit.Is(t, err)
	g := group{hosts, t}
	g.of("old")
	for i, step := range []struct {
		recipe keyed.Recipe
		want   bool
	}{{withSlots(1), false}, {withSlots(2), false}, {stating(true), true}, {withSlots(1), true}, {stating(false), false}} {
		testkit.Is(t, g.Update(step.recipe))
		testkit.Equal(t, "old key", g.of("old").Idempotent(), step.want)
		testkit.Equal(t, "new key", g.of(strconv.Itoa(i)).Idempotent(), step.want)
	}
}
