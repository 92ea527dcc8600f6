package seawallhttp

import (
	"net/http"
	"net/url"

	"github.com/seawall-go/seawall/pipeline"
)

// A Client sends requests, as an [*http.Client] does. Most SDKs take one.
type Client interface {
	Do(*http.Request) (*http.Response, error)
}

// WrapClient is [NewTransport] around an SDK's own client, which so keeps its
// connection pool, its TLS settings and its rules for redirects. Each attempt is
// one Do of base; nil means [http.DefaultClient].
func WrapClient(p *pipeline.Pipeline, base Client, opts ...Option) Client {
	if base == nil {
		base = http.DefaultClient
	}
	return transportAsClient{NewTransport(p, clientAsTransport{base}, opts...)}
}

type transportAsClient struct{ transport http.RoundTripper }

func (c transportAsClient) Do(req *http.Request) (*http.Response, error) {
	return c.transport.RoundTrip(req)
}

type clientAsTransport struct{ client Client }

func (t clientAsTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.client.Do(req)
	if withURL, ok := err.(*url.Error); ok { //nolint:errorlint // only the client's own layer goes
		err = withURL.Err // so that no URL reaches telemetry
	}
	return resp, err
}
