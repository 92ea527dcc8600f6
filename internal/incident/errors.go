package incident

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// The ways in which an attempt fails, besides the end of its context.
var (
	errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	errReset   = &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", syscall.ECONNRESET)}

	errInternal    = errors.New("500 Internal Server Error")
	errUnavailable = errors.New("503 Service Unavailable")
	errTooMany     = pipeline.Uncounted(pipeline.RetryAfter(errors.New("429 Too Many Requests"), time.Second))
)

// NeverRan reports whether an attempt's error proves that the dependency did
// not act on it.
func NeverRan(err error) bool { return errors.Is(err, errRefused) || Throttled(err) }

// Throttled reports whether an attempt's error is a request to slow down, which
// says nothing of the dependency's health. [pipeline.RetryDelay] has its delay.
func Throttled(err error) bool { return errors.Is(err, errTooMany) }

// marked returns err as an adapter would hand it to a pipeline.
func marked(err error, write bool) error {
	if write && !NeverRan(err) {
		return pipeline.NoRetry(err)
	}
	return pipeline.Repeatable(err)
}
