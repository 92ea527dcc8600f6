package seawallhttp

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"
)

// Past either limit, a new connection is cheaper than saving the old one.
const (
	drainBytes = 256 << 10
	drainTime  = 200 * time.Millisecond
)

// discard closes a response that nobody will read. HTTP/1 can use the
// connection again only if the body has been read to its end.
func (x *exchange) discard() {
	defer x.close()
	if resp := x.response; resp.ProtoMajor < 2 && resp.ContentLength <= drainBytes && !isUpgrade(resp) {
		cutoff := time.AfterFunc(drainTime, func() {
			x.done(nil)
			_ = x.close()
		})
		defer cutoff.Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, drainBytes+1)
	}
}

// prefetch frees the connection of a failed response for other requests during
// the wait for a retry, and keeps the body, in case there turns out to be none.
// A body of unknown length is left alone: it may be a stream, or set trailers.
func (x *exchange) prefetch() {
	resp := x.response
	if resp.ProtoMajor == 1 && resp.ContentLength > 0 && resp.ContentLength <= drainBytes && !x.isEmpty() {
		a := &prefetched{ReadCloser: resp.Body, stopped: make(chan struct{})}
		resp.Body = a
		go a.fill()
	}
}

// prefetched is a body that is read into memory until someone wants it.
type prefetched struct {
	io.ReadCloser
	wanted  atomic.Bool
	stopped chan struct{}
	read    bytes.Buffer
	err     error
}

func (a *prefetched) fill() {
	defer close(a.stopped)
	piece := make([]byte, 4<<10)
	for a.err == nil && a.read.Len() <= drainBytes && !a.wanted.Load() {
		var n int
		n, a.err = a.ReadCloser.Read(piece)
		a.read.Write(piece[:n])
	}
}

func (a *prefetched) Read(p []byte) (int, error) {
	a.wanted.Store(true)
	<-a.stopped
	switch {
	case a.read.Len() > 0:
		return a.read.Read(p)
	case a.err != nil:
		return 0, a.err
	}
	return a.ReadCloser.Read(p)
}
