package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// A Limit is a bound on time that a policy sets with [Call.Limit]. The
// pipeline enforces it, so that any number of them share one context.
type Limit struct {
	After time.Duration
	// Cause is the [context.Cause] of a context that the limit ended.
	Cause error
	// Reason is added to an error that comes after the limit has passed. The
	// default is Cause, or else [context.DeadlineExceeded].
	Reason error
}

func (l *Limit) reason() error { return cmp.Or(l.Reason, l.Cause, context.DeadlineExceeded) }

// span keeps deadlines clear of overflow.
func (l *Limit) span() time.Duration { return min(l.After, 100*365*24*time.Hour) }

// Limit is for Enter. It bounds everything further in, starting now. The limit
// must not be changed afterwards.
func (c *Call) Limit(l *Limit) { c.add(term{limit: l, deadline: clock.Now() + l.span()}) }

// Exceeded reports whether the call's error came after the calling policy's
// [Limit] had passed.
func (c *Call) Exceeded() bool {
	return c.result.Err != nil && slices.ContainsFunc(c.terms, func(t term) bool {
		return t.exceeded && t.stage == c.position.stage
	})
}

// TimeLeft returns the time until the caller's deadline or a [Limit] further
// out, whichever is first, or false if there is neither.
func (c *Call) TimeLeft() (time.Duration, bool) {
	if t := c.terms.firstLimit(c.position.stage); t != nil && !c.callerIsDueFirst(t) {
		return t.deadline - clock.Now(), true
	}
	if deadline, ok := c.ctx.Deadline(); ok {
		return time.Until(deadline), true
	}
	return 0, false
}

// Sleep waits for d. It ends early, with an error for Enter to return, if the
// caller's context ends or a [Limit] further out passes.
func (c *Call) Sleep(d time.Duration) error {
	t := c.terms.firstLimit(c.position.stage)
	if t != nil && c.callerIsDueFirst(t) {
		t = nil
	}
	if t != nil {
		d = min(d, t.deadline-clock.Now())
	}
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-c.ctx.Done():
		}
	}
	if err := c.ctx.Err(); err != nil || t == nil || clock.Now() < t.deadline {
		return err
	}
	t.exceeded = true
	return t.limit.reason()
}

// firstLimit returns the one that ends first of those set outside stage.
func (ts terms) firstLimit(stage int) *term {
	var first *term
	for i := range ts {
		if t := &ts[i]; t.limit != nil && t.stage < stage && (first == nil || t.deadline < first.deadline) {
			first = t
		}
	}
	return first
}

// lastLimit returns the one that was set last.
func (ts terms) lastLimit() *term {
	for i := len(ts) - 1; i >= 0; i-- {
		if ts[i].limit != nil {
			return &ts[i]
		}
	}
	return nil
}

func (ts terms) extendLimits(by time.Duration) {
	for i := range ts {
		ts[i].deadline += by
	}
}

// blameLimits adds to an attempt's error the reason of each limit that has
// passed, unless the caller's context ended first. ctx is the function's.
func (c *Call) blameLimits(ctx context.Context, err error) error {
	if !c.result.Limited {
		return err
	}
	now := clock.Now()
	for i := len(c.terms) - 1; i >= 0; i-- {
		if t := &c.terms[i]; t.limit != nil && now >= t.deadline && !c.callerEndedFirst(ctx, t) {
			t.exceeded = true
			err = &explained{c.plan.pipeline.identity, t.limit.reason(), err}
		}
	}
	return err
}

func (ts terms) anyExceeded() bool {
	return slices.ContainsFunc(ts, func(t term) bool { return t.exceeded })
}

func (c *Call) callerEndedFirst(ctx context.Context, t *term) bool {
	return c.callerIsDueFirst(t) ||
		errors.Is(c.ctx.Err(), context.Canceled) && !errors.Is(context.Cause(ctx), t.limit.Cause)
}

// callerIsDueFirst gives a tie to the caller, whose deadline is never a limit's.
func (c *Call) callerIsDueFirst(t *term) bool {
	deadline, ok := c.ctx.Deadline()
	return ok && clock.At(deadline) <= t.deadline
}
