package dashboard_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestHistoryIsKeptWhileNobodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, r := t.Context(), newRegistry(t)
		h := dashboard.New(r)
		p := register(t, r, "crm") // after the dashboard was mounted
		testkit.Repeat(ctx, p, 5000, testkit.Succeed)
		time.Sleep(11 * time.Second)
		testkit.Repeat(ctx, p, 3, testkit.Fail)
		testkit.Repeat(ctx, p, 1, testkit.After(5*time.Second, nil))
		time.Sleep(6 * time.Second)
		stateOf(h).first().has(t, "recent.seconds", "22", "recent.total", "5004",
			"history", `{"step":5,"last_step":2,"steps":5,"success":[5000,0,0,1,0],"failure":[0,0,3,0,0]}`)

		time.Sleep(time.Minute)
		stateOf(h).first().has(t, "recent.total", "0", "recent.latency", "", "history.success.0", "5000")
		time.Sleep(1000 * time.Hour)
		stateOf(h).first().has(t, "history", `{"step":5,"last_step":2,"steps":60}`, "calls.total", "5004")
	})
}

func TestItFollowsAReload(t *testing.T) {
	file := filepath.Join(t.TempDir(), "seawall.yaml")
	write := func(name string) {
		testkit.Is(t, os.WriteFile(file, fmt.Appendf(nil, "version: 1\npipelines:\n  %s: {extends: standard}\n", name), 0o600))
	}
	write("old")
	r, err := policies.Load(file)
	testkit.Is(t, err)
	h := dashboard.New(r)
	stateOf(h).has(t, "summary", "old is healthy")

	write("new")
	testkit.Is(t, r.Reload())
	p, err := r.Pipeline("new")
	testkit.Is(t, err)
	testkit.Repeat(t.Context(), p, 3, testkit.Succeed)
	stateOf(h).has(t, "summary", "new is healthy", "pipelines.0.recent.success", "3", "pipelines.1", "")
}

func TestHistoryMatchesTheCallsMade(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		pauses := rapid.SliceOfN(rapid.SampledFrom([]int{1, 200, 4999, 5000, 61_000, 299_000}), 1, 8).Draw(rt, "milliseconds")
		bursts := rapid.SliceOfN(rapid.IntRange(0, 400), len(pauses), len(pauses)).Draw(rt, "calls")
		want, step := map[int]int{}, 0
		var got document
		synctest.Test(t, func(t *testing.T) {
			r, began := newRegistry(t), time.Now()
			p, h := register(t, r, "crm"), dashboard.New(r)
			for i, n := range bursts {
				time.Sleep(time.Duration(pauses[i]) * time.Millisecond)
				testkit.Repeat(t.Context(), p, n, testkit.Succeed)
				step = int(time.Since(began) / (5 * time.Second))
				want[step] += n
			}
			got = document(stateOf(h).at("pipelines.0.history.success"))
		})
		for i, first := 0, max(step-59, 0); first+i <= step; i++ {
			if n := got.at(fmt.Sprint(i)); n != fmt.Sprint(want[first+i]) && (n != "" || want[first+i] != 0) {
				rt.Fatalf("step %d: got %s, want %d", first+i, n, want[first+i])
			}
		}
	})
}

func TestLatencyIsWithinSevenPercentAndLeavesOutRefusals(t *testing.T) {
	for _, unit := range []time.Duration{10 * time.Microsecond, 7 * time.Millisecond, 400 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			r, b := newRegistry(t), touchy()
			p, h := register(t, r, "crm", b), dashboard.New(r)
			var calls sync.WaitGroup
			for i := range 100 {
				calls.Go(func() { _ = p.Do(t.Context(), testkit.After(time.Duration(i+1)*unit, nil)) })
			}
			calls.Wait()
			b.ForceOpen()
			testkit.Repeat(t.Context(), p, 100, testkit.Succeed)
			for _, q := range []int{50, 90, 99} {
				got, want := stateOf(h).first().number(t, fmt.Sprintf("recent.latency.p%d", q)), float64(q)*unit.Seconds()
				if math.Abs(got/want-1) > 0.07 {
					t.Errorf("p%d: got %v, want %v", q, got, want)
				}
			}
		})
	}
}

func TestCountsAreExactWhileManyCallAndLook(t *testing.T) {
	r := newRegistry(t)
	p, host, h := register(t, r, "crm", &quota{}), registerHooks(t, r, 4), dashboard.New(r)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() { testkit.Repeat(t.Context(), p, 2000, testkit.Succeed) })
		all.Go(func() { testkit.Repeat(t.Context(), host(fmt.Sprint(i)), 2000, testkit.Succeed) })
		all.Go(func() {
			for range 20 {
				stateOf(h)
			}
		})
	}
	all.Wait()
	stateOf(h).has(t, "pipelines.0.calls.success", "16000", "pipelines.0.policies.0.decisions.0.count", "16000",
		"pipelines.1.calls.success", "16000")
}

func TestMemoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, n := newRegistry(t), 0
		p := register(t, r, "crm", &quota{decision: func() string { n++; return fmt.Sprint("made_up_", n) }})
		h := dashboard.New(r)
		live := func(calls int) int64 {
			testkit.Repeat(t.Context(), p, calls, testkit.After(time.Second, testkit.ErrDown))
			stateOf(h)
			return testkit.Heap()
		}
		if before, after := live(1000), live(20_000); after-before > 100<<10 {
			t.Errorf("the heap grew by %d bytes", after-before)
		}
		stateOf(h).first().has(t, "policies.0.decisions.127.count", "1", "policies.0.decisions.128", "")
	})
}

func TestAMountedDashboardAddsNoAllocation(t *testing.T) {
	r, b := newRegistry(t), breaker.New(breaker.Config{})
	p := register(t, r, "crm", bulkhead.New(bulkhead.Config{}), b, retry.New(retry.Config{}), timeout.Attempt(time.Hour))
	selects := func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		default:
			return nil
		}
	}
	allocations := func(p *pipeline.Pipeline) int { return testkit.Allocs(func() { _ = p.Do(t.Context(), selects) }) }
	host := registerHooks(t, r, 1)("acme")
	measure := func() [3]int {
		b.Reset()
		success := allocations(p)
		b.ForceOpen()
		return [3]int{success, allocations(p), allocations(host)}
	}
	without := measure()
	dashboard.New(r)
	testkit.Equal(t, "allocations of a success, a refusal and a keyed call", measure(), without)
}
