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

// limits are those in force, outermost first.
type limits []activeLimit

type activeLimit struct {
	*Limit
	deadline time.Duration
	stage    int
	exceeded bool
}

// Limit is for Enter. It bounds everything further in, starting now. The limit
// must not be changed afterwards.
func (c *Call) Limit(l *Limit) {
	c.limits = append(c.limits, activeLimit{Limit: l, deadline: clock.Now() + l.span(), stage: c.position.stage})
}

// Exceeded reports whether the call's error came after the calling policy's
// [Limit] had passed.
func (c *Call) Exceeded() bool {
	return c.result.Err != nil && slices.ContainsFunc(c.limits, func(l activeLimit) bool {
		return l.exceeded && l.stage == c.position.stage
	})
}

// TimeLeft returns the time until the caller's deadline or a [Limit] further
// out, whichever is first, or false if there is neither.
func (c *Call) TimeLeft() (time.Duration, bool) {
	if l := c.limits.first(c.position.stage); l != nil && !c.callerIsDueFirst(l) {
		return l.deadline - clock.Now(), true
	}
	if deadline, ok := c.ctx.Deadline(); ok {
		return time.Until(deadline), true
	}
	return 0, false
}

// Sleep waits for d. It ends early, with an error for Enter to return, if the
// caller's context ends or a [Limit] further out passes.
func (c *Call) Sleep(d time.Duration) error {
	l := c.limits.first(c.position.stage)
	if l != nil && c.callerIsDueFirst(l) {
		l = nil
	}
	if l != nil {
		d = min(d, l.deadline-clock.Now())
	}
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-c.ctx.Done():
		}
	}
	if err := c.ctx.Err(); err != nil || l == nil || clock.Now() < l.deadline {
		return err
	}
	l.exceeded = true
	return l.reason()
}

// first returns the earliest of the limits that were set outside stage, or nil.
func (ls limits) first(stage int) *activeLimit {
	var first *activeLimit
	for i := range ls {
		if l := &ls[i]; l.stage < stage && (first == nil || l.deadline < first.deadline) {
			first = l
		}
	}
	return first
}

func (ls limits) extend(by time.Duration) {
	for i := range ls {
		ls[i].deadline += by
	}
}

// blameLimits adds to an attempt's error the reason of each limit that has
// passed, unless the caller's context ended first. ctx is the function's.
func (c *Call) blameLimits(ctx context.Context, err error) error {
	if !c.result.Limited {
		return err
	}
	now := clock.Now()
	for i := len(c.limits) - 1; i >= 0; i-- {
		if l := &c.limits[i]; now >= l.deadline && !c.callerEndedFirst(ctx, l) {
			l.exceeded = true
			err = &explained{c.plan.pipeline.identity, l.reason(), err}
		}
	}
	return err
}

func (ls limits) anyExceeded() bool {
	return slices.ContainsFunc(ls, func(l activeLimit) bool { return l.exceeded })
}

func (c *Call) callerEndedFirst(ctx context.Context, l *activeLimit) bool {
	return c.callerIsDueFirst(l) ||
		errors.Is(c.ctx.Err(), context.Canceled) && !errors.Is(context.Cause(ctx), l.Cause)
}

// callerIsDueFirst reports whether the caller's deadline is no later than l's.
func (c *Call) callerIsDueFirst(l *activeLimit) bool {
	deadline, ok := c.ctx.Deadline()
	return ok && clock.At(deadline) <= l.deadline
}
