package seawallhttp

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/adapters/internal/guard"
)

// A boundedBody is a handler's request body, which fails at the total timeout.
//
// It does not use the connection's read deadline: a wrapped writer may hide
// that, and under HTTP/1 one that passes after the body has been read cancels
// every later request on the connection.
type boundedBody struct {
	body io.ReadCloser
	ctx  context.Context
	// ended is whether nothing more is awaited from the client.
	ended atomic.Bool

	// unread is what is left of the last read into buffer, and err its error.
	buffer *bodyBuffer
	unread []byte
	err    error
}

// A read that is given up may still write to its buffer, so that is not the
// handler's.
type bodyBuffer [32 << 10]byte

var bodyBuffers = sync.Pool{New: func() any { return new(bodyBuffer) }}

// minBodyRead spares a handler that reads a few bytes at a time a goroutine for each.
const minBodyRead = 4 << 10

func (b *boundedBody) Read(p []byte) (int, error) {
	if len(b.unread) == 0 {
		if b.ended.Load() {
			return b.body.Read(p)
		}
		if err := b.fill(max(len(p), minBodyRead)); err != nil {
			return 0, err
		}
	}
	n := copy(p, b.unread)
	if b.unread = b.unread[n:]; len(b.unread) > 0 {
		return n, nil
	}
	bodyBuffers.Put(b.buffer)
	return n, b.err
}

// fill reads up to size bytes. Its only error is the timeout.
func (b *boundedBody) fill(size int) error {
	buffer, _ := bodyBuffers.Get().(*bodyBuffer)
	var read struct {
		n   int
		err error
	}
	if err := guard.Await(b.ctx, func() { read.n, read.err = b.body.Read(buffer[:min(size, len(buffer))]) }); err != nil {
		return err
	}
	b.buffer, b.unread, b.err = buffer, buffer[:read.n], read.err
	if read.err == io.EOF { //nolint:errorlint // only the bare value ends a body well
		b.ended.Store(true)
	}
	return nil
}

// Close can block too: under HTTP/1 it reads what is left.
func (b *boundedBody) Close() error {
	if b.ended.Load() {
		return b.body.Close()
	}
	var err error
	if timedOut := guard.Await(b.ctx, func() { err = b.body.Close() }); timedOut != nil {
		return timedOut
	}
	b.ended.Store(true)
	return err
}

// pending reports whether b is a body whose end has not been seen.
func (b *boundedBody) pending() bool { return b != nil && !b.ended.Load() }
