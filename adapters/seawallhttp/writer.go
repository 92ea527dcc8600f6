package seawallhttp

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
)

// A watchedWriter notes a handler's status, which is zero until its answer has
// begun. It buffers nothing, and passes on every ability of the server's writer.
type watchedWriter struct {
	http.ResponseWriter
	status int
	// outerHeader is what was set before the handler could reach the headers, if
	// headerSaved.
	outerHeader http.Header
	headerSaved bool
	bound       writeBound
}

func (w *watchedWriter) begin(status int) {
	if w.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		w.status = status
		w.closeIfStalled()
	}
}

func (w *watchedWriter) Header() http.Header {
	w.saveHeader()
	return w.ResponseWriter.Header()
}

func (w *watchedWriter) saveHeader() {
	if w.headerSaved || w.status != 0 {
		return
	}
	w.headerSaved = true
	if h := w.ResponseWriter.Header(); len(h) > 0 && w.bound.active() {
		w.outerHeader = maps.Clone(h)
	}
}

// resetHeader drops the headers of an answer that the handler never gave.
func (w *watchedWriter) resetHeader() {
	w.saveHeader() // if the handler never reached them
	clear(w.Header())
	maps.Copy(w.Header(), w.outerHeader)
	w.closeIfStalled()
}

// closeIfStalled keeps the server from waiting for the rest of an upload that
// has outlasted the total timeout.
func (w *watchedWriter) closeIfStalled() {
	if w.bound.upload.pending() && w.bound.timeLeft() <= 0 {
		w.Header().Set("Connection", "close")
	}
}

func (w *watchedWriter) Unwrap() http.ResponseWriter {
	w.saveHeader()
	return w.ResponseWriter
}

func (w *watchedWriter) WriteHeader(status int) {
	w.begin(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	return writeInSteps(w, p, http.ResponseWriter.Write)
}

func (w *watchedWriter) WriteString(s string) (int, error) {
	return writeInSteps(w, s, func(w http.ResponseWriter, s string) (int, error) { return io.WriteString(w, s) })
}

func writeInSteps[T string | []byte](w *watchedWriter, data T, write func(http.ResponseWriter, T) (int, error)) (total int, err error) {
	w.begin(http.StatusOK)
	if len(data) > responseStep && !w.bound.active() {
		return write(w.ResponseWriter, data)
	}
	for {
		var n int
		step := data[total:min(len(data), total+responseStep)]
		w.bound.run(w.ResponseWriter, len(step), func() { n, err = write(w.ResponseWriter, step) })
		if total += n; err != nil || n < len(step) || total >= len(data) {
			return total, err
		}
	}
}

func (w *watchedWriter) ReadFrom(r io.Reader) (int64, error) {
	if w.bound.active() { // only Write tells a slow source from a stalled client
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	n, err := io.Copy(w.ResponseWriter, r)
	if n > 0 {
		w.begin(http.StatusOK)
	}
	return n, err
}

func (w *watchedWriter) Flush() { _ = w.FlushError() }

func (w *watchedWriter) FlushError() (err error) {
	const everything = 2*serverBuffer + 1 // a flush sends the headers, as so large a write does
	w.begin(http.StatusOK)
	w.bound.run(w.ResponseWriter, everything, func() { err = http.NewResponseController(w.ResponseWriter).Flush() })
	return err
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
