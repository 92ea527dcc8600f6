package breaker

import (
	"errors"
	"fmt"
	"time"
)

// ErrOpen is the reason for refusing a call while the circuit is open, or
// half-open with every probe's place taken, or while an adaptive breaker suspects
// an outage. [pipeline.RetryDelay] tells when to try again.
var ErrOpen = errors.New("circuit is open")

// An OpenError is a refusal's details. Find it with [errors.As]. Many calls
// share one, so do not change it.
type OpenError struct {
	// State is Closed for a call that was refused during Config.RampUp, or
	// on suspicion.
	State State
	// Suspected is whether the circuit is closed, but an outage is suspected and
	// the call could not be held any longer.
	Suspected bool
	// NextProbe is when an open circuit admits a call again. It is zero in the
	// other states, and while the circuit is forced open.
	NextProbe time.Time
}

func (e *OpenError) Error() string {
	switch {
	case e.Suspected:
		return "an outage is suspected, and the call cannot wait any longer"
	case e.State == HalfOpen:
		return "circuit is open to probes only"
	case e.State == Closed:
		return "circuit is open to part of the traffic while it recovers"
	case e.NextProbe.IsZero():
		return "circuit is open until it is reset"
	}
	return fmt.Sprintf("circuit is open; next probe in %v", e.RetryAfter().Round(time.Millisecond))
}

// Unwrap returns [ErrOpen].
func (e *OpenError) Unwrap() error { return ErrOpen }

// ErrorType returns "circuit_open", for [pipeline.ErrorType].
func (e *OpenError) ErrorType() string { return "circuit_open" }

// RetryAfter returns the time until NextProbe. Without one it suggests a wait:
// a second while forced open, and 250 ms in any other state.
func (e *OpenError) RetryAfter() time.Duration {
	switch {
	case e.State != Open:
		return 250 * time.Millisecond
	case e.NextProbe.IsZero():
		return time.Second
	}
	return max(time.Until(e.NextProbe), 0)
}
