package seawallhttp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// An exchange is one attempt: a request, and the response that the base gave.
type exchange struct {
	request  http.Request
	response *http.Response
	idleTimer
	// done ends the attempt's context and frees its slot, if it has one. It is
	// nil while the pipeline sees to that. Only its first call counts.
	done func(error)
	// quiet is whether the response's body may be idle for as long as it likes.
	quiet bool
	// statusInTrailer is whether a gRPC status may yet overturn the response.
	statusInTrailer bool
	// throttled is whether AWS says that it turned the request away.
	throttled bool
	// write and stall are set for the response that the caller gets.
	write bool
	stall *stallTimer

	uploadFailed, closed atomic.Bool
}

func (x *exchange) send(base http.RoundTripper) error {
	x.awaitHeaders()
	resp, err := base.RoundTrip(&x.request)
	x.gotHeaders()
	switch {
	case err != nil:
		if resp != nil && resp.Body != nil {
			_ = resp.Body.Close()
		}
		return x.explain(err)
	case resp == nil:
		return fmt.Errorf("seawallhttp: the base transport, a %T, returned neither a response nor an error", base)
	case resp.Body == nil: // http.Client allows it
		resp.Body = http.NoBody
	}
	x.response = resp
	if err := x.hungUp(); err != nil {
		_ = x.close()
		return err
	}
	return nil
}

// hungUp returns why the attempt's context has ended, if what the server sends
// now may be its reaction to that. Under TLS, HTTP/1 says goodbye before it stops
// reading, and a handler that then gives up sends an empty 200, or a clean end
// to half a body.
func (x *exchange) hungUp() error {
	if x.response.ProtoMajor != 1 || x.response.TLS == nil {
		return nil
	}
	return context.Cause(x.request.Context())
}

func (x *exchange) explain(err error) error {
	// HTTP/2 reports our timeout as a cancellation, which it must not match.
	if errors.Is(err, context.Canceled) && x.watchdog.Err() != nil {
		return context.Cause(x.request.Context())
	}
	// http.Client does this itself, but only for an error with no marks.
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(record.RecordHeader[:]) == "HTTP/" {
		return http.ErrSchemeMismatch
	}
	return err
}

// timedOut reports whether a timeout, ours or the caller's, ended the attempt.
func (x *exchange) timedOut() bool {
	// http.Client's Timeout can end a request a moment before it ends the context.
	deadline, ok := x.request.Context().Deadline()
	return x.watchdog.Err() != nil || ok && time.Until(deadline) <= 0
}

// blamesServer reports whether a failed response is the server's fault.
func (x *exchange) blamesServer() bool {
	return x.response.StatusCode >= http.StatusInternalServerError || x.statusInTrailer
}

// detach keeps a failed response readable after its attempt, with no slot.
func (x *exchange) detach() {
	cancel := x.watchdog.Detach()
	x.done = func(error) { cancel() }
}

func (x *exchange) close() error {
	if x.closed.Swap(true) {
		return nil
	}
	if x.done != nil {
		defer x.done(nil)
	}
	return x.response.Body.Close()
}
