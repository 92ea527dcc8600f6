package pipeline

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// A Class is what an error means to the policies. See [Builder.Classify].
type Class uint8

// The classes, each with the marks that have the same effect.
const (
	ClassDefault   Class = iota // no opinion: the marks decide
	ClassExpected               // not retried, a success: Expected
	ClassFailure                // retried even if the answer was lost, a failure
	ClassNoRetry                // not retried, a failure: NoRetry
	ClassUncounted              // retried even if the answer was lost, not counted
	ClassIgnored                // not retried, not counted: NoRetry and Uncounted
)

// judge decides what an attempt's error means, once, for every policy. own is
// the function's error, and err is that with any timeout that had passed.
// earlier is what the attempts before it said of the dependency.
func (c *Call) judge(own, err error, earlier Health) {
	r := &c.result
	err, repeatable := spendRepeatable(err)
	if IsExpected(err) {
		r.Err, r.End, r.Health = err, Returned, Healthy
		return
	}
	if end := c.callerEnd(); end != Returned {
		r.Err, r.End, r.Health = err, end, max(earlier, Unanswered)
		return
	}
	marked := errors.Is(err, errMarked) // most are not, which spares a search for each mark
	class, classified := c.classify(err, marked)
	r.Err, r.End, r.Health = err, Returned, class.health()
	if class == ClassExpected && !classified {
		r.Err = asAnswer(own) // callers compare answers with ==
	}
	if class != ClassFailure && class != ClassUncounted || marked && errors.Is(err, errNoRetry) {
		return
	}

	r.MayHaveRun = !classified && !c.idempotent && answerWasLost(own, !repeatable && c.limits.anyExceeded())
	r.Retryable, c.latest.repeatable = !r.MayHaveRun, repeatable
	c.forbidIfWritten()
}

// classify also reports whether the class came from the user's classifier.
func (c *Call) classify(err error, marked bool) (Class, bool) {
	if c.plan.classify != nil {
		if class := c.plan.classify(err); class != ClassDefault {
			return class, true
		}
	}
	return classByMarks(err, marked), false
}

func (c Class) health() Health {
	switch c {
	case ClassExpected:
		return Healthy
	case ClassUncounted, ClassIgnored:
		return Inconclusive
	default:
		return Unhealthy
	}
}

// anyPermanent matches every error from backoff.Permanent, by that type's Is.
var anyPermanent error = new(backoff.PermanentError)

// classByMarks leaves NoRetry to judge, which applies it over any classifier.
func classByMarks(err error, marked bool) Class {
	switch {
	case errors.Is(err, sql.ErrNoRows) && !hasLostSibling(err):
		return ClassExpected
	case marked && errors.Is(err, errRefusal), errors.Is(err, anyPermanent):
		return ClassIgnored
	case marked && errors.Is(err, errUncounted):
		return ClassUncounted
	}
	class := classOfReply(err)
	if class == ClassExpected {
		if _, deferred := RetryDelay(err); deferred {
			return ClassFailure // whoever asks for a wait wants another attempt
		}
	}
	return class
}

// callerEnd tells how the caller's context has ended, or Returned if it has not.
func (c *Call) callerEnd() End {
	err := c.ctx.Err()
	if errors.Is(err, context.Canceled) {
		return CallerCancelled
	}
	// A socket or a server that was given the deadline can act on it a moment
	// before the context's own timer does.
	if deadline, ok := c.ctx.Deadline(); err != nil || ok && time.Until(deadline) <= 0 {
		return CallerTimedOut
	}
	return Returned
}
