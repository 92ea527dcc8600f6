package overhead

import (
	"context"
	"testing"

	"github.com/failsafe-go/failsafe-go"
	fsfallback "github.com/failsafe-go/failsafe-go/fallback"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/seawall-go/seawall/coalesce"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// bareSingleflight is the floor under coalescing: it cancels nothing, and a panic
// ends the process.
const bareSingleflight = "singleflight"

func init() {
	add(Row{"shared results", "last known good, refreshed", []Contender{
		{Seawall, lastKnownGoodOp},
		{Failsafe, failsafeLastKnownGoodOp},
	}}, Row{"shared results", "coalescing, with nobody to share", []Contender{
		{Seawall, coalesceOp},
		{bareSingleflight, singleflightOp},
	}})
}

func lastKnownGoodOp(tb testing.TB) Op {
	p := testkit.Build(tb, pipeline.New("bench"))
	cache, err := fallback.NewCache[string, int](fallback.Config{})
	if err != nil {
		tb.Fatal(err)
	}
	return func(ctx context.Context) error {
		_, err := cache.Get(ctx, p, "key", ignoresContext)
		return err
	}
}

// failsafeLastKnownGoodOp is a fallback that reads a cache. failsafe-go's own
// cache policy does another job: it answers without calling.
func failsafeLastKnownGoodOp(tb testing.TB) Op {
	cache, err := lru.New[string, int](1000)
	if err != nil {
		tb.Fatal(err)
	}
	remembered := fsfallback.NewWithFunc(func(x failsafe.Execution[int]) (int, error) {
		if v, ok := cache.Get("key"); ok {
			return v, nil
		}
		return 0, x.LastError()
	})
	return failsafeUntimedOp(failsafe.With[int](remembered), func(ctx context.Context) (int, error) {
		v, err := ignoresContext(ctx)
		if err == nil {
			cache.Add("key", v)
		}
		return v, err
	})
}

func coalesceOp(testing.TB) Op {
	var g coalesce.Group[int]
	return func(ctx context.Context) error {
		_, err := g.Get(ctx, "key", ignoresContext)
		return err
	}
}

func singleflightOp(testing.TB) Op {
	var g singleflight.Group
	return func(ctx context.Context) error {
		select {
		case r := <-g.DoChan("key", func() (any, error) { return ignoresContext(ctx) }):
			return r.Err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
