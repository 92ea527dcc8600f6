package overhead

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/failsafe-go/failsafe-go"
	fsfallback "github.com/failsafe-go/failsafe-go/fallback"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// These rows go through four policies, to a function that selects on Done.
func init() {
	peers := func(seawall func(*pipeline.Pipeline) Op) []Contender {
		return []Contender{
			{Seawall, func(tb testing.TB) Op { return seawall(testkit.Build(tb, fourPolicies())) }},
			{WithTimeout, func(testing.TB) Op { return withTimeoutOp(selectsOnDone) }},
			{Assembled, func(testing.TB) Op { return assembledOp(selectsOnDone) }},
			{Failsafe, func(testing.TB) Op { return failsafeOp(failsafeFour[int](), selectsOnDone) }},
		}
	}
	add(
		Row{"entry points", "Do", peers(doOp)},
		Row{"entry points", "GetOr", peers(getOrOp)},
		Row{"entry points", "Open, then done", peers(openOp)},
		Row{"entry points", "Wait, then Do", []Contender{
			{Seawall, func(tb testing.TB) Op { return waitOp(testkit.Build(tb, fourPolicies())) }},
			{"Do alone", func(tb testing.TB) Op { return doOp(testkit.Build(tb, fourPolicies())) }},
		}},
		Row{"entry points", "GetOr, refused and falling back", []Contender{
			{Seawall, func(tb testing.TB) Op {
				circuit := breaker.New(breaker.Config{})
				circuit.ForceOpen()
				return getOrOp(testkit.Build(tb, fourPolicies().Replace(circuit)))
			}},
			{Failsafe, func(testing.TB) Op {
				circuit := failsafeBreaker[int]()
				circuit.Open()
				return failsafeUntimedOp(failsafe.With[int](fsfallback.NewWithResult(0), circuit), selectsOnDone)
			}},
		}},
	)
	for _, keys := range []int{10, 1000} {
		add(Row{"entry points", "a keyed group of " + strconv.Itoa(keys), []Contender{
			{Seawall, func(tb testing.TB) Op { return keyedOp(tb, keys) }},
			{Assembled, func(testing.TB) Op { return mappedOp(keys, func() Op { return assembledOp(selectsOnDone) }) }},
			{Failsafe, func(testing.TB) Op {
				return mappedOp(keys, func() Op { return failsafeOp(failsafeFour[int](), selectsOnDone) })
			}},
		}})
	}
}

func doOp(p *pipeline.Pipeline) Op {
	return func(ctx context.Context) error {
		return p.Do(ctx, func(ctx context.Context) error {
			_, err := selectsOnDone(ctx)
			return err
		})
	}
}

func waitOp(p *pipeline.Pipeline) Op {
	do := doOp(p)
	return func(ctx context.Context) error {
		if err := p.Wait(ctx); err != nil {
			return err
		}
		return do(ctx)
	}
}

func getOrOp(p *pipeline.Pipeline) Op {
	return func(ctx context.Context) error {
		_, err := pipeline.GetOr(ctx, p, selectsOnDone, func(context.Context, error) (int, error) { return 0, nil })
		return err
	}
}

func openOp(p *pipeline.Pipeline) Op {
	return func(ctx context.Context) error {
		_, done, err := pipeline.Open(ctx, p, selectsOnDone)
		done(nil)
		return err
	}
}

// inTurn returns a function that gives each of n keys in turn.
func inTurn(n int) func() string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = "host-" + strconv.Itoa(i) + ".example"
	}
	var turn atomic.Int64
	return func() string { return keys[turn.Add(1)%int64(n)] }
}

func keyedOp(tb testing.TB, keys int) Op {
	g, err := keyed.New(func(string) *pipeline.Builder { return fourPolicies() }, keyed.Config{})
	if err != nil {
		tb.Fatal(err)
	}
	next := inTurn(keys)
	return func(ctx context.Context) error {
		p, err := g.Pipeline(next())
		if err == nil {
			_, err = pipeline.Get(ctx, p, selectsOnDone)
		}
		return err
	}
}

// mappedOp is what a peer's user would write: a stack for each key, never dropped.
func mappedOp(keys int, newOp func() Op) Op {
	var ops sync.Map
	next := inTurn(keys)
	for range keys {
		ops.Store(next(), newOp())
	}
	return func(ctx context.Context) error {
		op, _ := ops.Load(next())
		return op.(Op)(ctx)
	}
}
