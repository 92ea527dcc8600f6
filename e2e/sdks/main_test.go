// Package sdks_test puts real SDKs on the HTTP transport, against local servers.
package sdks_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// guarded starts an HTTP/2 server, and returns its URL, a client for it, and the
// client's circuit, which one failed call opens.
func guarded(t *testing.T, handler http.Handler, replace ...pipeline.Policy) (string, *http.Client, *breaker.Breaker) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	circuit := breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour})
	p := testkit.Build(t, policies.Standard("sdk").Replace(circuit).Replace(replace...))
	return server.URL, &http.Client{Transport: seawallhttp.NewTransport(p, server.Client().Transport)}, circuit
}
