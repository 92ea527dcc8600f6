package seawallhttp_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestTheMostSpecificRouteWins(t *testing.T) {
	var options []seawallhttp.Option
	pipelines := map[string]*pipeline.Pipeline{"": testkit.Build(t, pipeline.New("rest"))}
	for _, pattern := range []string{"/reports/", "GET /reports/{id}", "files.example/"} {
		pipelines[pattern] = testkit.Build(t, pipeline.New(pattern))
		options = append(options, seawallhttp.WithRoute(pattern, pipelines[pattern]))
	}
	transport := seawallhttp.NewTransport(pipelines[""], roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusNoContent}, nil
	}), options...)

	for request, pattern := range map[string]string{
		"GET http://a.example/reports/7?x=1":   "GET /reports/{id}",
		" http://a.example/reports/7":          "GET /reports/{id}",
		"GET http://a.example//reports/./7":    "GET /reports/{id}",
		"POST http://a.example/reports/7":      "/reports/",
		"GET http://a.example/reports":         "/reports/",
		"GET https://Files.example:8443/other": "files.example/",
		"GET http://a.example/reportsx":        "",
		"GET http://a.example":                 "",
	} {
		method, address, _ := strings.Cut(request, " ")
		u, _ := url.Parse(address)
		before := pipelines[pattern].Count(pipeline.Success)
		resp, err := transport.RoundTrip(&http.Request{Method: method, URL: u})
		testkit.Is(t, err)
		testkit.Is(t, resp.Body.Close())
		testkit.Equal(t, request+" under "+pattern, pipelines[pattern].Count(pipeline.Success), before+1)
	}
}

func TestABadRouteShowsAtStartUp(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep"))
	for want, option := range map[string]seawallhttp.Option{
		"missing /":        seawallhttp.WithRoute("reports", p),
		"conflicts":        seawallhttp.WithRoute("/a/{other}", p),
		"nil pipeline":     seawallhttp.WithRoute("/b", nil),
		"no scheme or por": seawallhttp.WithRoute("GET https://a.example/b", p),
	} {
		got := fmt.Sprint(testkit.Panics(func() { seawallhttp.NewTransport(p, nil, seawallhttp.WithRoute("/a/{id}", p), option) }))
		if !strings.Contains(got, want) {
			t.Errorf("got the panic %q, want %q", got, want)
		}
	}
}

const routedPolicies = `version: 1
pipelines:
  orders:
    extends: standard
    timeout: {attempt: 1s}
    failover: {targets: ["https://app:first@eu.example", "https://us.example"]}
  export: {extends: orders, timeout: {attempt: 6s}, shares: [breaker, failover]}
`

func TestARouteHasItsOwnTimeoutAndItsHostsCircuitAndTargets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policies.yaml")
	synctest.Test(t, func(t *testing.T) {
		testkit.Is(t, os.WriteFile(path, []byte(routedPolicies), 0o600))
		registry, err := policies.New(policies.WithFiles(path), policies.WithLogger(slog.New(slog.DiscardHandler)))
		testkit.Is(t, err)
		orders, _ := registry.Pipeline("orders")
		export, _ := registry.Pipeline("export")

		var down, sent string
		client := failoverClient{t: t, Client: &http.Client{Transport: seawallhttp.NewTransport(orders,
			roundTripper(func(req *http.Request) (*http.Response, error) {
				_, password, _ := req.BasicAuth()
				if sent += req.URL.Host[:2] + password + " "; strings.Contains(down, req.URL.Host[:2]) {
					return nil, testkit.ErrDown
				}
				took, _ := time.ParseDuration(req.URL.RawQuery)
				return &http.Response{StatusCode: http.StatusOK}, testkit.After(took, nil)(req.Context())
			}), seawallhttp.WithRoute("/export/", export))}}
		expect := func(method, path, want string) {
			t.Helper()
			sent = ""
			got := client.ask(method, "https://eu.example"+path, "")
			testkit.Equal(t, method+" "+path, sent+got, want)
		}
		reload := func(old, with string) {
			testkit.Is(t, os.WriteFile(path, []byte(strings.Replace(routedPolicies, old, with, 1)), 0o600))
			testkit.Is(t, registry.Reload())
		}

		expect("POST", "/export/all?3s", "eufirst ")
		expect("POST", "/orders?3s", "eufirst error")

		down = "eu"
		for range 3 {
			expect("GET", "/orders", "eufirst us ")
		}
		expect("GET", "/export/all", "us ")
		reload("attempt: 1s", "attempt: 2s")
		expect("GET", "/orders", "us ")
		down = ""
		reload("first", "second")
		expect("GET", "/export/all", "eusecond ")

		down = "eu us"
		for range 5 {
			client.ask("GET", "https://eu.example/orders", "")
		}
		sent = ""
		_, err = client.Get("https://eu.example/export/all") //nolint:bodyclose // it is refused
		testkit.Is(t, err, breaker.ErrOpen)
		testkit.Equal(t, "sent with the circuit open", sent, "")
	})
}
