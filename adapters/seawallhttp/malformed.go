package seawallhttp

import (
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// refusedByNetHTTP has the beginnings of the errors with which net/http turns
// down a request. They have no types. To look at the request instead would be
// wrong, since a base may give it another scheme, host or headers.
var refusedByNetHTTP = []string{
	"http: nil Request.",
	"http: no Host in request URL",
	"http: invalid Host header",
	"http: ContentLength=",
	"http: Request.ContentLength=",
	"net/http: invalid ",
	"net/http: can't write control character",
	"unsupported protocol scheme",
	"idna: ",
	"invalid Trailer key",
	"invalid Host header",
	"invalid request :path",
	"invalid :protocol header",
	"invalid HTTP header",
	"invalid HTTP trailer",
	"invalid Upgrade request header",
	"invalid Connection request header",
	"invalid Transfer-Encoding request header",
	"request header list larger than",
	"http2: request body larger than",
}

func malformed(err error) bool {
	if address, ok := errors.AsType[*net.AddrError](err); ok {
		return address.Err == "invalid port"
	}
	for ; err != nil; err = errors.Unwrap(err) {
		text := err.Error()
		if slices.ContainsFunc(refusedByNetHTTP, func(start string) bool { return strings.HasPrefix(text, start) }) {
			return true
		}
	}
	return false
}

var errControlCharacter = errors.New("seawallhttp: the URL has a control character")

// hasControlCharacter finds the one flaw that net/http lets through, under
// HTTP/2: it sends the request until the attempt times out, and the server
// would get the blame.
func hasControlCharacter(req *http.Request) bool {
	isControl := func(r rune) bool { return r < ' ' || r == 0x7f }
	return req.URL != nil &&
		(strings.ContainsFunc(req.URL.RawQuery, isControl) || strings.ContainsFunc(req.URL.Opaque, isControl))
}

// mayFailAsWritten reports whether req could have a flaw that HTTP/1 finds only
// as it writes: in its length or trailers, or in a host that needs encoding.
func mayFailAsWritten(req *http.Request) bool {
	return hasBody(req) || req.ContentLength != 0 ||
		!isASCII(req.Host) || req.Host == "" && req.URL != nil && !isASCII(req.URL.Host)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] > unicode.MaxASCII {
			return false
		}
	}
	return true
}
