// Package failover sends each attempt to one of several targets, such as read
// replicas, regions or providers, and routes around those in trouble.
//
// The function reads its target with [Target]. A retry or a hedge goes to one
// that the call has not tried; failover itself never repeats or refuses a call.
// A target that fails or hangs is set aside, probed now and then, and brought
// back gradually. While none is left, attempts go to each in turn.
package failover

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// Kind is the failover policy's kind. It stands inside the rate limit, so that a
// target is chosen after any wait.
var Kind = pipeline.Kind{Name: "failover", Place: pipeline.PlaceRateLimit.Inside()}

// A Failover is the policy. Its state is what it knows of each target.
type Failover struct {
	mistakes []pipeline.Mistake
	audience pipeline.Audience
	roster   atomic.Pointer[roster]

	// unsettled is whether any target is not simply in use.
	unsettled atomic.Bool
	// badNews counts failures, at any target, since the last success at any.
	badNews atomic.Int32
	// turn is where Spread starts to look, so that equals take turns.
	turn atomic.Int32
	// reviewed and slowAbove are of the latest review.
	reviewed, slowAbove atomic.Int64

	mu      sync.Mutex
	lastID  int64
	calls   int64 // made while unsettled, to pace probes by
	uses    int64 // attempts placed under the lock, to take turns by
	changes []change
}

type targetKey struct{}

// Target returns the target of the attempt that ctx belongs to, as it is written
// in [Config]. It is empty outside any.
func Target(ctx context.Context) string {
	if t, ok := ctx.Value(targetKey{}).(*target); ok {
		return t.address
	}
	return ""
}

// New returns a failover with every target in use. Build reports any mistake in c.
func New(c Config) *Failover {
	f := &Failover{mistakes: c.mistakes()}
	c.Targets = c.Targets[:min(len(c.Targets), maxTargets)] // more are a mistake
	f.roster.Store(new(roster))
	f.reviewed.Store(int64(clock.Now() - reviewEvery))
	f.slowAbove.Store(int64(never))
	f.configure(c)
	return f
}

// Config returns the settings in force. Its targets are whole, credentials and all.
func (f *Failover) Config() Config { return f.roster.Load().config() }

// Targets yields those of [Failover.Config], with no copy.
func (f *Failover) Targets() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, t := range f.roster.Load().targets {
			if !yield(t.address) {
				return
			}
		}
	}
}

// Kind implements [pipeline.Policy].
func (f *Failover) Kind() pipeline.Kind { return Kind }

// Validate implements [pipeline.Validator].
func (f *Failover) Validate() []pipeline.Mistake { return f.mistakes }

// Audience implements [pipeline.Broadcaster].
func (f *Failover) Audience() *pipeline.Audience { return &f.audience }

// Settings implements [pipeline.Describer]. It shows no credentials.
func (f *Failover) Settings() (settings []slog.Attr) {
	r := f.roster.Load()
	if len(r.targets) > 0 {
		settings = append(settings, slog.Any("targets", newRedactedList(r.config().Targets, r.names)))
	}
	if r.spread {
		settings = append(settings, slog.Bool("spread", true))
	}
	return settings
}

// Reconfigure implements [pipeline.Reconfigurer]. A target that stays keeps its
// state, wherever it moves in the list.
func (f *Failover) Reconfigure(next pipeline.Policy) bool {
	n, ok := next.(*Failover)
	if ok {
		f.configure(n.Config())
	}
	return ok
}

// Enter implements [pipeline.Policy].
func (f *Failover) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	hint := routing.HintFor(c.Context(), f)
	if hint == routing.Bypass {
		c.Report("bypassed")
		return 0, nil
	}
	r := f.roster.Load()
	index, routine := 0, false
	pipeline.Shared(c, func(j *journey) { index, routine = f.chooseQuickly(r, j) })
	if !routine {
		return f.enterWithCare(c, hint), nil
	}
	c.Admit(slog.String("target", r.names[index]))
	return r.targets[index].take(c, index), nil
}

// enterWithCare is for a call's later attempts, and for times of trouble.
func (f *Failover) enterWithCare(c *pipeline.Call, hint routing.Hint) pipeline.Ticket {
	at := stakeOf(hint, !c.MayRepeat())
	var (
		chosen         *target
		index          int
		name, decision string
		changes        []change
	)
	pipeline.Shared(c, func(j *journey) {
		changes = f.update(func(r *roster, now time.Duration) {
			if hint != routing.Stay || j.latest == nil {
				index, decision = f.chooseWithCare(r, j, at, now)
				j.goTo(r.targets[index])
			}
			chosen, name = j.latest, j.latest.name
		})
	})
	if f.announce(c, changes); decision == "" {
		c.Admit(slog.String("target", name))
	} else {
		c.Report(decision, slog.String("target", name))
	}
	return chosen.take(c, index)
}

// take makes t the target of the call's next attempt. The ticket has t's id, and
// the index at which to look for it first.
func (t *target) take(c *pipeline.Call, index int) pipeline.Ticket {
	t.inFlight.Add(1)
	c.WithValue(targetKey{}, t)
	c.Follow(t)
	return pipeline.Ticket(t.id*maxTargets + int64(index))
}

// HoldsUntilWorkEnds implements [pipeline.Holder]: an open body is in flight.
func (f *Failover) HoldsUntilWorkEnds() {}

// Exit implements [pipeline.Policy].
func (f *Failover) Exit(_ *pipeline.Call, ticket pipeline.Ticket) {
	if t := f.roster.Load().holderOf(ticket); t != nil {
		t.inFlight.Add(-1)
	}
}

// Revise implements [pipeline.Reviser]: bodies that keep being cut short count
// against their target.
func (f *Failover) Revise(c *pipeline.Call, ticket pipeline.Ticket) {
	if t := f.roster.Load().holderOf(ticket); t != nil {
		t.bodyEnded(c)
	}
}

// A change is a target's change of state, on its way to observers.
type change struct {
	decision string
	figures  []slog.Attr
}

// update runs do under the lock, and returns the changes that it made.
func (f *Failover) update(do func(r *roster, now time.Duration)) (changes []change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do(f.roster.Load(), clock.Now())
	if changes, f.changes = f.changes, nil; changes != nil {
		f.noteSettled()
	}
	return changes
}

func (f *Failover) noteSettled() {
	f.unsettled.Store(slices.ContainsFunc(f.roster.Load().targets, func(t *target) bool { return t.state != InUse }))
}

func (f *Failover) announce(c *pipeline.Call, changes []change) {
	for _, each := range changes {
		f.audience.Announce(c, each.decision, each.figures...)
	}
}
