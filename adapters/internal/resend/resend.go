// Package resend decides whether a request may be sent again, for every adapter.
package resend

import (
	"context"

	"github.com/seawall-go/seawall/pipeline"
)

// A Send is one attempt at sending a request.
type Send struct {
	idempotent bool
	write      pipeline.Write
}

// Begin is called just before a request is sent. Unless the request is
// idempotent, no pipeline that ctx runs under will repeat its function.
//
// ctx is the caller's context. That of the adapter's own attempt would stop the
// adapter's pipeline too, with no need for a mark.
func Begin(ctx context.Context, idempotent bool) Send {
	if idempotent {
		return Send{idempotent: true}
	}
	return Send{write: pipeline.BeginWrite(ctx)}
}

// Failed returns err marked as safe to retry, if the request is idempotent or
// neverRan, and otherwise as not to be retried. neverRan needs proof that the
// request never left, or that the server declined it.
//
// It overrules no [pipeline.NoRetry] that err has or is given afterwards.
func (s *Send) Failed(err error, neverRan bool) error {
	err = s.Ended(err, neverRan)
	if s.idempotent || neverRan {
		return pipeline.Repeatable(err)
	}
	return err
}

// Ended is Failed for an error that goes straight to the caller, as when a stream
// breaks. It adds no [pipeline.Repeatable], which the caller's pipeline would take
// to speak for its whole function, earlier writes included.
func (s *Send) Ended(err error, neverRan bool) error {
	if neverRan {
		s.write.NeverLeft()
	}
	if s.idempotent || neverRan {
		return err
	}
	return pipeline.NoRetry(err)
}
