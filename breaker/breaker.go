// Package breaker stops calling a dependency that is failing, and probes it
// until it is well.
//
// A closed circuit lets calls through and watches how they end. When too many
// fail it opens, and refuses calls at once. After a wait it is half-open: a few
// probes go through, and either close it or open it again.
//
// The breaker sees one outcome for each call, after its retries. A probe gets
// a single attempt, and once the circuit opens, calls already inside make no
// further one.
//
// With Config.Adaptive it needs no thresholds. It learns how the dependency
// usually answers, and when nothing succeeds it first holds calls, so that a
// restart costs them a wait and not an error.
package breaker

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/pipeline"
)

// Kind is the breaker's kind.
var Kind = pipeline.Kind{Name: "breaker", Place: pipeline.PlaceBreaker}

// A Breaker is the policy, and the circuit that is its state.
type Breaker struct{ base }

// base is what a Breaker and a [Shadow] have in common.
type base struct {
	lockedCircuit
	membership atomic.Pointer[Membership] // nil while the breaker is alone
	mistakes   []pipeline.Mistake
	held       atomic.Int64 // calls
	shadow     bool
}

// New returns a closed breaker. Build reports any mistake in c.
func New(c Config) *Breaker {
	b := new(Breaker)
	b.init(c)
	return b
}

func (b *base) init(c Config) {
	first := &generation{config: new(c.withDefaults()), follower: b.newFollower(&c), number: 1, since: time.Now()}
	b.mistakes, b.circuit = c.mistakes(), circuit{generation: first, evidence: evidence{window: newWindow(first.config)}}
	b.current.Store(first)
}

func (b *base) newFollower(c *Config) *follower {
	if !c.Adaptive {
		return nil
	}
	return &follower{base: b}
}

// Config returns the settings in force, with the defaults filled in.
func (b *base) Config() Config { return *b.current.Load().config }

// ForceOpen refuses every call until [Breaker.Reset], or another override.
func (b *Breaker) ForceOpen() { b.override(Open, CauseForced) }

// ForceClosed admits every call until [Breaker.Reset], or another override.
func (b *Breaker) ForceClosed() { b.override(Closed, CauseForced) }

// Reset lifts any override, and starts the circuit closed and empty.
func (b *Breaker) Reset() { b.override(Closed, CauseReset) }

func (b *Breaker) override(to State, cause Cause) {
	b.updateNow(nil, func(c *circuit) *transition { return c.moveTo(to, cause, 0) })
}

// Watch calls f as Config.OnChange is called, for changes made before stop is.
// f also hears of an override or a reset that leaves the state as it was.
func (b *Breaker) Watch(f func(Change)) (stop func()) { return b.notifier.watch(f) }

// Kind implements [pipeline.Policy].
func (b *Breaker) Kind() pipeline.Kind { return Kind }

// Validate implements [pipeline.Validator].
func (b *base) Validate() []pipeline.Mistake { return b.mistakes }

// Settings implements [pipeline.Describer].
func (b *base) Settings() []slog.Attr { return setting.List(b.Config()) }

// Audience implements [pipeline.Broadcaster].
func (b *base) Audience() *pipeline.Audience { return &b.audience }

// Reconfigure implements [pipeline.Reconfigurer]. The state, the time left in
// it and the window's contents carry over.
func (b *Breaker) Reconfigure(next pipeline.Policy) bool {
	n, ok := next.(*Breaker)
	return ok && b.reconfigure(n.Config())
}

func (b *base) reconfigure(next Config) bool {
	b.update(nil, func(c *circuit) *transition { c.reconfigure(&next, b.newFollower(&next)); return nil })
	return true
}

// Levels implements [pipeline.Leveler], with "state": 1 for the present one,
// and 0 for the others. An adaptive breaker also has "held", in calls. Levels
// runs no callback, so a collector may hold a lock.
func (b *base) Levels() []pipeline.Level {
	g := b.current.Load()
	now := g.state
	if g.waitOver() {
		now = HalfOpen
	}
	levels := make([]pipeline.Level, HalfOpen+1)
	for s := range HalfOpen + 1 {
		levels[s] = pipeline.Level{Name: "state", State: s.String()}
	}
	levels[now].Value = 1
	if g.follower != nil {
		levels = append(levels, pipeline.Level{Name: "held", Value: b.held.Load()})
	}
	return levels
}

// forgottenAfter is how long a circuit must have waited in vain for a probe
// before its outage is too old to be worth remembering.
const forgottenAfter = 10 * time.Minute

// Idle implements [pipeline.Idler]: with no override, and either admitting all
// traffic or half-open for ten minutes.
func (b *Breaker) Idle() bool {
	g := b.current.Load()
	if g.state == Closed {
		return !g.forced() && b.held.Load() == 0 && (g.admitsAll() || g.age() >= g.lasts)
	}
	return !g.forced() && g.age()-g.lasts >= forgottenAfter
}

// Enter implements [pipeline.Policy].
func (b *Breaker) Enter(call *pipeline.Call) (pipeline.Ticket, error) {
	if b.current.Load().mayHold() {
		if err := b.hold(call); err != nil {
			return 0, err
		}
	}
	t, refuser := b.enter(call)
	if refuser != nil {
		return 0, refuse(call, refuser)
	}
	return t, nil
}

// enter returns a ticket, or the generation that refuses the call.
func (b *base) enter(call *pipeline.Call) (pipeline.Ticket, *generation) {
	g := b.current.Load()
	t, ok := g.ticket(0), g.admitsAll()
	if !ok {
		if g == b.refusing.Load() || g.refusesAll() {
			return 0, g
		}
		changed := b.update(call, func(c *circuit) *transition {
			change := c.advance()
			t, ok = c.admit(b.mayProbe(c))
			g = c.generation
			return change
		})
		if !ok {
			if changed { // if it had been admitted, Exit would deliver
				call.Later(b.notifier.deliver)
			}
			return 0, g
		}
	}
	if g.follower != nil {
		call.Follow(g.follower)
	} else if g.config.SlowCall > 0 {
		call.Measure()
	}
	if isProbe(t) {
		call.Report("probed")
	} else {
		call.Admit()
	}
	return t, nil
}

// Refuse implements [pipeline.Refuser].
func (b *Breaker) Refuse(call *pipeline.Call) error {
	g := b.current.Load()
	refuses := g.refusesAll()
	if !refuses && g.state != Closed {
		b.updateNow(call, func(c *circuit) *transition {
			change := c.advance()
			g, refuses = c.generation, c.state != Closed && !b.mayProbe(c)
			return change
		})
	}
	if refuses {
		return refuse(call, g)
	}
	return nil
}

func refuse(call *pipeline.Call, g *generation) error {
	g.refused.Add(1)
	if call.Observed() {
		figures := []slog.Attr{slog.String("state", g.state.String()), slog.Duration("wait", g.refusal.RetryAfter()), slog.Bool("forced", true)}
		if !g.forced() {
			figures = figures[:2]
		}
		call.Report("rejected", figures...)
	}
	return g.refusal
}

// MayRepeat implements [pipeline.Gatekeeper]: not a probe, and not if the
// circuit has opened since the call came in.
func (b *Breaker) MayRepeat(_ *pipeline.Call, t pipeline.Ticket) bool {
	return !isProbe(t) && b.current.Load().lastOpen < generationOf(t)
}

// Exit implements [pipeline.Policy].
func (b *base) Exit(call *pipeline.Call, t pipeline.Ticket) {
	if call.Succeeded() && b.fastPath.Load() {
		if config := b.current.Load().config; config.SlowCall == 0 || !config.isSlow(call.Result().Waited) {
			return
		}
	}
	changed := b.update(call, func(c *circuit) *transition { return c.record(t, call.Result()) })
	if isProbe(t) {
		b.changed.Broadcast() // its place is free
	}
	if changed || isProbe(t) { // a probe may have made the change to half-open
		b.notifier.deliverAfter(call)
	}
}

// Revise implements [pipeline.Reviser]: a body that was cut short is a failure
// after all.
func (b *base) Revise(call *pipeline.Call, t pipeline.Ticket) {
	if f := b.current.Load().follower; f != nil && generationOf(t) > 0 {
		f.bodyEnded(call)
	}
	if call.Succeeded() && b.fastPath.Load() {
		return
	}
	if b.update(call, func(c *circuit) *transition { return c.revise(t, call.Result()) }) {
		b.notifier.deliverAfter(call)
	}
}
