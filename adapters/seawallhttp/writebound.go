package seawallhttp

import (
	"context"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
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
// has stalled. It bounds nothing if the request has no deadline.
type writeBound struct {
	// ctx is the handler's. Its deadline takes work to learn, and a short answer
	// has no need of it.
	ctx   context.Context
	began time.Duration
	// upload is the body of an HTTP/1 request. The server reads the rest of that
	// before it sends the response's headers.
	upload  *boundedBody
	written int64
}

func newWriteBound(ctx context.Context) writeBound { return writeBound{ctx: ctx, began: clock.Now()} }

func (b *writeBound) active() bool {
	_, ok := b.ctx.Deadline()
	return ok
}

// timeLeft is the time until the deadline of an active bound.
func (b *writeBound) timeLeft() time.Duration {
	deadline, _ := b.ctx.Deadline()
	return time.Until(deadline)
}

// wait is how long one write may block: the time that the handler was given. It
// is an idle timeout, and no deadline, since a late answer that flows must stand.
func (b *writeBound) wait() time.Duration {
	deadline, _ := b.ctx.Deadline()
	return max(deadline.Sub(clock.Time(b.began)), minWriteWait)
}

// run calls write, which gives n bytes to w.
func (b *writeBound) run(w http.ResponseWriter, n int, write func()) {
	headersSent := b.written > 2*serverBuffer
	if b.written += int64(n); b.written > serverBuffer && b.active() {
		control := http.NewResponseController(w)
		var forUpload time.Duration
		if !headersSent && b.upload.pending() {
			forUpload = max(b.timeLeft(), 0)
			defer interruptAfter(forUpload, control.SetReadDeadline)()
		}
		defer interruptAfter(forUpload+b.wait(), control.SetWriteDeadline)()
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
