package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A running gateway is known by what it prints.
type running struct {
	t               *testing.T
	url, policyFile string
}

func start(t *testing.T, c config) running {
	t.Helper()
	c.listen = "127.0.0.1:0"
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := run(t.Context(), c, out, slog.New(slog.DiscardHandler))
		out.CloseWithError(err)
		ended <- err
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	lines := bufio.NewScanner(printed)
	next := func(label string) string {
		if !lines.Scan() {
			t.Fatal(lines.Err())
		}
		return strings.TrimPrefix(lines.Text(), label)
	}
	g := running{t, next("Listening on "), next("Policies are in ")}
	go io.Copy(io.Discard, printed) //nolint:errcheck // the hints
	return g
}

// ask returns the status, any Retry-After in brackets, and the body.
func (g running) ask(method, path, body string) string {
	g.t.Helper()
	req, _ := http.NewRequest(method, g.url+path, strings.NewReader(body))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		g.t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return fmt.Sprint(resp.StatusCode, " ", resp.Header.Values("Retry-After"), " ", strings.TrimSpace(string(text)))
}

func (g running) expect(method, path, body string, parts ...string) {
	g.t.Helper()
	got := g.ask(method, path, body)
	for _, want := range parts {
		if !strings.Contains(got, want) {
			g.t.Fatalf("%s %s: got %q, want %q", method, path, got, want)
		}
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheDemoDoesWhatItSays(t *testing.T) {
	g := start(t, config{})
	g.expect("GET", "/catalogue/", "", "200 [] catalogue: this was request 2")
	for n := 1; n <= 3; n++ {
		g.expect("POST", "/payments/", "amount=5", fmt.Sprintf("500 [] payments: request %d failed", n))
	}
	g.expect("POST", "/payments/", "amount=5", "503 [", "] gateway: circuit_open")
	g.expect("GET", "/catalogue/", "", "200 ")
	g.expect("GET", "/reports/", "", "504 [] gateway: timeout")
	g.expect("GET", "/nothing/", "", "404 ")

	answers := map[string]bool{}
	for range 12 {
		answers[g.ask("GET", "/search/", "")] = true
	}
	answers[g.ask("POST", "/search/", "")] = true
	if got := fmt.Sprint(answers); got != "map[200 [] search: this was replica 2:true 200 [] search: this was replica 3:true]" {
		t.Errorf("search answered: %s", got)
	}

	file, _ := os.ReadFile(g.policyFile)
	write(t, g.policyFile, strings.Replace(string(file), "attempt: 500ms", "attempt: 5s", 1))
	for deadline := time.Now().Add(time.Minute); g.ask("GET", "/reports/", "") != "200 [] reports: all is well"; {
		if time.Now().After(deadline) {
			t.Fatal("the edit was never applied")
		}
	}
}

const ordersPolicies = `version: 1
pipelines:
  orders:
    retry: {delay: 1ms}
    ratelimit: {per_second: 0.001, burst: 4}
`

func TestARouteOfYourOwn(t *testing.T) {
	var hits atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		switch hits.Add(1) {
		case 1, 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 4:
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, r.URL, " ", size)
	}))
	defer upstream.Close()
	c := config{policyFile: write(t, filepath.Join(t.TempDir(), "p.yaml"), ordersPolicies), routes: routes{}}
	if err := c.routes.add("orders=" + upstream.URL + "/v1"); err != nil {
		t.Fatal(err)
	}
	g := start(t, c)
	g.expect("PUT", "/orders/7?a=b", "small", "200 [] /v1/7?a=b 5")
	g.expect("PUT", "/orders/7", strings.Repeat("x", 100_000), "503 [] /v1/7 100000")
	g.expect("POST", "/orders/", "small", "502 [] gateway: upstream_error")
	g.expect("GET", "/orders/", "", "429 [")
}

func TestMistakesAreExplained(t *testing.T) {
	r := routes{}
	for _, route := range []string{"order", "=http://localhost", "order=localhost:9000", "order=http://a b"} {
		if r.add(route) == nil {
			t.Errorf("route %q was accepted", route)
		}
	}
	if r.add("order=http://localhost") != nil || r.add("order=http://localhost") == nil {
		t.Error("want a route to be accepted once")
	}
	file := write(t, filepath.Join(t.TempDir(), "p.yaml"), ordersPolicies)
	for policyFile, want := range map[string]string{"": "-policies", file: "orders", file + ".gone": "p.yaml.gone"} {
		err := run(context.Background(), config{policyFile: policyFile, routes: r}, io.Discard, slog.Default())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that mentions %q", err, want)
		}
	}
}
