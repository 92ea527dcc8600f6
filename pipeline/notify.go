package pipeline

import (
	"context"
	"log/slog"

	"github.com/seawall-go/seawall/internal/clock"
)

// A subscription is an observer's place in a pipeline.
type subscription struct {
	observer  Observer
	selective SelectiveObserver // or nil
}

func (p *Pipeline) subscribe(o Observer) *subscription {
	if b, ok := o.(BindingObserver); ok {
		o = b.Bind(p)
	}
	selective, _ := o.(SelectiveObserver)
	return &subscription{o, selective}
}

func (s *subscription) wants(ctx context.Context, p *Pipeline) EventType {
	if s.selective == nil {
		return AnyEvent
	}
	defer p.contain("observer")
	return s.selective.Wants(ctx)
}

// tell returns the observer's context, or ctx if it gave none.
func (s *subscription) tell(ctx context.Context, e *Event) (out context.Context) {
	out = ctx
	defer e.Pipeline.contain("observer")
	if derived := s.observer.Observe(ctx, *e); derived != nil {
		out = derived
	}
	return out
}

// A watcher is an observer's part in one call. Each gets back its own
// contexts, so that two tracers do not end each other's spans.
type watcher struct {
	*subscription
	wants         EventType
	call, attempt context.Context
}

func (c *Call) gatherWatchers() {
	p := c.plan.pipeline
	for _, s := range c.plan.observers {
		wants := s.wants(c.ctx, p)
		if wants&^Updated == 0 { // Updated belongs to no call
			continue
		}
		if wants&CallStarted != 0 {
			c.ctx = s.tell(c.ctx, &Event{Type: CallStarted, Pipeline: p})
		}
		c.wants |= wants
		c.watchers = append(c.watchers, watcher{subscription: s, wants: wants, call: c.ctx})
	}
	c.measured = c.wants&AttemptEnded != 0
	if c.wants&CallEnded != 0 {
		c.began = clock.Now()
	}
}

func (c *Call) notifyAttemptStarted() context.Context {
	ctx := c.ctx
	for i := range c.watchers {
		w := &c.watchers[i]
		if w.wants&AttemptStarted != 0 {
			ctx = w.tell(ctx, &Event{Type: AttemptStarted, Pipeline: c.plan.pipeline, Attempt: c.attempts})
		}
		w.attempt = ctx
	}
	return ctx
}

func (c *Call) notifyAttemptEnded() {
	e := c.endEvent(AttemptEnded)
	e.Duration = c.latest.took
	for _, w := range c.watchers {
		if w.wants&AttemptEnded != 0 {
			w.tell(w.attempt, &e)
		}
	}
}

func (c *Call) notifyCallEnded() {
	e := c.endEvent(CallEnded)
	e.Duration = clock.Now() - c.began
	c.notify(&e)
}

func (c *Call) endEvent(t EventType) Event {
	return Event{Type: t, Pipeline: c.plan.pipeline, Attempt: c.attempts, Outcome: c.result.Outcome(), Err: c.result.Err}
}

func (c *Call) report(t EventType, decision string, figures []slog.Attr) {
	c.notifyDecision(t, c.plan.stages[c.position.stage].policy.Kind().Name, decision, figures...)
}

func (c *Call) notifyDecision(t EventType, policy, decision string, figures ...slog.Attr) {
	e := Event{Type: t, Pipeline: c.plan.pipeline, Attempt: c.attempts, Policy: policy, Decision: decision}
	if len(figures) > 0 {
		c.figures = append(c.figures[:0], figures...)
		e.Figures = c.figures
	}
	c.notify(&e)
}

func (c *Call) notify(e *Event) {
	for i := range c.watchers {
		if w := &c.watchers[i]; w.wants&e.Type != 0 {
			w.tell(w.call, e)
		}
	}
}

// notify delivers an event that belongs to no call.
func (p *plan) notify(ctx context.Context, e Event) {
	e.Pipeline = p.pipeline
	for _, s := range p.observers {
		if s.wants(ctx, p.pipeline)&e.Type != 0 {
			s.tell(ctx, &e)
		}
	}
}

// contain, deferred, stops a panic in code whose failure must not fail a call.
func (p *Pipeline) contain(what string) {
	if v := recover(); v != nil {
		p.logPanic(what, v)
	}
}

func (p *Pipeline) logPanic(what string, v any) { p.panics.Log(what, v, "pipeline", p.name) }
