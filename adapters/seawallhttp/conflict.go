package seawallhttp

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/pipeline"
)

// ErrConflictAfterRetry matches the error of a request that was sent more than
// once, and met a 409 or a 412 that its own other attempt may have caused. The
// request may have run, or may still be running.
var ErrConflictAfterRetry = errors.New("seawallhttp: the request may have run: it was sent again, and met a conflict")

// A conflictError is the status of such a conflict. It is no [StatusError], so
// that the caller does not get the response as the answer.
type conflictError int

func (e conflictError) Error() string {
	return fmt.Sprintf("%v (%v)", ErrConflictAfterRetry, &StatusError{int(e)})
}
func (e conflictError) ErrorType() string { return strconv.Itoa(int(e)) }
func (conflictError) Unwrap() error       { return ErrConflictAfterRetry }

// ownConflict takes note of an attempt's status, and returns an error if that is
// a conflict which another attempt at the call may have caused.
func (c *call) ownConflict(code int) error {
	switch code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		c.mayHaveRun.Add(-1)
	case http.StatusConflict, http.StatusPreconditionFailed:
		if others := c.mayHaveRun.Add(-1); others == 0 || isSafe(c.request.Method) {
			return nil
		}
		if code == http.StatusConflict && hasKey(c.request) {
			// This is how a server says that it is still at work on the same key.
			return pipeline.Uncounted(conflictError(code))
		}
		return mark.As(conflictError(code), pipeline.ClassIgnored)
	}
	return nil
}
