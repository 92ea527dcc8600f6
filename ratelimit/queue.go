package ratelimit

import (
	"context"
	"log/slog"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// A waiter is a call in line.
type waiter struct {
	call            *pipeline.Call
	joined, longest time.Duration
}

func (l *Limiter) queue(c *pipeline.Call) error {
	maxWait := l.config.Load().MaxWait
	w := waiter{call: c, joined: clock.Now(), longest: maxWait}
	left, bounded := c.TimeLeft()
	if bounded {
		// Half is kept for the work. Otherwise a long line admits only calls
		// that are about to expire, and their timeouts open a healthy circuit.
		w.longest = min(w.longest, left/2)
	}
	wait, joined := l.bucket.join(w.longest)
	if !joined {
		if wait > maxWait {
			return refuse(c, "rate", wait)
		}
		return refuse(c, "deadline", wait)
	}
	ctx := c.Context()
	if bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, left)
		defer cancel()
	}
	if wait > 0 {
		c.Report("delayed", slog.Duration("delay", wait))
	}
	if err := l.await(ctx, w); err != nil {
		return err
	}
	c.Admit(slog.Duration("wait", clock.Now()-w.joined))
	return nil
}

// await returns nil once w has a token.
func (l *Limiter) await(ctx context.Context, w waiter) error {
	if l.front.Acquire(ctx, 1) != nil {
		l.bucket.leave()
		return l.interrupted(w.call)
	}
	defer l.front.Release(1)
	defer l.bucket.leave()
	defer l.bucket.silence()

	for alarm := time.NewTimer(forever); ctx.Err() == nil; {
		if w.call.Attempts() > 0 && !w.call.MayRepeat() {
			w.call.Report("rejected", slog.String("reason", "circuit"))
			return errCircuitOpened
		}
		wait := l.bucket.claim(w.joined, alarm)
		if wait == 0 {
			return nil
		}
		// The rate may have been lowered, or the process paused, since w joined.
		if clock.Now()+wait-w.joined > w.longest+timerSlack {
			return refuse(w.call, "rate", wait)
		}
		select {
		case <-alarm.C:
		case <-ctx.Done():
		}
	}
	return l.interrupted(w.call)
}

// interrupted returns the error of a call whose context or time ended in line.
func (l *Limiter) interrupted(c *pipeline.Call) error {
	if err := c.Sleep(0); err != nil {
		return err
	}
	wait, _ := l.bucket.join(-1) // the deadline has passed, and its timer is yet to say so
	return refuse(c, "deadline", wait)
}

func refuse(c *pipeline.Call, reason string, wait time.Duration) error {
	c.Report("rejected", slog.String("reason", reason), slog.Duration("wait", wait))
	return &LimitedError{wait}
}
