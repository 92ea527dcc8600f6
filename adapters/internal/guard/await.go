package guard

import (
	"context"
	"errors"
	"time"
)

// Await runs transfer, a read from or a write to a handler's client, and stops
// waiting for it at ctx's deadline, so that a stalled client keeps no slot
// beyond the total timeout. It returns nil if transfer returned, and passes on
// its panic.
//
// After an error, which matches [context.DeadlineExceeded], transfer may still
// be running on another goroutine: leave alone whatever it uses. Once the
// deadline has passed, no further transfer is started.
func Await(ctx context.Context, transfer func()) error {
	deadline, ok := ctx.Deadline()
	if !ok {
		transfer()
		return nil
	}
	if time.Until(deadline) <= 0 {
		return expired(ctx)
	}
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		transfer()
	}()
	select {
	case value := <-panicked:
		return passOn(value)
	case <-ctx.Done():
	}
	// A cancellation leaves the transfer to end in its own way, until the deadline.
	select {
	case value := <-panicked:
		return passOn(value)
	case <-time.After(time.Until(deadline)):
		return expired(ctx)
	}
}

// passOn repeats a transfer's panic, if it had one.
func passOn(panicked any) error {
	if panicked != nil {
		panic(panicked)
	}
	return nil
}

// expired returns the error for a context whose deadline has passed.
func expired(ctx context.Context) error {
	<-ctx.Done() // its own timer may be a moment behind
	if cause := context.Cause(ctx); errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return context.DeadlineExceeded
}
