package seawallgrpc

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/timeout"
)

// A statusError gives an error a status. It has to be outermost: for a wrapped
// status, gRPC replaces the server's message with the whole error's text.
type statusError struct {
	status *status.Status
	err    error
}

func (e *statusError) Error() string              { return e.err.Error() }
func (e *statusError) Unwrap() error              { return e.err }
func (e *statusError) GRPCStatus() *status.Status { return e.status }

type hasStatus interface {
	error
	GRPCStatus() *status.Status
}

// finalStatus is the last attempt's status, unless the call ended for a reason
// of the client's own. What a timeout interrupts can fail with any code, so only
// an answer outranks one.
func finalStatus(err error) *status.Status {
	var last *status.Status
	if found, ok := errors.AsType[hasStatus](err); ok {
		last = found.GRPCStatus()
	}
	timedOut := errors.Is(err, timeout.ErrExceeded)
	code := codes.Unavailable
	switch {
	case errors.Is(err, context.Canceled):
		code = codes.Canceled
	case timedOut && !pipeline.IsExpected(err), !timedOut && errors.Is(err, context.DeadlineExceeded):
		code = codes.DeadlineExceeded
	case last != nil:
		return last
	case errors.Is(err, ratelimit.ErrLimited):
		code = codes.ResourceExhausted
	}
	return status.New(code, err.Error())
}

// misconfigured is the error for a key whose pipeline cannot be built.
func misconfigured(err error) error {
	return &statusError{status.New(codes.Internal, err.Error()), pipeline.NoRetry(pipeline.Uncounted(err))}
}
