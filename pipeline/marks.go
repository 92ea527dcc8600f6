package pipeline

import (
	"errors"
	"time"
)

// The marks, which errors.Is finds through any wrapping.
var (
	errExpected  = errors.New("expected")
	errNoRetry   = errors.New("no retry")
	errUncounted = errors.New("uncounted")
	errRefusal   = errors.New("refusal")
	errMarked    = errors.New("marked") // with any of those
)

// Expected marks err as an answer, such as "not found": the dependency is
// well. It is not retried, counts as a success, and calls no fallback.
//
// Like every mark, it survives wrapping, combines with the others, keeps the
// error's text, and leaves nil as nil.
func Expected(err error) error { return mark(err, errExpected) }

// IsExpected reports whether err carries the mark of [Expected].
func IsExpected(err error) bool { return errors.Is(err, errExpected) }

// NoRetry marks err as a failure that must not be repeated. No classifier can
// undo it.
func NoRetry(err error) error { return mark(err, errNoRetry) }

// Repeatable marks err as coming from a function that is safe to run again,
// although the answer was lost or a write has left. It never undoes [NoRetry].
//
// It does not cover a lost answer that is joined to it without the mark.
//
// The mark speaks for the function that returns it. A pipeline further out,
// whose own function may have done more, does not take it as leave to repeat a
// write.
func Repeatable(err error) error {
	if err == nil {
		return nil
	}
	return &repeatable{wrapper: wrapper{err}}
}

type repeatable struct {
	wrapper
	// spent is whether a pipeline has judged the marks inside this one.
	spent bool
}

// spendRepeatable reports whether err has a mark of Repeatable that no pipeline
// has judged yet, and returns err with none.
func spendRepeatable(err error) (error, bool) { //nolint:revive // the error is a value here
	if r, ok := errors.AsType[*repeatable](err); ok && !r.spent {
		return &repeatable{wrapper{err}, true}, true
	}
	return err, false
}

// asAnswer returns a function's error with no mark or promise that its caller
// could mistake for its own, and unwrapped if it can be.
func asAnswer(err error) error {
	if r, ok := err.(*repeatable); ok && !r.spent { //nolint:errorlint // only the outermost can go
		err = r.err
	}
	err, _ = spendRepeatable(Ran(err))
	return err
}

// Uncounted marks err as saying nothing about the dependency's health. It may
// still be retried.
func Uncounted(err error) error { return mark(err, errUncounted) }

// RetryAfter marks err with the least time to wait before another attempt.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &deferred{wrapper{err}, max(d, 0)}
}

// RetryDelay returns how long err asks its receiver to stay away: the time
// given to [RetryAfter], or the time until a policy that refused the call may
// admit one. Any error can tell it, with a method RetryAfter() time.Duration.
func RetryDelay(err error) (time.Duration, bool) {
	if e, ok := errors.AsType[delayer](err); ok {
		return e.RetryAfter(), true
	}
	return 0, false
}

type delayer interface {
	error
	RetryAfter() time.Duration
}

func mark(err, with error) error {
	if err == nil {
		return nil
	}
	return &marked{wrapper{err}, with}
}

// wrapper is an error that reads and matches like the one inside it.
type wrapper struct{ err error }

func (w wrapper) Error() string { return w.err.Error() }
func (w wrapper) Unwrap() error { return w.err }
func (w wrapper) Timeout() bool { return isTimeout(w.err) }
func (w wrapper) inner() error  { return w.err }

type marked struct {
	wrapper
	mark error
}

func (m *marked) Is(target error) bool { return target == m.mark || target == errMarked }

type deferred struct {
	wrapper
	delay time.Duration
}

func (d *deferred) RetryAfter() time.Duration { return d.delay }
