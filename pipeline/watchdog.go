package pipeline

import (
	"context"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// A Watchdog keeps time for one attempt under [Open]. With it an adapter makes
// each timeout an idle timeout, which never fires while data flows. Its methods
// are safe for concurrent use, before and after the function returns.
//
// It starts out running, and is paused when the function returns. A timeout
// that has fired stays fired.
type Watchdog struct {
	ctx     watchedContext
	cancel  context.CancelCauseFunc
	attempt int
	lease   lease
	// perAttempt is the attempt timeout, or nil.
	perAttempt *Limit

	mu sync.Mutex
	// limit fires after an idle time of window. It is nil if there is none.
	limit            *Limit
	window           time.Duration
	started, resumed time.Duration
	timer            *time.Timer
	cancelParent     context.CancelFunc

	ticking, paused, fired, detached, ended bool
}

type watchdogKey struct{}

// A watchedContext is the attemptContext under Open.
type watchedContext struct {
	countingContext
	watchdog *Watchdog
}

func (c *watchedContext) Value(key any) any {
	if key == (watchdogKey{}) {
		return c.watchdog
	}
	return c.countingContext.Value(key)
}

func (c *watchedContext) forgiven() time.Duration { return c.watchdog.forgiven() }
func (c *watchedContext) end()                    { c.watchdog.end() }

func (c *watchedContext) settle(succeeded bool) bool {
	c.watchdog.functionReturned()
	if !succeeded {
		c.watchdog.endUnlessDetached()
	}
	return succeeded
}

// watchdog returns the latest attempt's, or nil if the call is not under Open.
func (c *Call) watchdog() *Watchdog {
	if ctx, ok := c.latest.ctx.(*watchedContext); ok {
		return ctx.watchdog
	}
	return nil
}

// WatchdogOf returns the watchdog of the innermost attempt under [Open] that
// ctx belongs to, or nil if there is none.
func WatchdogOf(ctx context.Context) *Watchdog {
	w, _ := ctx.Value(watchdogKey{}).(*Watchdog)
	return w
}

func (c *Call) newWatchedContext(parent context.Context) attemptContext {
	w := &Watchdog{attempt: c.attempts, started: c.latest.started, resumed: c.latest.started}
	w.ctx.Context, w.cancel = context.WithCancelCause(parent)
	w.ctx.watchdog = w
	for _, l := range c.limits {
		if c.plan.stages[l.stage].perAttempt && (w.perAttempt == nil || l.After < w.perAttempt.After) {
			w.perAttempt = l.Limit
		}
	}
	if first := c.limits.first(c.position.stage); first != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.limit, w.window = first.Limit, first.deadline-w.started
		w.tickIn(w.window)
	}
	return &w.ctx
}

// Attempt returns the attempt's number, from 1.
func (w *Watchdog) Attempt() int { return w.attempt }

// Timeout returns the attempt timeout, or zero if the pipeline has none.
func (w *Watchdog) Timeout() time.Duration {
	if w.perAttempt == nil {
		return 0
	}
	return w.perAttempt.After
}

// Restart counts idle time from now. While the function runs, no timeout counts
// the time so far in this attempt, not even the total one. After the function has
// returned, only the attempt timeout applies.
func (w *Watchdog) Restart() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fired {
		return
	}
	w.paused, w.resumed = false, clock.Now()
	if w.limit != nil && !w.ticking { // else tick will find the new time
		w.tickIn(w.window)
	}
}

// Pause stops counting until Restart, while it is not the dependency's turn.
func (w *Watchdog) Pause() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.paused = true
}

// Err returns the error of the timeout that fired, or nil if none has.
func (w *Watchdog) Err() error {
	if l := w.firedLimit(); l != nil {
		return l.reason()
	}
	return nil
}

// Detach is for a function that is about to return an error with a body to read.
// Its context and watchdog then last until cancel is called or the caller's
// context ends. Its bulkhead slot is freed as usual.
func (w *Watchdog) Detach() (cancel func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.detached = true
	return w.end
}

func (w *Watchdog) tickIn(d time.Duration) {
	w.ticking = true
	if w.timer == nil {
		w.timer = time.AfterFunc(d, w.tick)
	} else {
		w.timer.Reset(d)
	}
}

func (w *Watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ticking = false
	if left := w.fireIfDue(); left > 0 {
		w.tickIn(left)
	}
}

// fireIfDue returns the time left, if the watchdog is still counting.
func (w *Watchdog) fireIfDue() time.Duration {
	if w.limit == nil || w.paused || w.fired || w.ctx.Err() != nil {
		return 0
	}
	left := w.window - (clock.Now() - w.resumed)
	if left <= 0 {
		w.fired = true
		w.cancel(w.limit.Cause)
	}
	return left
}

// forgiven returns how much of the attempt so far no timeout has counted.
func (w *Watchdog) forgiven() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.paused && !w.fired {
		return clock.Now() - w.started
	}
	return w.resumed - w.started
}

// functionReturned pauses the watchdog, and leaves it only the attempt timeout.
func (w *Watchdog) functionReturned() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fired {
		return
	}
	// The timer is left to run, which spares the next Restart from setting it.
	// It is due no later than that Restart needs, and does nothing while paused.
	w.paused, w.limit = true, w.perAttempt
	if w.limit != nil {
		w.window = w.limit.span()
	}
}

func (w *Watchdog) firedLimit() *Limit {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fired {
		return w.limit
	}
	return nil
}

func (w *Watchdog) endUnlessDetached() {
	w.mu.Lock()
	detached := w.detached
	w.mu.Unlock()
	if !detached {
		w.end()
	}
}

func (w *Watchdog) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	if !w.fired {
		w.limit = nil
	}
	w.ended = true
	w.cancel(nil)
	if w.cancelParent != nil {
		w.cancelParent()
	}
}

// ownParent makes the watchdog cancel its parent context when it ends.
func (w *Watchdog) ownParent(cancel context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancelParent = cancel
	if w.ended {
		cancel()
	}
}
