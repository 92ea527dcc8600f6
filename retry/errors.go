package retry

import (
	"errors"
	"fmt"

	"github.com/seawall-go/seawall/pipeline"
)

// ErrExhausted matches the error of a call that could have been retried and
// was not; that error matches the last attempt's too. A pipeline further out
// does not retry it, so attempts never multiply.
var ErrExhausted = pipeline.NoRetry(errors.New("retries exhausted"))

// A Reason is why retry gave up.
type Reason string

// The reasons for giving up.
const (
	ReasonAttempts   Reason = "attempts"    // MaxAttempts, or the end of a BackOff
	ReasonBudget     Reason = "budget"      // the Budget is empty
	ReasonFutile     Reason = "futile"      // under Adaptive, such retries have lately all failed
	ReasonDeadline   Reason = "deadline"    // the wait would outlast the deadline
	ReasonRetryAfter Reason = "retry_after" // the error asked for more than MaxDelay
	ReasonCircuit    Reason = "circuit"     // the circuit opened, or the call is a probe
	ReasonRefused    Reason = "refused"     // a policy further in refused the retry
)

var explanations = map[Reason]string{
	ReasonAttempts:   "no attempts left",
	ReasonBudget:     "retry budget is empty",
	ReasonFutile:     "recent retries have not helped",
	ReasonDeadline:   "next wait would outlast the deadline",
	ReasonRetryAfter: "RetryAfter is above MaxDelay",
	ReasonCircuit:    "circuit allows no more",
	ReasonRefused:    "retry was refused",
}

// An ExhaustedError tells why retry gave up. Find it with [errors.As].
type ExhaustedError struct {
	Reason   Reason
	Attempts int
}

func (e *ExhaustedError) Error() string {
	plural := "s"
	if e.Attempts == 1 {
		plural = ""
	}
	return fmt.Sprintf("gave up after %d attempt%s (%s)", e.Attempts, plural, explanations[e.Reason])
}

// Unwrap returns [ErrExhausted].
func (e *ExhaustedError) Unwrap() error { return ErrExhausted }
