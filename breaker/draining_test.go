package breaker_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/retry"
)

// A server that shuts down gracefully answers what it has, and turns the rest away.
func TestAnswersFromBeforeARestartDoNotHideIt(t *testing.T) {
	for _, latency := range []time.Duration{200 * ms, time.Second, 3 * time.Second} {
		with(t, adaptive, func(r rig) {
			began := time.Now()
			o := r.offer(10*ms, 15*time.Second, func(ctx context.Context) error {
				if at := time.Since(began); at > 10*time.Second && at < 11500*ms {
					return testkit.After(ms, testkit.ErrDown)(ctx)
				}
				return testkit.After(latency, nil)(ctx)
			})
			testkit.Equal(r, "lost", o.failed.Load()+o.refused.Load(), 0)
		}, retry.New(retry.Config{Adaptive: true}))
	}
}

func TestQuickFailuresDoNotHoldUpASlowDependencyThatServesSome(t *testing.T) {
	with(t, adaptive, func(r rig) {
		testkit.Repeat(r.Context(), r.p, 20, testkit.After(3*time.Second, nil))
		var sent atomic.Int64
		o := r.offer(20*ms, 20*time.Second, func(ctx context.Context) error {
			if sent.Add(1)%8 != 1 {
				return testkit.After(ms, testkit.ErrDown)(ctx)
			}
			return testkit.After(3*time.Second, nil)(ctx)
		})
		testkit.Equal(r, "refused", o.refused.Load(), 0)
	})
}

func TestTheRetriesOfBadRequestsAreNoOutage(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		var batch sync.WaitGroup
		for i := range 20 {
			fn := testkit.After(usual, nil)
			if i%2 == 1 {
				fn = testkit.After(usual/2, testkit.ErrDown)
			}
			batch.Go(func() { _ = r.do(fn) })
		}
		batch.Wait()
		testkit.Equal(r, "held", r.decisions("breaker.held"), 0)
		testkit.Equal(r, "state", r.b.Snapshot().State, breaker.Closed)
	}, retry.New(retry.Config{}))
}
