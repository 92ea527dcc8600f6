package seawallhttp

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

const (
	// A host's connections are suspect after this many failures, and this long,
	// with no answer in between.
	suspectFailures = 2
	suspectAfter    = time.Second
	// They stay so for a while, since the first good one may be one among many.
	suspectFor = 30 * time.Second
	// retireEvery bounds the handshakes that a host which is really down pays for.
	retireEvery     = 100 * time.Millisecond
	maxFailingHosts = 1024
)

// A retirer decides when a request should be the last on its connection. net/http
// keeps using an HTTP/2 connection that has gone dead, and any connection to an
// address that its name no longer has, for as long as there are requests.
type retirer struct {
	failing atomic.Int32 // len(hosts), so that healthy traffic takes no lock

	mu    sync.RWMutex
	hosts map[string]*failingHost
}

type failingHost struct {
	mu sync.Mutex
	// failures counts those in a row, the first of which was at since.
	failures int
	since    time.Duration

	suspect       bool
	suspectedAt   time.Duration
	lastRetiredAt time.Duration
}

func (r *retirer) find(req *http.Request) *failingHost {
	if r.failing.Load() == 0 || req.URL == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.hosts[req.URL.Host]
}

func (r *retirer) findOrAdd(host string) *failingHost {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hosts[host] == nil {
		if r.hosts == nil || len(r.hosts) >= maxFailingHosts {
			r.hosts = map[string]*failingHost{}
		}
		r.hosts[host] = new(failingHost)
		r.failing.Store(int32(len(r.hosts)))
	}
	return r.hosts[host]
}

// failed notes a timeout or a failed response: a failure that leaves its
// connection in use.
func (r *retirer) failed(req *http.Request) {
	if req.URL == nil {
		return
	}
	h := r.findOrAdd(req.URL.Host)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures++; h.failures == 1 {
		h.since = clock.Now()
	}
}

func (r *retirer) answered(req *http.Request) {
	h := r.find(req)
	if h == nil {
		return
	}
	h.mu.Lock()
	h.failures = 0
	suspect := h.stillSuspect(clock.Now())
	h.mu.Unlock()
	if !suspect {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.hosts, req.URL.Host)
		r.failing.Store(int32(len(r.hosts)))
	}
}

// shouldRetire reports whether to set Close on req, which cuts no other request.
// It follows a failure, because the pool hands out the last connection used.
func (r *retirer) shouldRetire(req *http.Request) bool {
	h := r.find(req)
	if h == nil || req.Method == http.MethodConnect || req.Header["Connection"] != nil { // it would spoil an upgrade
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := clock.Now()
	if h.failures == 0 || h.suspect && now-h.lastRetiredAt < retireEvery {
		return false
	}
	if h.failures >= suspectFailures && now-h.since >= suspectAfter {
		h.suspect, h.suspectedAt = true, now
	}
	if !h.stillSuspect(now) {
		return false
	}
	h.lastRetiredAt = now
	return true
}

func (h *failingHost) stillSuspect(now time.Duration) bool {
	return h.suspect && now-h.suspectedAt < suspectFor
}
