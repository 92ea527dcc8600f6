package seawallhttp

import (
	"io"
	"net/http"
	"sync/atomic"
)

// uploadStep is the most of an upload that counts as one write. HTTP/2 would
// otherwise take up to 512 KiB before it showed any progress.
const uploadStep = 64 << 10

func (x *exchange) setBody(body io.ReadCloser) {
	req := &x.request
	req.Body = body
	if !hasBody(req) || isSmallAndInMemory(req) {
		return
	}
	req.Body, x.uploading = &upload{body: body, exchange: x}, true
	if getBody := req.GetBody; getBody != nil { // for net/http's own replays
		req.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			if err != nil || body == http.NoBody {
				return body, err
			}
			return &upload{body: body, exchange: x}, nil
		}
	}
}

// isSmallAndInMemory picks out the bodies that [http.NewRequest] makes of a few
// bytes in memory. They have no progress to show, and unless they are wrapped
// net/http sends them in one packet with the headers.
func isSmallAndInMemory(req *http.Request) bool {
	_, writes := req.Body.(io.WriterTo)
	return writes && req.GetBody != nil && req.ContentLength > 0 && req.ContentLength <= uploadStep
}

// An upload is a request's body. The base reads it again once it has written
// the last piece, so the time between two reads is one blocked write.
type upload struct {
	body     io.ReadCloser
	exchange *exchange
	closed   atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	u.exchange.setAwaitingUpload(true)
	n, err := u.body.Read(p[:min(len(p), uploadStep)])
	u.exchange.setAwaitingUpload(false)
	if err != nil && err != io.EOF && !u.closed.Load() && u.exchange.request.Context().Err() == nil {
		u.exchange.uploadFailed.Store(true)
	}
	return n, err
}

func (u *upload) Close() error {
	u.closed.Store(true)
	return u.body.Close()
}
