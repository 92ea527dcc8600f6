package seawallhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"reflect"
	"strings"
	"sync/atomic"
	"time"
)

var (
	errReset    = errors.New("seawallhttp: the server ended the HTTP/2 stream of a write that may have run")
	errDeclined = errors.New("seawallhttp: the server refused the HTTP/2 stream, or is going away")
)

// A replayGuard keeps net/http from repeating a write by itself. Its HTTP/2
// client resends any request after a PROTOCOL_ERROR, which a proxy may send when
// the work is done, just as after a refused stream or a GOAWAY, which promise
// that nothing ran. It does not tell which of them it met, unless the request
// was still being written or has no GetBody.
type replayGuard struct {
	exchange *exchange
	// unanswered is whether the write is on an HTTP/2 stream, with no final
	// response. After one, a base may send it again, to meet a challenge.
	unanswered, tripped atomic.Bool
	// wasUnanswered is for a response that turns out not to be final.
	wasUnanswered atomic.Bool
	writer        atomic.Pointer[writerStack]
}

// guard makes d end x rather than let the base send it a second time.
func (d *departure) guard(x *exchange) {
	g := &d.replays
	g.exchange = x
	d.hooks.WroteHeaderField = func(name string, values []string) {
		if name == ":method" && values[0] != http.MethodGet { // a GET is a look-up by the base
			g.writer.Store(captureWriter())
			g.unanswered.Store(true)
		}
	}
	d.hooks.GotFirstResponseByte = func() { g.wasUnanswered.Store(g.unanswered.Swap(false)) }
	d.hooks.Got1xxResponse = func(int, textproto.MIMEHeader) error {
		g.unanswered.Store(g.wasUnanswered.Load())
		return nil
	}
}

// beforeSend is called as the base turns to a connection. HTTP/2 looks at the
// context after that, and before it writes.
func (g *replayGuard) beforeSend() {
	if g.unanswered.Load() && !g.writer.Load().replaysSafely() {
		g.tripped.Store(true)
		g.exchange.watchdog.Detach()()
	}
}

// explain replaces net/http's account of a replay that did not happen.
func (g *replayGuard) explain(err error) error {
	if _, wanted := replayReason(err); g.tripped.Load() || wanted && g.exchange != nil && !ranNothing(err) {
		return errReset
	}
	return err
}

var inMemoryBody = reflect.TypeOf(io.NopCloser(strings.NewReader("")))

// canWithholdGetBody reports whether a [withholding] base is fit for req.
// Another base may need GetBody, to sign; net/http may close a body that it has
// not read, and then read it, which only those of [http.NewRequest] allow; and
// HTTP/1 needs GetBody to replay a request of which it wrote nothing.
func canWithholdGetBody(base http.RoundTripper, req *http.Request, body io.ReadCloser) bool {
	_, known := base.(*http.Transport)
	return known && req.GetBody != nil && reflect.TypeOf(body) == inMemoryBody && !likelyHTTP1(base, req)
}

// withholding is a base that keeps GetBody from net/http, which then returns its
// reason for a replay instead of making one. If the server ran nothing, the write
// is sent again, as it would have been, even by a pipeline with no retry.
type withholding struct {
	base      http.RoundTripper
	departure *departure
}

// resendPauses come before each resend. They are as many as net/http's, and about
// as long in all, but start shorter: two GOAWAYs in a row are routine under load.
var resendPauses = [...]time.Duration{
	0, 50 * time.Millisecond, 200 * time.Millisecond, time.Second, 4 * time.Second, 16 * time.Second, 42 * time.Second,
}

func (w withholding) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, body := req.Context(), req.Body
	for resends := 0; ; resends++ {
		once := *req
		once.Body, once.GetBody = body, nil
		resp, err := w.base.RoundTrip(&once)
		if err == nil || !ranNothing(err) {
			return resp, err
		}
		w.departure.connections.Store(0)
		w.departure.replays.unanswered.Store(false)
		if resends == len(resendPauses) {
			return nil, errDeclined
		}
		select {
		case <-time.After(resendPauses[resends]):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", errDeclined, context.Cause(ctx))
		}
		if body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
}

// replayReason reads the error, which has no type, with which HTTP/2 gives up a
// replay for want of GetBody.
func replayReason(err error) (string, bool) {
	return strings.CutPrefix(err.Error(), "http2: Transport: cannot retry err [")
}

// isDecline reports whether an HTTP/2 error's text promises that nothing ran.
func isDecline(text string) bool {
	return strings.Contains(text, "REFUSED_STREAM") || strings.Contains(text, "graceful shutdown GOAWAY")
}

func ranNothing(err error) bool {
	if reason, ok := replayReason(err); ok {
		return isDecline(reason)
	}
	// The connection turned out to be unusable before it took the request.
	return err.Error() == "net/http: cannot rewind body after connection loss"
}
