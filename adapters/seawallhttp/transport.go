package seawallhttp

import (
	"net/http"
	"strings"

	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// NewTransport returns a transport that sends each request through p. Each
// attempt goes through base; nil means [http.DefaultTransport].
//
// Connection errors, timeouts, 408, 429, 500, 502 to 504, 520 to 524 and 529 are
// retried where that is safe. When retries run out on a response, the caller
// gets it, readable, with a nil error.
//
// For bodies the attempt timeout is an idle timeout: it never cuts a flowing
// upload or download, or a slow reader. A bulkhead slot is held until the
// response's body is closed or read to its end.
//
// If p has a failover policy, its targets are base URLs, and a request for any of
// them goes to the one that the policy picks.
func NewTransport(p *pipeline.Pipeline, base http.RoundTripper, opts ...Option) http.RoundTripper {
	return &transport{source: source.Fixed[*http.Request](p), base: base, options: newOptions(opts)}
}

// NewKeyedTransport is [NewTransport] with a pipeline from g for each [Host],
// or for each key that [WithKey] gives.
func NewKeyedTransport(g *keyed.Group, base http.RoundTripper, opts ...Option) http.RoundTripper {
	o := newOptions(opts)
	return &transport{source: source.Keyed(g, o.key), base: base, options: o}
}

// Host returns the host that req is sent to, in lower case, with its port
// unless that is the scheme's default.
func Host(req *http.Request) string {
	if req.URL == nil {
		return ""
	}
	return hostOf(req.URL.Scheme, req.URL.Host)
}

func hostOf(scheme, host string) string {
	defaultPort := ":80"
	if scheme == "https" {
		defaultPort = ":443"
	}
	return strings.TrimSuffix(strings.ToLower(host), defaultPort)
}

// Attempt tells a base transport which attempt req is, from 1, so that it can
// sign afresh. It is zero outside any attempt.
func Attempt(req *http.Request) int {
	if w := pipeline.WatchdogOf(req.Context()); w != nil {
		return w.Attempt()
	}
	return 0
}

type transport struct {
	source source.Source[*http.Request]
	base   http.RoundTripper
	options
	retirer  retirer
	baseURLs baseURLs
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	p, err := t.pipelineFor(req)
	if err != nil {
		closeBody(req)
		return nil, err
	}
	resp, err := t.call(p, req)
	if err != nil && req.Response != nil {
		err = t.afterRedirect(req, err)
	}
	return resp, err
}

// afterRedirect keeps the error of a later hop from inviting the caller to
// repeat an earlier one, which has run.
func (t *transport) afterRedirect(req *http.Request, err error) error {
	err = pipeline.Ran(err)
	for hop := req.Response; hop != nil && hop.Request != nil; hop = hop.Request.Response {
		if !t.idempotent(hop.Request) {
			return pipeline.NoRetry(err)
		}
	}
	return err
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach the base.
func (t *transport) CloseIdleConnections() {
	if base, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

// next looks up the default each time, as [http.Client] does: tests replace it.
func (t *transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}
