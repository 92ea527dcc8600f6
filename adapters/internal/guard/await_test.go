package guard_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/internal/guard"
	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/timeout"
)

func TestAStalledTransferIsLeftAtTheTotalTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guard.New(source.Fixed[string](testkit.Build(t, oneSlot("").Use(timeout.Total(time.Second)))))
		stalled, start := make(chan struct{}), time.Now()
		defer close(stalled)
		g.Serve(t.Context(), "", func(ctx context.Context) error {
			testkit.Is(t, guard.Await(ctx, func() {}))
			testkit.Is(t, guard.Await(ctx, func() { <-stalled }), timeout.ErrExceeded)
			testkit.Is(t, guard.Await(ctx, func() { t.Error("a transfer began after the timeout") }), timeout.ErrExceeded)
			return nil
		})
		testkit.Equal(t, "time", time.Since(start), time.Second)
	})
}

func TestACancellationLeavesATransferAloneUntilTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cancel()
		testkit.Is(t, guard.Await(ctx, func() { time.Sleep(time.Second) }))
		testkit.Is(t, guard.Await(ctx, func() { time.Sleep(time.Minute) }), context.DeadlineExceeded)
		time.Sleep(time.Minute)
	})
}

func TestATransfersPanicReachesTheHandler(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	testkit.Equal(t, "panic", testkit.Panics(func() { _ = guard.Await(ctx, func() { panic("bug") }) }), any("bug"))
}
