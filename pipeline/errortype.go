package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"reflect"
	"syscall"
)

// ErrorType names the sort of error that err is, without its text, which often
// holds URLs and tokens. It is what telemetry and the dashboard show.
//
// An error chooses its own name, from a small set, with a method
// ErrorType() string. The network's errors have names such as
// "connection_reset". Otherwise the name is that of the Go type inside any
// marks and [fmt.Errorf] wrapping. For nil it is empty.
func ErrorType(err error) string {
	if err == nil {
		return ""
	}
	if named, ok := errors.AsType[typeNamer](err); ok {
		return named.ErrorType()
	}
	switch {
	case errors.Is(err, errRefusal):
		return "rejected"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return "deadline_exceeded"
	}
	if name := networkErrorType(err); name != "" {
		return name
	}
	for {
		if w, ok := err.(interface{ inner() error }); ok {
			err = w.inner()
		} else if t := reflect.TypeOf(err); t != fmtWrapper || errors.Unwrap(err) == nil {
			return t.String()
		} else {
			err = errors.Unwrap(err)
		}
	}
}

type typeNamer interface {
	error
	ErrorType() string
}

var fmtWrapper = reflect.TypeOf(fmt.Errorf("%w", ErrRejected))

// networkErrorType returns "" for an error that is not the network's.
func networkErrorType(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok { // first: it may wrap the resolver's own connection error
		if dns.IsNotFound {
			return "host_not_found"
		}
		return "dns_failure"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errnoTypes[errno]
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed):
		return "connection_closed"
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "network_timeout"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if reflect.TypeOf(err) == plainError {
		return httpErrorTypes[err.Error()]
	}
	return ""
}

var errnoTypes = map[syscall.Errno]string{
	syscall.ECONNREFUSED: "connection_refused",
	syscall.ECONNRESET:   "connection_reset",
	syscall.ECONNABORTED: "connection_reset",
	syscall.EPIPE:        "connection_reset",
	syscall.EHOSTUNREACH: "host_unreachable",
	syscall.ENETUNREACH:  "host_unreachable",
	syscall.ETIMEDOUT:    "network_timeout",

	// Windows has numbers of its own for the same.
	10061: "connection_refused",
	10054: "connection_reset",
	10053: "connection_reset",
	10065: "host_unreachable",
	10051: "host_unreachable",
	10060: "network_timeout",
}

// httpErrorTypes goes by text, since net/http does not export these errors.
var httpErrorTypes = map[string]string{
	"http: server closed idle connection": "connection_closed",
	"http2: client connection lost":       "connection_closed",
}

var plainError = reflect.TypeOf(io.EOF)
