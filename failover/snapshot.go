package failover

import (
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// A State is how a target stands.
type State uint8

// The states.
const (
	InUse     State = iota // it has its share, or stands by
	Returning              // its share is growing
	Slow                   // under Spread, it gets only probes and retries
	SetAside               // it gets only probes, unless no other is left
)

// String returns "in_use", "returning", "slow" or "set_aside".
func (s State) String() string { return [...]string{"in_use", "returning", "slow", "set_aside"}[s] }

// A Cause is why a target left use.
type Cause string

// The causes.
const (
	CauseFailing  Cause = "failing"
	CauseNoAnswer Cause = "no_answer"
	CauseSlow     Cause = "slow"
)

// A Status is one target at one moment.
type Status struct {
	// Name is the target without its credentials, path or query.
	Name  string
	State State
	// Cause and Since tell why and when it left use. They are zero while it is InUse.
	Cause Cause
	Since time.Time
	// InFlight counts its attempts, and their open bodies and streams.
	InFlight int64
	// Usual is the mean time of its answers, or zero before the first.
	Usual time.Duration
}

// Snapshot returns each target's status, in the order of [Config].
func (f *Failover) Snapshot() []Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	targets, now := f.roster.Load().targets, clock.Now()
	all := make([]Status, len(targets))
	for i, t := range targets {
		s := &all[i]
		s.Name, s.InFlight, s.Usual = t.name, t.inFlight.Load(), t.monitor.Assess(0).Usual
		if t.state != InUse && !t.rampIsOver(now) {
			s.State, s.Cause, s.Since = t.state, t.cause, time.Now().Add(t.since-now)
		}
	}
	return all
}

// Levels implements [pipeline.Leveler], with "targets": how many are in each state.
func (f *Failover) Levels() []pipeline.Level {
	levels := make([]pipeline.Level, SetAside+1)
	for s := range SetAside + 1 {
		levels[s] = pipeline.Level{Name: "targets", State: s.String()}
	}
	for _, target := range f.Snapshot() {
		levels[target.State].Value++
	}
	return levels
}

// forgottenAfter is how long without a call makes trouble too old to remember.
const forgottenAfter = 10 * time.Minute

// Idle implements [pipeline.Idler]: every target is in use, or no attempt has
// ended for ten minutes.
func (f *Failover) Idle() bool {
	return !f.unsettled.Load() || clock.Now()-time.Duration(f.reviewed.Load()) >= forgottenAfter
}
