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
}

// A read that is given up may still write to its buffer, so that is not the
// handler's.
var readBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (b *boundedBody) Read(p []byte) (int, error) {
	if b.ended.Load() {
		return b.body.Read(p)
	}
	buf, _ := readBuffers.Get().(*[32 << 10]byte)
	var (
		n   int
		err error
	)
	room := buf[:min(len(p), len(buf))]
	if timedOut := guard.Await(b.ctx, func() { n, err = b.body.Read(room) }); timedOut != nil {
		return 0, timedOut
	}
	copy(p, room[:n])
	readBuffers.Put(buf)
	b.ended.Store(err == io.EOF) //nolint:errorlint // only the bare value ends a body well
	return n, err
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
