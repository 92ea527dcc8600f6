package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A condition is how a dependency behaves.
type condition string

const (
	well    condition = "well"
	flaky   condition = "flaky"
	slow    condition = "slow"
	failing condition = "failing"
	dead    condition = "dead"
	// restarting passes by itself.
	restarting condition = "restarting"
)

var conditions = []condition{well, flaky, slow, failing, dead, restarting}

func (c condition) news() string {
	return map[condition]string{
		well:       "is well again",
		flaky:      "is flaky: one request in eight gets a 503",
		slow:       "slows down: every answer takes 5 s",
		failing:    "fails: every request gets a 503",
		dead:       "dies: every connection is dropped",
		restarting: "restarts: connections are refused for 1.5 s",
	}[c]
}

// A dependency is an HTTP server on loopback that can be made to misbehave.
type dependency struct {
	name      string
	address   string
	server    *http.Server
	listening sync.Mutex // held while it restarts
	listener  net.Listener
	condition atomic.Pointer[condition]
	requests  atomic.Int64
}

func startDependencies() []*dependency {
	return []*dependency{
		startDependency(inventory, 4*time.Millisecond, func(int64) int { return 120 }),
		startDependency(payments, 15*time.Millisecond, func(n int64) string { return fmt.Sprintf("ch_%04d", n) }),
		startDependency(recommendations, 8*time.Millisecond, func(int64) []string { return []string{"tea cosy", "strainer"} }),
	}
}

func startDependency[T any](name string, latency time.Duration, answer func(request int64) T) *dependency {
	d := &dependency{name: name, address: "127.0.0.1:0"}
	d.condition.Store(new(well))
	d.server = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, c, takes := d.requests.Add(1), *d.condition.Load(), latency
		if c == slow {
			takes = 5 * time.Second
		}
		switch {
		case c == dead || !pause(r.Context(), takes):
			panic(http.ErrAbortHandler)
		case c == failing || c == flaky && n%8 == 0:
			http.Error(w, "try again", http.StatusServiceUnavailable)
		default:
			_ = json.NewEncoder(w).Encode(answer(n)) // fails only if the caller has gone
		}
	})}
	// No idle connection is left for a restart to close under a charge.
	d.server.SetKeepAlivesEnabled(name != payments)
	d.listen()
	return d
}

func (d *dependency) listen() {
	listener, err := net.Listen("tcp", d.address)
	if err != nil {
		log.Fatal(err)
	}
	d.listener, d.address = listener, listener.Addr().String()
	go func() { _ = d.server.Serve(listener) }() // until the listener is closed
}

func (d *dependency) become(c condition) {
	d.listening.Lock()
	d.condition.Store(&c)
	if c != restarting {
		d.listening.Unlock()
		return
	}
	_ = d.listener.Close()
	time.AfterFunc(1500*time.Millisecond, func() {
		defer d.listening.Unlock()
		d.condition.Store(new(well))
		d.listen()
	})
}

func (d *dependency) close() {
	d.listening.Lock()
	defer d.listening.Unlock()
	_ = d.server.Close()
}
