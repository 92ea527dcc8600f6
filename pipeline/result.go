package pipeline

import "time"

// A Result is where a call stands, as a policy's Exit sees it.
type Result struct {
	// Err is what the caller will get unless another attempt is made.
	Err error
	// Waited is how long the last attempt waited for the dependency. It is
	// known after [Call.Measure], and for an error if Limited; else it is zero.
	Waited time.Duration
	// End is how the latest try ended.
	End End
	// Health is what the last attempt that finished says of the dependency.
	Health Health
	// Retryable is whether another attempt would be safe, and could help.
	Retryable bool
	// MayHaveRun is whether it is not Retryable only because the answer was
	// lost, or because the attempt sent a write.
	MayHaveRun bool
	// Limited is whether the last attempt ran under a [Limit].
	Limited bool
	// Provisional marks a success under [Open], which may yet be overturned.
	Provisional bool
}

// An End is the way in which a try came to an end.
type End uint8

// The ways in which a try ends.
const (
	Returned        End = iota // the function returned, with or without an error
	Refused                    // a policy further in would not let it through
	CallerCancelled            // the caller's context was cancelled
	CallerTimedOut             // the caller's own deadline passed
	Panicked                   // a panic, or runtime.Goexit

	running // the function has yet to return; no Exit sees this
)

// Health is the evidence that a call gives about its dependency.
type Health uint8

// The kinds of evidence.
const (
	Untried      Health = iota // the function has not run
	Unanswered                 // the caller gave up before any attempt finished
	Inconclusive               // an error that says nothing either way
	Healthy                    // a success, or an expected error
	Unhealthy                  // a failure
)

// An Outcome sums up a call or an attempt, for telemetry.
type Outcome uint8

// The outcomes.
const (
	Success   Outcome = iota // no error, or an expected one
	Failure                  // any other error, or a panic
	Rejected                 // refused before the function ever ran
	Cancelled                // ended by the caller's cancellation or deadline
)

// String returns "success", "failure", "rejected" or "cancelled".
func (o Outcome) String() string {
	return [...]string{"success", "failure", "rejected", "cancelled"}[o]
}

// Outcome sums up r.
func (r Result) Outcome() Outcome {
	switch {
	case r.End == Returned && r.Health == Healthy:
		return Success
	case r.End == Refused && r.Health == Untried:
		return Rejected
	case r.End == CallerCancelled || r.End == CallerTimedOut:
		return Cancelled
	}
	return Failure
}
