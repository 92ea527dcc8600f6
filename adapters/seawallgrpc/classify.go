package seawallgrpc

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// marshalFailed begins an error of gRPC's that has no type to tell it by.
const marshalFailed = "grpc: error while marshaling"

// judge tells the pipeline what an attempt's error means, and whether it is
// safe to resend the call.
func (c *call) judge(a *attempt, err error) error {
	if err == nil {
		return nil
	}
	neverRan, marked := c.mark(a, err)
	return a.send.Failed(marked, neverRan)
}

// judgeLate is judge for an error that goes straight to the caller, from a
// stream that can no longer be resent.
func (c *call) judgeLate(a *attempt, err error) error {
	neverRan, marked := c.mark(a, err)
	return a.send.Ended(marked, neverRan)
}

// mark adds to err its class and any pushback, and reports whether there is
// proof that the attempt did not run.
func (c *call) mark(a *attempt, err error) (neverRan bool, marked error) {
	if a.neverLeft() {
		redial(c.cc)
	}
	st := statusOf(err)
	pushback := readPushback(a.trailer, st)
	class := pipeline.ClassDefault
	if c.classify != nil {
		class = c.classify(st)
	}
	if class == pipeline.ClassDefault {
		class = a.classOf(st, pushback)
	}
	stop := pushback.stop || c.configForbidsRetry(err, st.Code(), pushback.wait) || c.isCallersRetry()

	neverRan = pushback.shed || a.neverLeft()
	if c.isOwnConflict(st.Code(), neverRan) {
		err = conflictAfterRetry(st)
		if class == pipeline.ClassExpected {
			class = pipeline.ClassIgnored
		}
	} else {
		err = &attemptError{statusError{st, err}}
	}
	err = mark.As(err, class)
	if pushback.exact {
		err = retry.Exactly(err, pushback.wait)
	} else if pushback.retry {
		err = pipeline.RetryAfter(err, pushback.wait)
	}
	if stop {
		err = pipeline.NoRetry(err)
	}
	return neverRan, err
}

func (a *attempt) classOf(st *status.Status, pushback pushback) pipeline.Class {
	code := st.Code()
	class := classByCode(code)
	switch {
	case a.neverLeft() && code != codes.Unavailable && code != codes.DeadlineExceeded,
		code == codes.Internal && len(a.trailer) == 0 && strings.HasPrefix(st.Message(), marshalFailed):
		return pipeline.ClassIgnored // the client's own trouble, such as bad metadata
	case !pushback.retry:
		return class
	case class == pipeline.ClassFailure || class == pipeline.ClassNoRetry:
		return pipeline.ClassFailure
	}
	return pipeline.ClassUncounted
}

func classByCode(code codes.Code) pipeline.Class { return mark.GRPCClass(uint32(code)) }

// statusOf is the status that gRPC would give err.
func statusOf(err error) *status.Status {
	if st, ok := status.FromError(err); ok {
		return st
	}
	return status.FromContextError(err)
}

// An attemptError is the error of an attempt, named for telemetry by its code.
type attemptError struct{ statusError }

func (e *attemptError) ErrorType() string {
	if e.status.Code() > codes.Unauthenticated { // a server can send any number
		return "grpc." + codes.Unknown.String()
	}
	return "grpc." + e.status.Code().String()
}
