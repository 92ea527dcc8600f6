package seawallgrpc

import (
	"errors"
	"fmt"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/descriptorpb"
)

// ErrConflictAfterRetry matches the error of a call that was sent more than once,
// and met an AlreadyExists or an Aborted that its own other attempt may have
// caused. The call may have run, or may still be running. Its code is Unknown.
var ErrConflictAfterRetry = errors.New("seawallgrpc: the call may have run: it was sent again, and met a conflict")

func (c *call) countRuns(delta int32) int32 { return atomic.AddInt32(&c.mayHaveRun, delta) }

// isOwnConflict takes note of how an attempt failed, and reports whether that is
// a conflict which another attempt at the call may have caused.
func (c *call) isOwnConflict(code codes.Code, neverRan bool) bool {
	switch {
	case code == codes.AlreadyExists, code == codes.Aborted:
		return c.countRuns(-1) > 0 && declaredLevel(c.method) != descriptorpb.MethodOptions_NO_SIDE_EFFECTS
	case neverRan, code == codes.ResourceExhausted:
		c.countRuns(-1)
	}
	return false
}

// conflictAfterRetry hides st's code, which the caller would take for the answer.
func conflictAfterRetry(st *status.Status) *attemptError {
	err := fmt.Errorf("%w (%v: %s)", ErrConflictAfterRetry, st.Code(), st.Message())
	return &attemptError{statusError{status.New(codes.Unknown, err.Error()), err}}
}
