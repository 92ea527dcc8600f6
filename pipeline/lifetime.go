package pipeline

import "sync/atomic"

// A lifetime keeps a Call for as long as anything uses it: its caller, an open
// result, or a function on another goroutine. The last to let go runs the exits
// that were put off, and recycles it.
type lifetime struct {
	others atomic.Int32 // how many use it, less one
	held   []heldExit   // innermost first
	later  []func()
}

// hold notes work that may outlive the call, until a matching release. Only
// the call's own goroutine may hold; any may release.
func (c *Call) hold() { c.lifetime.others.Add(1) }

func (c *Call) release() {
	l := &c.lifetime
	for n := l.others.Load(); n > 0; n = l.others.Load() {
		if l.others.CompareAndSwap(n, n-1) {
			return
		}
	}
	if len(l.held) > 0 {
		c.exitHeld()
	}
	c.recycle()
}

// workGoesOn reports whether the call has an open result, or a function still
// running on another goroutine.
func (c *Call) workGoesOn() bool { return c.result.Provisional || c.lifetime.others.Load() > 0 }

// putOffExit keeps the present stage's ticket until the work ends.
func (c *Call) putOffExit() {
	stage := c.position.stage
	c.lifetime.held = append(c.lifetime.held, heldExit{stage, c.tickets[stage]})
}

type heldExit struct {
	stage  int
	ticket Ticket
}

// exitHeld runs the exits that were put off, and what they leave for later.
func (c *Call) exitHeld() {
	defer c.lifetime.runLater()
	forEach(c.lifetime.takeHeld(), func(h heldExit) {
		c.position.stage = h.stage
		c.plan.stages[h.stage].policy.Exit(c, h.ticket)
	})
}

// Later runs f once the policies further out have had their turn and freed
// their slots, so that a callback from Exit or Revise may itself call through
// the pipeline. It does not wait for work that goes on: see [Holder].
func (c *Call) Later(f func()) { c.lifetime.later = append(c.lifetime.later, f) }

func (l *lifetime) runLater() { runAll(l.takeLater()) }

func (l *lifetime) takeLater() []func() {
	later := l.later
	l.later = nil
	return later
}

// takeHeld's result is valid until the next putOffExit.
func (l *lifetime) takeHeld() []heldExit {
	held := l.held
	l.held = held[:0]
	return held
}

func runAll(fs []func()) { forEach(fs, func(f func()) { f() }) }

// forEach calls f with each item in turn, even if it panics on an earlier one.
func forEach[T any](items []T, f func(T)) {
	if len(items) > 0 {
		defer forEach(items[1:], f)
		f(items[0])
	}
}
