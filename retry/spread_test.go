package retry_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestCallsGivenOneRetryAfterComeBackSpreadOutAndNoneEarly(t *testing.T) {
	for name, c := range map[string]struct{ asked, deadline time.Duration }{
		"well within the limits": {5 * time.Second, time.Hour},
		"at MaxDelay":            {10 * time.Second, time.Hour},
		"near the deadline":      {5 * time.Second, 5500 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := testkit.Build(t, pipeline.New("dep").Use(retry.New(retry.Config{NoBudget: true})))
				var waits []time.Duration
				for range 50 {
					began := time.Now()
					ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
					testkit.Is(t, p.Do(ctx, func(context.Context) error {
						if time.Since(began) == 0 {
							return pipeline.RetryAfter(testkit.ErrDown, c.asked)
						}
						return nil
					}))
					cancel()
					waits = append(waits, time.Since(began))
				}
				first, last := slices.Min(waits), slices.Max(waits)
				if first < c.asked || last > min(c.asked*6/5, 10*time.Second) || c.asked < 10*time.Second && last-first < 100*time.Millisecond {
					t.Errorf("retries came between %v and %v", first, last)
				}
			})
		})
	}
}
