package seawallhttp

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"
)

// retryAfter reads Retry-After-Ms, or else Retry-After, and reports false if
// neither is valid. A date is measured from the response's own, since clocks differ.
func retryAfter(h http.Header) (time.Duration, bool) {
	if value := h.Get("Retry-After-Ms"); value != "" {
		if ms, err := strconv.ParseFloat(value, 64); err == nil && ms >= 0 {
			const longest = 1 << 62 // unlike MaxInt64, exact as a float
			return time.Duration(min(ms*float64(time.Millisecond), longest)), true
		}
	}
	value := h.Get("Retry-After")
	if value == "" {
		return 0, false
	}
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt64/uint64(time.Second))) * time.Second, true
	}
	due, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	if sent, err := http.ParseTime(h.Get("Date")); err == nil {
		return due.Sub(sent), true
	}
	return time.Until(due), true
}

// setRetryAfter rounds d up to whole seconds, so that no client is early.
func setRetryAfter(h http.Header, d time.Duration) {
	h.Set("Retry-After", strconv.FormatFloat(math.Ceil(d.Seconds()), 'f', 0, 64))
}
