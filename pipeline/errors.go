package pipeline

import (
	"context"
	"errors"
	"fmt"
	"reflect"
)

// ErrRejected matches the error of a call that a policy refused. It is a
// promise that the function never ran, so even a payment is safe to send again.
var ErrRejected = errors.New("call rejected")

// errPanicked stands in, for policies and observers, for a panic on its way
// to the caller.
var errPanicked error = panicked{}

type panicked struct{}

func (panicked) Error() string     { return "panic or runtime.Goexit" }
func (panicked) ErrorType() string { return "panic" }

// A refusal is the error of a call whose function never ran.
type refusal struct {
	pipeline string
	reason   error
}

func (r *refusal) Error() string { return fmt.Sprintf("%s: %v", r.pipeline, r.reason) }
func (r *refusal) Unwrap() error { return r.reason }
func (r *refusal) Timeout() bool { return isTimeout(r.reason) }

func (r *refusal) Is(target error) bool {
	return target == ErrRejected || target == errRefusal || target == errMarked
}

// refusal wraps reason and remembers the result, so that a policy that
// refuses again with the same error causes no allocation.
func (s *stage) refusal(p *Pipeline, reason error) error {
	r := &refusal{p.label(), reason}
	// Only pointers are safe to compare. A context's error is a refusal this
	// time, and may be the caller's own the next.
	if reflect.TypeOf(reason).Kind() == reflect.Pointer &&
		!errors.Is(reason, context.Canceled) && !errors.Is(reason, context.DeadlineExceeded) {
		s.lastRefusal.Store(r)
	}
	return r
}

// explained is an error that a policy acted on.
type explained struct {
	pipeline     identity
	reason, last error
}

func (e *explained) Error() string { return e.pipeline.label() + ": " + e.text() }

// text says nothing twice: not the pipeline's name, and not a last error that
// is only the reason's own cause.
func (e *explained) text() string {
	if last, ok := e.last.(*explained); ok && last.pipeline == e.pipeline { //nolint:errorlint // only directly inside
		return fmt.Sprintf("%v: %v", e.reason, last.text())
	}
	if cause := innermost(e.reason); cause.Error() == e.last.Error() {
		return e.reason.Error()
	}
	return fmt.Sprintf("%v: %v", e.reason, e.last)
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (e *explained) Unwrap() []error { return []error{e.reason, e.last} }
func (e *explained) Timeout() bool   { return isTimeout(e.reason) || isTimeout(e.last) }
func (e *explained) inner() error    { return e.last }

// Ran withdraws the promise of [ErrRejected] from err, which goes on matching
// everything else that it did. Use it when a refusal ends a larger operation,
// part of which has run. A pipeline does this to its function's errors itself.
func Ran(err error) error {
	if !errors.Is(err, ErrRejected) {
		return err
	}
	return &ran{err}
}

// ran has no Unwrap, which would lead errors.Is to ErrRejected.
type ran struct{ err error }

func (r *ran) Error() string      { return r.err.Error() }
func (r *ran) As(target any) bool { return errors.As(r.err, target) }
func (r *ran) Timeout() bool      { return isTimeout(r.err) }
func (r *ran) inner() error       { return r.err }

func (r *ran) Is(target error) bool {
	return target == errRefusal || target == errMarked || target != ErrRejected && errors.Is(r.err, target)
}

type timeouter interface {
	error
	Timeout() bool
}

// isTimeout backs our Timeout methods, which exist because url.Error and
// os.IsTimeout do not unwrap.
func isTimeout(err error) bool {
	t, ok := errors.AsType[timeouter](err)
	return ok && t.Timeout()
}
