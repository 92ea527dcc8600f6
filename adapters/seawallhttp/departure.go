package seawallhttp

import (
	"context"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

// A departure is what net/http told of sending an attempt's request. A nil one
// knows nothing.
type departure struct {
	hooks  httptrace.ClientTrace
	sought atomic.Bool
	// connections counts those that may have carried the request.
	connections atomic.Int32
	flaw        atomic.Pointer[error]
	replays     replayGuard
}

// traceDeparture also prevents replays of guarded, unless that is nil.
func traceDeparture(ctx context.Context, guarded *exchange) (context.Context, *departure) {
	d := new(departure)
	d.hooks.GetConn = func(string) {
		d.sought.Store(true)
		d.replays.beforeSend()
	}
	d.hooks.GotConn = func(httptrace.GotConnInfo) {
		d.connections.Add(1)
		d.replays.beforeSend()
	}
	d.hooks.WroteRequest = func(wrote httptrace.WroteRequestInfo) {
		switch {
		case wrote.Err == nil:
		case malformed(wrote.Err):
			d.flaw.Store(new(wrote.Err))
		case isDecline(wrote.Err.Error()):
			d.replays.unanswered.Store(false)
		}
	}
	if guarded != nil {
		d.guard(guarded)
	}
	return httptrace.WithClientTrace(ctx, &d.hooks), d
}

// neverLeft is proof that the server saw nothing of a request that failed with
// err, or declined it.
//
// No error alone can be that: net/http replays some requests by itself, so even a
// dial error may follow a send. But in HTTP/1 and HTTP/2 alike it reports GotConn,
// on the goroutine of RoundTrip, before it writes a byte. A base that never
// reports GetConn is not net/http, and proves nothing.
func (d *departure) neverLeft(err error) bool {
	if d == nil || !d.sought.Load() {
		return false
	}
	n := d.connections.Load()
	return n == 0 || n == 1 && closedWhileIdle(err)
}

// closedWhileIdle knows the two errors, which have no types, with which HTTP/1
// closes a connection that has no request on it yet.
func closedWhileIdle(err error) bool {
	text := err.Error()
	return text == "http: server closed idle connection" || strings.HasPrefix(text, "readLoopPeekFailLocked: ")
}

// cause returns the flaw in the request that led to err, or else err. HTTP/1
// finds some only as it writes, closes the connection, and may report just that.
func (d *departure) cause(err error) error {
	switch {
	case d == nil:
		return err
	case d.flaw.Load() != nil:
		return *d.flaw.Load()
	}
	return d.replays.explain(err)
}
