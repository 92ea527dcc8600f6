package seawallhttp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"time"
)

// A watchedWriter notes a handler's status, which is zero until its answer has
// begun. It buffers nothing, and passes on every ability of the server's writer.
type watchedWriter struct {
	http.ResponseWriter
	status int
	// outerHeader is what was set before the handler ran.
	outerHeader http.Header

	// upload is the body of an HTTP/1 request under a total timeout. The server
	// reads the rest of that before it sends the response's headers, which it does
	// once more than its buffer has been written.
	upload  *boundedBody
	written int
}

// serverBuffer is no less than what net/http holds back before it sends headers.
const serverBuffer = 4 << 10

func (w *watchedWriter) begin(status int) {
	if w.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		w.status = status
		w.closeIfStalled()
	}
}

func (w *watchedWriter) saveHeader() {
	if h := w.Header(); len(h) > 0 {
		w.outerHeader = maps.Clone(h)
	}
}

// resetHeader drops the headers of an answer that the handler never gave.
func (w *watchedWriter) resetHeader() {
	clear(w.Header())
	maps.Copy(w.Header(), w.outerHeader)
	w.closeIfStalled()
}

// closeIfStalled keeps the server from waiting for the rest of an upload that
// has outlasted the total timeout.
func (w *watchedWriter) closeIfStalled() {
	if w.upload.pending() && errors.Is(w.upload.ctx.Err(), context.DeadlineExceeded) {
		w.Header().Set("Connection", "close")
	}
}

// boundWrite makes a write of n bytes that waits for the upload end at the total
// timeout. Call stop after the write.
func (w *watchedWriter) boundWrite(n int) (stop func()) {
	headersSent := w.written > serverBuffer
	w.written += n
	if headersSent || !w.upload.pending() {
		return func() {}
	}
	deadline, _ := w.upload.ctx.Deadline()
	fired := make(chan struct{})
	timer := time.AfterFunc(time.Until(deadline), func() {
		defer close(fired)
		_ = http.NewResponseController(w.ResponseWriter).SetReadDeadline(deadline)
	})
	return func() {
		if !timer.Stop() {
			<-fired // or it could strike the connection's next request
		}
	}
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *watchedWriter) WriteHeader(status int) {
	w.begin(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begin(http.StatusOK)
	defer w.boundWrite(len(p))()
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) WriteString(s string) (int, error) {
	w.begin(http.StatusOK)
	defer w.boundWrite(len(s))()
	return io.WriteString(w.ResponseWriter, s)
}

func (w *watchedWriter) ReadFrom(r io.Reader) (int64, error) {
	if w.upload.pending() {
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	n, err := io.Copy(w.ResponseWriter, r)
	if n > 0 {
		w.begin(http.StatusOK)
	}
	return n, err
}

func (w *watchedWriter) Flush() { _ = w.FlushError() }

func (w *watchedWriter) FlushError() error {
	w.begin(http.StatusOK)
	defer w.boundWrite(serverBuffer + 1)()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *watchedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.begin(http.StatusSwitchingProtocols)
	}
	return conn, buffered, err
}

// CloseNotify is deprecated, but some routers assert it without a check.
func (w *watchedWriter) CloseNotify() <-chan bool {
	if notifier, ok := w.ResponseWriter.(interface{ CloseNotify() <-chan bool }); ok {
		return notifier.CloseNotify()
	}
	return nil
}
