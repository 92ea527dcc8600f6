package pipeline

import (
	"log/slog"
	"time"
)

// A Policy decides whether a call goes on, and learns how it ended. It never
// receives the function: the pipeline makes the call. Many calls use one
// policy at once.
//
// Every Enter that returns a nil error gets exactly one Exit, even if the
// function, or another policy, panics. Neither may keep the [Call].
//
// The other interfaces in this file are abilities that a policy may add.
type Policy interface {
	// Kind names the policy and its place. It never changes.
	Kind() Kind
	// Enter admits the call, or refuses it with an error. It may wait, with
	// [Call.Sleep] or on [Call.Context], and returns the error of either.
	Enter(*Call) (Ticket, error)
	// Exit reads [Call.Result], and gives back whatever Enter took.
	Exit(*Call, Ticket)
}

// A Ticket is a policy's note to itself, from Enter to Exit. See [Local] for
// state that does not fit in one.
type Ticket int64

// A Validator has settings that can be wrong.
type Validator interface {
	// Validate returns every mistake. [Builder.Build] reports them.
	Validate() []Mistake
}

// A Describer tells its settings, for [Pipeline.Describe].
type Describer interface {
	// Settings returns the values in force, defaults included, in snake case.
	Settings() []slog.Attr
}

// A Leveler has quantities that rise and fall, for metrics and the dashboard.
type Leveler interface {
	// Levels returns the same names each time, with their present values.
	Levels() []Level
}

// A Level is one reading from a [Leveler]. Readings of one name are added up
// over the pipelines of one name, so a level is an amount and never a ratio.
type Level struct {
	Name string
	// State, if set, tells apart readings of one Name. It has few values.
	State string
	Value int64
}

// A Reconfigurer keeps its state through [Pipeline.Update].
type Reconfigurer interface {
	// Reconfigure takes over the settings of next, a valid policy of the same
	// kind. If it returns false, next replaces it.
	Reconfigure(next Policy) bool
}

// An Idler has state that it would be unsafe to forget.
type Idler interface {
	// Idle reports whether a new policy could take this one's place without
	// letting in calls that this one would hold back.
	Idle() bool
}

// A Refuser can tell ahead of time that it would refuse a call, so that the
// call need not queue further out first. See [Call.Refusal].
type Refuser interface {
	// Refuse returns what Enter would now return, if that is an error. The
	// error ends the call, so Refuse reports it as Enter would.
	Refuse(*Call) error
}

// A Blocker can tell when it would admit a call, for [Pipeline.Wait].
type Blocker interface {
	// Blocked returns a longest of zero if a call would be admitted now.
	// Otherwise Wait sleeps until changed is closed or longest has passed, and
	// asks again. changed may be nil.
	//
	// woken is false the first time that a Wait asks. After that other waiters
	// may have woken with it, and a policy with one place can admit just one.
	Blocked(woken bool) (changed <-chan struct{}, longest time.Duration)
}

// A Gatekeeper has a say in whether a call that it admitted is repeated by a
// policy further in. See [Call.MayRepeat].
type Gatekeeper interface {
	MayRepeat(*Call, Ticket) bool
}

// A Follower hears of each attempt of a call that its policy admitted with
// [Call.Follow]. Every AttemptStarted that returns gets exactly one AttemptEnded,
// even after a panic.
//
// Hedged attempts reach it concurrently, and one that lost may end after the
// policy's Exit. So it keeps a call's state in [Shared], not [Local].
type Follower interface {
	// AttemptStarted returns a note to AttemptEnded. It must not wait. at is a
	// reading of a monotonic clock: only the difference of two has meaning.
	AttemptStarted(c *Call, at time.Duration) Ticket
	// AttemptEnded reads that attempt's [Call.Result].
	AttemptEnded(*Call, Ticket)
	// BeforeNextTry comes when another try further in is due. As Enter may, it
	// can wait, or refuse with an error. The ticket is Enter's.
	BeforeNextTry(*Call, Ticket) error
}

// A Holder guards something that is in use for as long as the work goes on.
// If the work outlives the call (see [Open], [Race] and [Abandon]), its Exit
// is put off until the work ends, and may then run on another goroutine.
type Holder interface {
	HoldsUntilWorkEnds()
}

// A Reviser wants the last word on a [Result] that was Provisional.
type Reviser interface {
	// Revise runs once, when a result that [Open] returned is done with. The
	// call's Result is then the final one.
	Revise(*Call, Ticket)
}

// A Broadcaster changes state, between calls too, and tells every pipeline
// that uses it.
type Broadcaster interface {
	Audience() *Audience
}

// A Racer paces concurrent attempts under [Race]. Each of them passes through
// the policies further in. started is the number begun in this race so far.
type Racer interface {
	// Stagger returns how long to wait before asking Launch, or false for never.
	Stagger(c *Call, started int) (time.Duration, bool)
	// Launch decides whether one more attempt starts now. After false, none does.
	Launch(c *Call, started int) bool
	// Won tells which attempt succeeded, from 1, and how long the race took.
	Won(c *Call, winner int, elapsed time.Duration)
}
