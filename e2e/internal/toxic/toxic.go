// Package toxic puts Toxiproxy in front of a server, for a test.
package toxic

import (
	"net/http/httptest"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	control "github.com/Shopify/toxiproxy/v2/client"
	"github.com/rs/zerolog"
)

// A Proxy is Toxiproxy's server, driven through its API, with one proxy.
type Proxy struct{ *control.Proxy }

// Start returns a proxy on loopback, which ends with the test.
func Start(tb testing.TB, upstream string) Proxy {
	tb.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	api := httptest.NewServer(server.Routes())
	tb.Cleanup(api.Close)
	p, err := control.NewClient(api.URL).CreateProxy("dependency", "127.0.0.1:0", upstream)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { check(tb, server.Collection.Clear()) })
	return Proxy{p}
}

// Inject adds a fault to what the server sends.
func (p Proxy) Inject(tb testing.TB, kind string, attributes control.Attributes) {
	tb.Helper()
	_, err := p.AddToxic("fault", kind, "downstream", 1, attributes)
	check(tb, err)
}

// Heal removes the fault.
func (p Proxy) Heal(tb testing.TB) {
	tb.Helper()
	check(tb, p.RemoveToxic("fault"))
}

// Suspend switches off a fault that only delays data. Heal would pass on all that
// it has delayed, and wait five seconds for each piece whose client has gone.
func (p Proxy) Suspend(tb testing.TB) {
	tb.Helper()
	_, err := p.UpdateToxic("fault", 0, nil)
	check(tb, err)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Error(err)
	}
}
