package seawallhttp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// A StatusError stands for a failed response, before policies, observers and a
// builder's classifier. The caller gets the response instead, unless its
// context ends during the wait for a retry. It holds nothing but the code, so
// that no URL or cookie reaches telemetry.
type StatusError struct {
	Code int
}

func (e *StatusError) Error() string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(e.Code) + " " + http.StatusText(e.Code))
}

// ErrorType returns the code, such as "503", for [pipeline.ErrorType].
func (e *StatusError) ErrorType() string { return strconv.Itoa(e.Code) }

// Is lets failover tell a 429 from other errors that are not counted.
func (e *StatusError) Is(target error) bool {
	return target == routing.ErrThrottled && e.Code == http.StatusTooManyRequests
}

func classOfStatus(code int) pipeline.Class {
	switch code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return pipeline.ClassUncounted
	case http.StatusProxyAuthRequired: // the request got no further than our proxy
		return pipeline.ClassIgnored
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		520, 521, 522, 523, 524, // a CDN's trouble with its origin
		statusOverloaded:
		return pipeline.ClassFailure
	}
	if code >= http.StatusInternalServerError {
		return pipeline.ClassNoRetry
	}
	return pipeline.ClassExpected
}

func classOfError(err error) pipeline.Class {
	switch {
	case malformed(err):
		return pipeline.ClassIgnored
	case badCertificate(err), errors.Is(err, http.ErrSchemeMismatch):
		return pipeline.ClassNoRetry
	}
	switch tunnelStatus(err) {
	case 0:
		return pipeline.ClassFailure
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return pipeline.ClassUncounted
	}
	return pipeline.ClassIgnored
}

// tunnelStatus returns the 4xx status with which a proxy turned down a CONNECT,
// or zero. net/http reports nothing of that but its reason phrase.
func tunnelStatus(err error) int {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	phrase := err.Error()
	for code := http.StatusBadRequest; code < http.StatusInternalServerError && phrase != ""; code++ {
		if strings.EqualFold(phrase, http.StatusText(code)) {
			return code
		}
	}
	return 0
}

func badCertificate(err error) bool {
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return strings.Contains(alert.Err.Error(), "certificate") // the server refused ours; the alert's type is not exported
	}
	return is[*tls.CertificateVerificationError](err) ||
		is[x509.UnknownAuthorityError](err) || is[x509.HostnameError](err) || is[x509.CertificateInvalidError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (c *call) judgeError(x *exchange, err error) error {
	class := pipeline.ClassDefault
	if c.classify != nil {
		class = c.classify(nil, err)
	}
	switch {
	case class != pipeline.ClassDefault:
	case x.uploadFailed.Load():
		class = pipeline.ClassIgnored
	default:
		if class = classOfError(err); class == pipeline.ClassNoRetry && c.addressed != nil {
			class = pipeline.ClassFailure // another target's certificate may be good
		}
	}
	return mark.As(err, class)
}

// judgeResponse returns nil for an answer, even a 404, and not an expected
// error: only a success keeps its slot, and is overturned if its body is cut.
func (c *call) judgeResponse(x *exchange) error {
	resp := x.response
	err := c.errorFor(x)
	if err == nil {
		x.quiet = c.mayBeQuiet(x)
		return nil
	}
	if forbidsRetry(resp.Header) {
		return pipeline.NoRetry(err)
	}
	if wait, ok := retryAfter(resp.Header); ok {
		return pipeline.RetryAfter(err, wait)
	}
	return err
}

// errorFor returns the error, marked with its class, that stands for x's response.
func (c *call) errorFor(x *exchange) error {
	resp := x.response
	conflict := c.ownConflict(resp.StatusCode)
	class := pipeline.ClassDefault
	if c.classify != nil {
		class = c.classify(resp, nil)
	}
	switch {
	case class != pipeline.ClassDefault:
	case conflict != nil:
		return conflict
	case resp.StatusCode == http.StatusOK && isGRPC(resp.Header):
		x.statusInTrailer = true
		return grpcFailure(resp.Header)
	case resp.StatusCode == http.StatusBadRequest && isAWS(x.request.Header):
		class = x.classOfAWS400()
	default:
		class = classOfStatus(resp.StatusCode)
	}
	if class == pipeline.ClassExpected {
		return nil
	}
	return mark.As(&StatusError{resp.StatusCode}, class)
}
