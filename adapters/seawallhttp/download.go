package seawallhttp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
)

// deliver returns the response for the caller, whose request was req.
func (x *exchange) deliver(req *http.Request) *http.Response {
	if resp := x.response; x.isEmpty() {
		_ = x.close()
		resp.Request, resp.Body = req, http.NoBody
		return resp
	}
	// A copy, because the base holds on to its own until the body ends, and so
	// would keep a forgotten one from being collected.
	d := &download{response: *x.response, exchange: x}
	d.response.Request, d.response.Body = req, d
	if isUpgrade(x.response) {
		d.response.Body = upgraded{d}
	}
	d.leakGuard.Store(newLeakGuard(x))
	return &d.response
}

func isUpgrade(resp *http.Response) bool {
	if resp.StatusCode != http.StatusSwitchingProtocols {
		return false
	}
	_, writable := resp.Body.(io.Writer)
	return writable
}

// isEmpty reports whether the response is over, so that it need not be closed.
func (x *exchange) isEmpty() bool {
	resp := x.response
	switch {
	case isUpgrade(resp):
		return false
	case resp.StatusCode == http.StatusNoContent, resp.StatusCode == http.StatusNotModified, x.request.Method == http.MethodHead:
		return true
	case resp.ContentLength != 0:
		return false
	}
	// A base may leave the length unset, and under HTTP/2 trailers can follow a
	// length of zero. When none will, the body is of a type like that of
	// http.NoBody, but not exported.
	return reflect.TypeOf(resp.Body).Size() == 0 || resp.ProtoMajor == 1 && resp.Header.Get("Content-Length") == "0"
}

func (o *options) mayBeQuiet(x *exchange) bool {
	resp := x.response
	return isStream(resp.Header) || isUpgrade(resp) || x.request.Method == http.MethodConnect ||
		o.quiet != nil && o.quiet(resp)
}

// isStream reports whether a response is of server-sent events, or of gRPC or
// Connect messages.
func isStream(h http.Header) bool {
	t := contentType(h)
	return hasPrefixFold(t, "text/event-stream") || hasPrefixFold(t, grpcContentType) || hasPrefixFold(t, "application/connect+")
}

func contentType(h http.Header) string {
	if types := h["Content-Type"]; len(types) > 0 {
		return types[0]
	}
	return ""
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// A download is the body of the caller's response. It ends its exchange when it
// is read to its end, fails, is closed or is collected.
type download struct {
	response  http.Response
	exchange  *exchange
	leakGuard atomic.Pointer[leakGuard]
	chunked   chunkedPacer
	whole     bool // it has been read to its end
}

func (d *download) Read(p []byte) (int, error) {
	defer runtime.KeepAlive(d)
	x := d.exchange
	if !x.quiet {
		x.setReading(true)
		defer x.setReading(false)
	}
	n, err := d.read(p)
	if err != nil {
		err = d.end(err)
	}
	return n, err
}

func (d *download) read(p []byte) (int, error) {
	x := d.exchange
	if x.stall != nil {
		return x.stall.read(x, p)
	}
	if timeout := x.watchdog.Timeout(); timeout > 0 && !x.quiet && len(x.response.TransferEncoding) > 0 {
		return d.chunked.read(x.response.Body, p, timeout)
	}
	return x.response.Body.Read(p)
}

// end returns what to tell the reader of the error that ended the body.
func (d *download) end(err error) error {
	x := d.exchange
	if errors.Is(err, io.EOF) && !d.whole && x.response.ContentLength < 0 {
		err = cmp.Or(x.hungUp(), err)
	}
	if err == io.EOF { //nolint:errorlint // only the bare value ends a body well
		d.whole = true
		if trailer := x.response.Trailer; trailer != nil {
			d.response.Trailer = trailer
		}
		x.done(x.trailerFailure())
		return err
	}
	if timedOut := x.watchdog.Err(); timedOut != nil {
		err = timedOut
	}
	if x.closed.Load() || x.uploadFailed.Load() || isUpgrade(x.response) {
		x.done(nil) // not the server's doing, or not HTTP's to judge
	} else {
		x.done(err)
	}
	return finalForAWS(x.request.Header, err, x.write)
}

func (d *download) Close() error {
	d.leakGuard.Swap(nil).release()
	return d.exchange.close()
}

// upgraded is the body of a 101 response: the connection itself.
type upgraded struct{ *download }

func (u upgraded) Write(p []byte) (int, error) {
	defer runtime.KeepAlive(u.download)
	conn, _ := u.exchange.response.Body.(io.Writer)
	return conn.Write(p)
}

// CloseWrite is how a reverse proxy passes on a half-close.
func (u upgraded) CloseWrite() error {
	defer runtime.KeepAlive(u.download)
	if conn, ok := u.exchange.response.Body.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return fmt.Errorf("CloseWrite: %w", http.ErrNotSupported)
}
