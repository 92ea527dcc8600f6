package seawallhttp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// The headers with which an AWS SDK numbers its tries, and names the operation
// of a JSON API such as DynamoDB's, whose requests are all POSTs.
const (
	awsTryHeader       = "Amz-Sdk-Request"
	awsOperationHeader = "X-Amz-Target"
)

func isAWS(h http.Header) bool { return h[awsTryHeader] != nil || h[awsOperationHeader] != nil }

// awsTryField returns a number from "attempt=2; max=3", or zero.
func awsTryField(h http.Header, prefix string) int {
	if fields := h[awsTryHeader]; len(fields) > 0 {
		for field := range strings.SplitSeq(fields[0], ";") {
			if value, ok := strings.CutPrefix(strings.TrimSpace(field), prefix); ok {
				n, _ := strconv.Atoi(value)
				return n
			}
		}
	}
	return 0
}

// awsRetries reports whether an AWS SDK says that its own retries are on. It is
// then the layer that retries: it can sign afresh, and rewind an upload.
func awsRetries(h http.Header) bool { return awsTryField(h, "max=") > 1 }

var awsReadVerbs = []string{"Get", "BatchGet", "TransactGet", "List", "Describe", "Query", "Scan"}

// isAWSRead knows a target such as "DynamoDB_20120810.GetItem".
func isAWSRead(h http.Header) bool {
	target := h[awsOperationHeader]
	if len(target) == 0 {
		return false
	}
	operation := target[0][strings.LastIndexByte(target[0], '.')+1:]
	return slices.ContainsFunc(awsReadVerbs, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// An awsError is an error response's status and code, as [pipeline.ClassOf] reads them.
type awsError struct {
	status int
	code   string
}

func (e awsError) Error() string       { return e.code }
func (e awsError) ErrorCode() string   { return e.code }
func (e awsError) HTTPStatusCode() int { return e.status }

// classOfAWS400 tells throttling from an answer, which have the same status.
func (x *exchange) classOfAWS400() pipeline.Class {
	code := awsErrorCode(x.response)
	class := pipeline.ClassOf(awsError{x.response.StatusCode, code})
	// The other codes for "not now" leave open whether the request ran.
	x.throttled = class == pipeline.ClassUncounted && !strings.Contains(code, "Timeout") && !strings.Contains(code, "InProgress")
	return class
}

// awsErrorBytes is far more than any throttling error has.
const awsErrorBytes = 8 << 10

// awsErrorCode leaves the body as it was for the caller.
func awsErrorCode(resp *http.Response) string {
	code := resp.Header.Get("X-Amzn-Errortype")
	if code == "" {
		code = awsCodeIn(peek(resp, awsErrorBytes))
	}
	code, _, _ = strings.Cut(code, ":") // the full form is "namespace#Code:details"
	return code[strings.LastIndexByte(code, '#')+1:]
}

func awsCodeIn(body []byte) string {
	var e struct {
		Type  string `json:"__type" xml:"-"`
		Code  string `json:"code"   xml:"Code"`
		Inner string `json:"-"      xml:"Error>Code"`
	}
	if json.Unmarshal(body, &e) != nil {
		_ = xml.Unmarshal(body, &e) // what is neither has no code
	}
	return cmp.Or(e.Type, e.Code, e.Inner)
}

// peek returns up to n bytes of the body, which can still be read from its start.
func peek(resp *http.Response, n int64) []byte {
	start, err := io.ReadAll(io.LimitReader(resp.Body, n))
	stopped := make(chan struct{})
	close(stopped)
	resp.Body = &prefetched{ReadCloser: resp.Body, stopped: stopped, read: *bytes.NewBuffer(start), err: err}
	return start
}

// A finalError tells an AWS SDK, which retries any error of its HTTP client, not to.
type finalError struct{ err error }

func (e finalError) Error() string      { return e.err.Error() }
func (e finalError) Unwrap() error      { return e.err }
func (e finalError) Timeout() bool      { return errors.Is(e.err, timeout.ErrExceeded) }
func (finalError) RetryableError() bool { return false }

// finalForAWS keeps an AWS SDK from retrying what only the pipeline brought
// about: a refusal, and the timeout of a write that may still be running.
func finalForAWS(h http.Header, err error, wrote bool) error {
	if isAWS(h) && (errors.Is(err, pipeline.ErrRejected) || wrote && errors.Is(err, timeout.ErrExceeded)) {
		return finalError{err}
	}
	return err
}
