package seawallhttp

import (
	"net/http"
	"time"
)

const (
	// serverBuffer is how much net/http takes before a write can block, and
	// before it sends the headers.
	serverBuffer = 2 << 10
	// responseStep is the most of a response that counts as one write.
	responseStep = 64 << 10
	minWriteWait = time.Second
)

// A writeBound keeps a handler's writes from waiting for ever on a client that
// has stalled. Its zero value, for a request with no deadline, bounds nothing.
type writeBound struct {
	deadline time.Time
	// wait is how long one write may block. It is an idle timeout, and no deadline,
	// since a late answer that flows must stand.
	wait time.Duration
	// upload is the body of an HTTP/1 request. The server reads the rest of that
	// before it sends the response's headers.
	upload  *boundedBody
	written int64
}

func newWriteBound(deadline time.Time) writeBound {
	return writeBound{deadline: deadline, wait: max(time.Until(deadline), minWriteWait)}
}

func (b *writeBound) active() bool { return b.wait > 0 }

// run calls write, which gives n bytes to w.
func (b *writeBound) run(w http.ResponseWriter, n int, write func()) {
	headersSent := b.written > 2*serverBuffer
	if b.written += int64(n); b.active() && b.written > serverBuffer {
		control := http.NewResponseController(w)
		var forUpload time.Duration
		if !headersSent && b.upload.pending() {
			forUpload = max(time.Until(b.deadline), 0)
			defer interruptAfter(forUpload, control.SetReadDeadline)()
		}
		defer interruptAfter(forUpload+b.wait, control.SetWriteDeadline)()
	}
	write()
}

// interruptAfter sets a deadline in the past after d, unless stop comes first.
// Setting one beforehand would replace the server's own, or the handler's.
func interruptAfter(d time.Duration, setDeadline func(time.Time) error) (stop func()) {
	fired := make(chan struct{})
	timer := time.AfterFunc(d, func() {
		defer close(fired)
		_ = setDeadline(time.Unix(1, 0))
	})
	return func() {
		if !timer.Stop() {
			<-fired // or it could strike the connection's next request
		}
	}
}
