package main

import (
	_ "embed"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

//go:embed policies.yaml
var demoPolicies []byte

const demoHints = `
The catalogue fails every other request, and a retry hides it:
  curl -i http://%[1]s/catalogue/
Payments are down. No POST is sent twice, and the fourth finds the circuit open:
  curl -i -d amount=5 http://%[1]s/payments/
A report takes a second, and times out until you raise its limit in the file:
  curl -i http://%[1]s/reports/
Search has three replicas. The first is down, and is set aside after four tries:
  curl 'http://%[1]s/search/[1-12]'
`

// startDemo gives c four troubled upstreams and, unless it has a policy file,
// one that is safe to edit.
func startDemo(c *config) (stop func(), err error) {
	dir, err := os.MkdirTemp("", "seawall-gateway-")
	if err != nil {
		return nil, err
	}
	upstreams := httptest.NewServer(demoUpstreams())
	servers, file := []*httptest.Server{upstreams}, string(demoPolicies)
	for n := 1; n <= 3; n++ {
		servers = append(servers, httptest.NewServer(searchReplica(n)))
		file = strings.Replace(file, fmt.Sprint("http://search-", n), servers[n].URL, 1)
	}
	stop = func() {
		for _, s := range servers {
			s.Close()
		}
		_ = os.RemoveAll(dir)
	}
	c.routes = routes{"search": {Scheme: "http", Host: servers[1].Listener.Addr().String()}}
	for _, name := range []string{"catalogue", "payments", "reports"} {
		c.routes[name] = &url.URL{Scheme: "http", Host: upstreams.Listener.Addr().String(), Path: "/" + name}
	}
	if c.policyFile == "" {
		c.policyFile = filepath.Join(dir, "policies.yaml")
		if err := os.WriteFile(c.policyFile, []byte(file), 0o600); err != nil {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

func searchReplica(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if n == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, "search: this was replica %d\n", n)
	}
}

func demoUpstreams() http.Handler {
	var lookups, payments atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("/catalogue/", func(w http.ResponseWriter, _ *http.Request) {
		n := lookups.Add(1)
		if n%2 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, "catalogue: this was request %d\n", n)
	})
	mux.HandleFunc("/payments/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, fmt.Sprintf("payments: request %d failed", payments.Add(1)), http.StatusInternalServerError)
	})
	mux.HandleFunc("/reports/", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(time.Second):
			fmt.Fprintln(w, "reports: all is well")
		case <-r.Context().Done():
		}
	})
	return mux
}
