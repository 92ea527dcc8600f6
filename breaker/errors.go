package breaker

import (
	"errors"
	"fmt"
	"time"
)

// ErrOpen is the reason for refusing a call while the circuit is open, or
// half-open with every probe's place taken. [pipeline.RetryDelay] tells when
// to try again.
var ErrOpen = errors.New("circuit is open")

// An OpenError is a refusal's details. Find it with [errors.As]. Many calls
// share one, so do not change it.
type OpenError struct {
	// State is Closed for a call that was refused during Config.RampUp.
	State State
	// NextProbe is when an open circuit admits a call again. It is zero in the
	// other states, and while the circuit is forced open.
	NextProbe time.Time
}

func (e *OpenError) Error() string {
	switch {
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
// a second while forced open, and 250 ms while half-open or ramping up.
func (e *OpenError) RetryAfter() time.Duration {
	switch {
	case e.State != Open:
		return 250 * time.Millisecond
	case e.NextProbe.IsZero():
		return time.Second
	}
	return max(time.Until(e.NextProbe), 0)
}
