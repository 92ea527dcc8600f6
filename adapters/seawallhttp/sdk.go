package seawallhttp

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// isSDKRetry reports whether an SDK above the transport says that it has tried
// this request before. Those that Stainless generates, such as OpenAI's and
// Anthropic's, count retries from 0; those of AWS count attempts from 1.
func isSDKRetry(h http.Header) bool {
	if count := h["X-Stainless-Retry-Count"]; len(count) > 0 {
		return isAbove(count[0], 0)
	}
	return awsTryField(h, "attempt=") > 1
}

func isAbove(number string, first int) bool {
	n, err := strconv.Atoi(number)
	return err == nil && n > first
}

// shouldRetry is the header with which a server tells such SDKs not to.
const shouldRetry = "X-Should-Retry"

func forbidsRetry(h http.Header) bool { return strings.EqualFold(h.Get(shouldRetry), "false") }

// maxCopiedBody is the largest request that DynamoDB takes.
const maxCopiedBody = 16 << 20

// needsOwnBody reports whether req's body is a message that its SDK holds in
// memory, but does not offer a second reader of. AWS's has no GetBody, and
// connect-go's rewinds the reader that an earlier attempt may still be using.
func needsOwnBody(req *http.Request) bool {
	if req.ContentLength <= 0 || req.ContentLength > maxCopiedBody || !hasBody(req) {
		return false
	}
	h := req.Header
	if req.GetBody != nil {
		return h["Connect-Protocol-Version"] != nil || isStream(h)
	}
	proxied := req.RemoteAddr != "" // its body is still on the network
	return h[awsOperationHeader] != nil && !awsRetries(h) && !proxied
}

// withOwnBody returns req with a copy of its body, which any attempt can read.
func withOwnBody(req *http.Request) (*http.Request, error) {
	defer closeBody(req)
	message := make([]byte, req.ContentLength)
	if _, err := io.ReadFull(req.Body, message); err != nil {
		return nil, fmt.Errorf("seawallhttp: reading the request's body: %w", err)
	}
	own := *req
	own.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(message)), nil }
	own.Body, _ = own.GetBody()
	return &own, nil
}
