package fallback_test

import (
	"context"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func TestACallIsHeldOnlyIfTheCacheHasNothingForIt(t *testing.T) {
	for _, way := range []string{"Get", "Around"} {
		testkit.Virtually(t, way, func(t *testing.T) {
			p := testkit.Build(t, pipeline.New("dep").Use(breaker.New(breaker.Config{Adaptive: true})))
			cache, err := fallback.NewCache[string, int](fallback.Config{})
			testkit.Is(t, err)
			answer := func(context.Context) (int, error) { return 1, nil }
			get := func(key string) (stale bool, waited time.Duration) {
				began, call, fn := time.Now(), cache.Get, answer
				if way == "Around" {
					call, fn = cache.Around, func(ctx context.Context) (int, error) { return pipeline.Get(ctx, p, answer) }
				}
				result, err := call(t.Context(), p, key, fn)
				testkit.Is(t, err)
				return result.Stale, time.Since(began)
			}
			get("known")
			testkit.Repeat(t.Context(), p, 4, testkit.Fail)

			stale, waited := get("known")
			testkit.Equal(t, "a known key is stale", stale, true)
			testkit.Equal(t, "its wait", waited, 0)
			stale, waited = get("new")
			testkit.Equal(t, "a new key is stale", stale, false)
			testkit.Equal(t, "its wait", waited, 100*time.Millisecond)
		})
	}
}
