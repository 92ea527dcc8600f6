package seawallhttp

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Idempotent reports whether req is safe to run twice. It is if its method only
// reads: GET, HEAD, OPTIONS, TRACE, QUERY, PROPFIND, REPORT or SEARCH. It is also
// if its method is PUT or DELETE, or it has an Idempotency-Key or
// X-Idempotency-Key header, unless it has a precondition such as If-Match, which
// its own first run would make fail.
//
// So is a POST to an AWS JSON API whose X-Amz-Target only reads, such as GetItem.
//
// As in net/http, a key whose value is a nil slice counts, and is not sent.
// A key that is an empty string does not count: no server can tell repeats by it.
func Idempotent(req *http.Request) bool {
	if isSafe(req.Method) || isAWSRead(req.Header) {
		return true
	}
	return (isPutOrDelete(req.Method) || hasKey(req)) && !hasPrecondition(req)
}

func isPutOrDelete(method string) bool {
	return method == http.MethodPut || method == http.MethodDelete
}

// reliesOnKey reports whether req has a key, and a method that needs one.
func reliesOnKey(req *http.Request) bool {
	return !isSafe(req.Method) && !isPutOrDelete(req.Method) && hasKey(req)
}

// isSafe reports whether a method only reads.
func isSafe(method string) bool {
	switch method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY", "PROPFIND", "REPORT", "SEARCH":
		return true
	}
	return false
}

// preconditions are those of HTTP, WebDAV and Google Cloud Storage.
var preconditions = []string{
	"If-Match", "If-None-Match", "If-Unmodified-Since", "If",
	"X-Goog-If-Generation-Match", "X-Goog-If-Metageneration-Match",
}

func hasPrecondition(req *http.Request) bool {
	for name, values := range req.Header { // some SDKs do not canonicalize names
		if len(values) > 0 && slices.ContainsFunc(preconditions, func(p string) bool { return strings.EqualFold(name, p) }) {
			return true
		}
	}
	return false
}

func hasKey(req *http.Request) bool {
	return slices.ContainsFunc(keyHeaders, func(name string) bool {
		values, ok := req.Header[name]
		return ok && !slices.Contains(values, "")
	})
}

var keyHeaders = []string{"Idempotency-Key", "X-Idempotency-Key"}

// hideEmptyKeys returns h with the name of any empty key in lower case. The
// server sees no difference, but net/http would take the key as leave to replay.
func hideEmptyKeys(h http.Header) http.Header {
	for _, name := range keyHeaders {
		if values := h[name]; slices.Contains(values, "") {
			h = maps.Clone(h)
			delete(h, name)
			h[strings.ToLower(name)] = values
		}
	}
	return h
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

func replayable(req *http.Request) bool { return !hasBody(req) || req.GetBody != nil }

func closeBody(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}
