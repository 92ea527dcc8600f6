package seawallhttp

import (
	"io"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// The bounds on one read of a chunked body.
const (
	minChunkedRead = 1 << 10
	maxChunkedRead = 32 << 10
)

// A chunkedPacer keeps each read of a chunked body short. net/http returns from
// one only when the buffer is full or the chunk ends, so a long read of a body
// that flows would look idle.
type chunkedPacer struct{ limit int }

// read doubles the size of reads for as long as they take a small part of
// timeout, and starts afresh when one does not.
func (c *chunkedPacer) read(body io.Reader, p []byte, timeout time.Duration) (int, error) {
	c.limit = max(c.limit, minChunkedRead)
	start := clock.Now()
	n, err := body.Read(p[:min(len(p), c.limit)])
	if clock.Now()-start > timeout/16 {
		c.limit = minChunkedRead
	} else if n == c.limit {
		c.limit = min(2*c.limit, maxChunkedRead)
	}
	return n, err
}
