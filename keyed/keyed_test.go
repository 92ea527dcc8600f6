package keyed_test

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// withSlots is a recipe whose circuits open at the first failure.
func withSlots(slots int) keyed.Recipe {
	return func(string) *pipeline.Builder {
		return pipeline.New("hosts").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: slots}), breaker.New(breaker.Config{ConsecutiveFailures: 1}))
	}
}

type group struct {
	*keyed.Group
	t *testing.T
}

func newGroup(t *testing.T, maxKeys int) group {
	g, err := keyed.New(withSlots(1), keyed.Config{MaxKeys: maxKeys})
	testkit.Is(t, err)
	return group{g, t}
}

func (g group) of(key string) *pipeline.Pipeline {
	p, err := g.Pipeline(key)
	if err != nil {
		g.t.Error(err)
	}
	return p
}

func (g group) do(key string, fn func(context.Context) error) error {
	return g.of(key).Do(g.t.Context(), fn)
}

func (g group) churn(keys int) {
	for i := range keys {
		testkit.Is(g.t, g.do(strconv.Itoa(i), testkit.Succeed))
	}
}

func (g group) keys() string {
	var keys []string
	for _, p := range g.Pipelines() {
		keys = append(keys, p.Key())
	}
	return strings.Join(keys, " ")
}

func TestOneKeysTroubleLeavesTheOthersAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(t, 0)
		_ = g.do("a\n", testkit.Fail)
		testkit.Equal(t, "refusal", g.do("a\n", testkit.Succeed).Error(), `hosts["a\n"]: circuit is open; next probe in 5s`)
		testkit.Is(t, g.do("b", testkit.Succeed))
		testkit.Equal(t, "the same pipeline", g.of("b"), g.of("b"))
		testkit.Equal(t, "name", g.of("b").Name(), g.Name())
	})
}

func TestMakingRoomKeepsOpenCircuitsAndBusySlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(t, 3)
		_ = g.do("down", testkit.Fail)
		testkit.Start(t.Context(), g.of("busy"))
		g.churn(100)
		runtime.GC()
		testkit.Equal(t, "keys", g.keys(), "99 busy down")
		testkit.Is(t, g.do("down", testkit.Succeed), breaker.ErrOpen)
		testkit.Is(t, g.do("busy", testkit.Succeed), bulkhead.ErrFull)
	})
}

func TestMakingRoomSparesKeysInUse(t *testing.T) {
	g := newGroup(t, 4)
	for i := range 100 {
		g.of("popular")
		g.of("popular")
		g.of(strconv.Itoa(i))
		if !strings.Contains(g.keys(), "popular") {
			t.Fatalf("after %d others the keys are %s", i, g.keys())
		}
	}
}

func TestWithNoRoomNewKeysShareOnePipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(t, 2)
		_, _ = g.do("a", testkit.Fail), g.do("b", testkit.Fail)
		g.churn(10)
		testkit.Equal(t, "keys", g.keys(), keyed.OverflowKey+" a b")
		testkit.Equal(t, "calls that overflowed", g.of("c").Count(pipeline.Success), 10)

		time.Sleep(5*time.Second + 10*time.Minute) // nobody has wanted a or b since
		testkit.Equal(t, "key", g.of("c").Key(), "c")
	})
}

func TestAKeyNeverHasTwoPipelines(t *testing.T) {
	g := newGroup(t, 2)
	held := g.of("held")
	g.churn(5000)
	testkit.Is(t, g.Update(withSlots(7)))
	testkit.Equal(t, "the same pipeline", g.of("held"), held)
	testkit.Equal(t, "updated while dropped", strings.Contains(held.String(), "max_concurrent=7"), true)

	g = newGroup(t, 3)
	var inFlight [8]atomic.Int64
	var wg sync.WaitGroup
	for worker := range 6 {
		wg.Go(func() {
			for i := range 3000 {
				key := (i + worker) % len(inFlight)
				if p := g.of(strconv.Itoa(key)); p.Key() != keyed.OverflowKey {
					_ = p.Do(t.Context(), func(context.Context) error {
						defer inFlight[key].Add(-1)
						if inFlight[key].Add(1) > 1 {
							t.Error("two calls hold a key's one slot")
						}
						runtime.Gosched()
						return nil
					})
				}
			}
		})
	}
	wg.Wait()
}

func TestAMillionKeysKeepMemoryFlat(t *testing.T) {
	g, err := keyed.New(func(string) *pipeline.Builder { return pipeline.New("hosts") }, keyed.Config{})
	testkit.Is(t, err)
	before := testkit.Heap()
	group{g, t}.churn(1_000_000)
	if grown := testkit.Heap() - before; grown > 16<<20 {
		t.Errorf("the heap grew by %d MB", grown>>20)
	}
	testkit.Equal(t, "pipelines", len(g.Pipelines()), 1000)
}

func TestFindingAKeyAllocatesNothing(t *testing.T) {
	g, key := newGroup(t, 0), strconv.Itoa(123456)
	testkit.Equal(t, "allocations", testkit.Allocs(func() { g.of(key) }), 0)
}

func TestUpdateIsAllOrNothingAndKeepsState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(t, 0)
		_, _ = g.do("a", testkit.Fail), g.do("b", testkit.Succeed)
		err := g.Update(func(key string) *pipeline.Builder { return withSlots(map[string]int{"a": 5, "b": -1}[key])(key) })
		testkit.Equal(t, "failed", err != nil, true)
		slots := func(key string) int {
			b, _ := pipeline.Find[*bulkhead.Bulkhead](g.of(key))
			return b.Config().MaxConcurrent
		}
		testkit.Equal(t, "slots", [2]int{slots("a"), slots("new")}, [2]int{1, 1})

		testkit.Is(t, g.Update(withSlots(9)))
		testkit.Equal(t, "slots", [2]int{slots("a"), slots("newer")}, [2]int{9, 9})
		testkit.Is(t, g.do("a", testkit.Succeed), breaker.ErrOpen)
	})
}

func TestAnObserverReachesPresentAndFutureKeys(t *testing.T) {
	g, log := newGroup(t, 0), new(pipelinetest.Recorder)
	g.of("0")
	g.Attach(log)
	g.churn(2)
	testkit.Equal(t, "calls seen", len(log.Events(pipeline.CallEnded)), 2)
}

func TestMistakes(t *testing.T) {
	says := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
	_, err := keyed.New(withSlots(-1), keyed.Config{})
	says(err, "MaxConcurrent is -1")
	_, err = keyed.New(withSlots(1), keyed.Config{MaxKeys: -1})
	says(err, "MaxKeys is -1")
	g, _ := keyed.New(pipeline.New, keyed.Config{})
	_, err = g.Pipeline("a")
	says(err, "use one name for every key")
	says(g.Update(withSlots(1)), "use one name for every key")
}

func TestABusySharedPolicyDoesNotStopRoomBeingMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		forAll := bulkhead.New(bulkhead.Config{})
		shared, err := keyed.New(func(key string) *pipeline.Builder { return withSlots(1)(key).Replace(forAll) }, keyed.Config{MaxKeys: 2})
		testkit.Is(t, err)
		g := group{shared, t}
		_ = g.do("down", testkit.Fail)
		testkit.Start(t.Context(), g.of("busy"))
		g.churn(100)
		testkit.Equal(t, "keys", g.keys(), "99 down")
	})
}

// busy is a policy that counts how often it is asked whether it is idle. A whole
// search for each of 1,000 keys would ask two million times.
type busy struct {
	*bulkhead.Bulkhead
	asked *int
	idle  *bool
}

func (b busy) Idle() bool {
	*b.asked++
	return *b.idle
}

func TestAFullGroupIsNotSearchedWholeForEachNewKey(t *testing.T) {
	asked, idle := 0, false
	full, err := keyed.New(func(string) *pipeline.Builder {
		return pipeline.New("hosts").Use(busy{bulkhead.New(bulkhead.Config{}), &asked, &idle})
	}, keyed.Config{})
	testkit.Is(t, err)
	g := group{full, t}
	g.churn(2000)
	if asked > 100*1000 {
		t.Errorf("1000 keys that overflowed took %d looks", asked)
	}
	idle = true
	testkit.Equal(t, "key", g.of("new").Key(), "new")
}

func TestACircuitThatOpensAfterItsKeyWasDroppedIsKept(t *testing.T) {
	for name, observers := range map[string][]pipeline.Observer{"alone": nil, "observed": {new(pipelinetest.Recorder)}} {
		testkit.Virtually(t, name, func(t *testing.T) {
			circuits, err := keyed.New(func(key string) *pipeline.Builder {
				return withSlots(1)(key).Without(bulkhead.Kind).Observe(observers...)
			}, keyed.Config{MaxKeys: 2})
			testkit.Is(t, err)
			g := group{circuits, t}
			_ = g.do("down", func(context.Context) error {
				g.churn(5)
				testkit.Equal(t, "keys in mid-call", g.keys(), "3 4")
				return testkit.ErrDown
			})
			runtime.GC()
			g.churn(100)
			testkit.Equal(t, "keys", g.keys(), "99 down")
			testkit.Is(t, g.do("down", testkit.Succeed), breaker.ErrOpen)
		})
	}
}

func TestAKeyThatIsDroppedAndKeptByTurnsDoesNotGrow(t *testing.T) {
	g := newGroup(t, 1)
	a, b := g.of("a"), g.of("b")
	turns := func() {
		for range 2000 {
			testkit.Equal(t, "a", g.of("a"), a)
			testkit.Equal(t, "b", g.of("b"), b)
		}
	}
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before := heap()
	if turns(); heap()-before > 100_000 {
		t.Error("the heap grew by over 100 KB")
	}
	runtime.KeepAlive([]any{a, b})
}

func withPatientCircuit(string) *pipeline.Builder {
	return pipeline.New("hosts").Use(breaker.New(breaker.Config{ConsecutiveFailures: 5, OpenFor: time.Hour}))
}

func TestFailingKeysStayLongEnoughToOpenTheirCircuits(t *testing.T) {
	hosts, err := keyed.New(withPatientCircuit, keyed.Config{MaxKeys: 50})
	testkit.Is(t, err)
	g := group{hosts, t}
	for range 5 {
		_, _, _ = g.do("x", testkit.Fail), g.do("y", testkit.Fail), g.do("z", testkit.Fail)
		g.churn(200)
		runtime.GC()
	}
	for _, key := range []string{"x", "y", "z"} {
		testkit.Is(t, g.do(key, testkit.Succeed), breaker.ErrOpen)
	}
}

func TestFailingKeysDoNotKeepOthersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts, err := keyed.New(withPatientCircuit, keyed.Config{MaxKeys: 4})
		testkit.Is(t, err)
		g := group{hosts, t}
		for i := range 100 {
			key := "down" + strconv.Itoa(i)
			testkit.Equal(t, "key", g.of(key).Key(), key)
			_ = g.do(key, testkit.Fail)
		}
		g.churn(20)
		time.Sleep(10 * time.Minute)
		g.churn(20)
		testkit.Equal(t, "failed long ago, and kept", strings.Contains(g.keys(), "down"), false)
	})
}

func TestLookingOnMakesNothingAndTellsHowFullTheGroupIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(t, 3)
		_, found := g.Lookup("0")
		testkit.Equal(t, "found", found, false)
		testkit.Equal(t, "stats", g.Stats(), keyed.Stats{MaxKeys: 3})
		g.churn(5)
		p, _ := g.Lookup("4")
		testkit.Equal(t, "pipeline", p, g.of("4"))
		testkit.Equal(t, "stats", g.Stats(), keyed.Stats{Keys: 3, MaxKeys: 3, Dropped: 2, LastDropped: time.Now()})
	})
}
