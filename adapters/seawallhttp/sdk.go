package seawallhttp

import (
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
	if fields := h["Amz-Sdk-Request"]; len(fields) > 0 {
		for field := range strings.SplitSeq(fields[0], ";") {
			if attempt, ok := strings.CutPrefix(strings.TrimSpace(field), "attempt="); ok {
				return isAbove(attempt, 1)
			}
		}
	}
	return false
}

func isAbove(number string, first int) bool {
	n, err := strconv.Atoi(number)
	return err == nil && n > first
}

// shouldRetry is the header with which a server tells such SDKs not to.
const shouldRetry = "X-Should-Retry"

func forbidsRetry(h http.Header) bool { return strings.EqualFold(h.Get(shouldRetry), "false") }
