package bulkhead

import (
	"context"
	"log/slog"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

func (b *Bulkhead) queue(c *pipeline.Call) error {
	// Slots fill when the dependency hangs. If that has opened the circuit, say
	// so, and spare the call a wait.
	if err := c.Refusal(); err != nil {
		return err
	}
	config := b.config.Load()
	if !b.slots.join(config.MaxQueue) {
		b.reportFull(c)
		return ErrFull
	}
	joined := clock.Now()
	ctx := c.Context()
	if longest, ok := patience(c, config.MaxWait); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, longest)
		defer cancel()
	}
	c.Report("queued")

	admitted := b.slots.wait(ctx)
	wait := slog.Duration("wait", clock.Now()-joined)
	if admitted {
		c.Admit(wait)
		return nil
	}
	if err := c.Context().Err(); err != nil {
		return err
	}
	c.Report("rejected", slog.String("reason", "waited"), wait)
	return ErrFull
}

// patience returns how long a call may wait, or false for no limit. It keeps
// half of the call's time for the work: otherwise a long queue admits only
// calls that are about to expire, and a healthy dependency serves nobody.
func patience(c *pipeline.Call, maxWait time.Duration) (time.Duration, bool) {
	if left, ok := c.TimeLeft(); ok && (maxWait == 0 || left/2 < maxWait) {
		return left / 2, true
	}
	return maxWait, maxWait > 0
}
