package seawallhttp

import (
	"hash/maphash"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
)

// mayUseHTTP2 is false only where that is certain.
func mayUseHTTP2(base http.RoundTripper, req *http.Request) bool {
	t, known := base.(*http.Transport)
	return !known || req.URL == nil || req.URL.Scheme != "http" || t.Protocols != nil && t.Protocols.UnencryptedHTTP2()
}

// http1Hosts remembers, by hash, which hosts last answered which base over
// HTTP/1 and TLS. It is only a hint: a host may take another's place, and no
// write's safety depends on it.
var (
	http1Hosts [4096]atomic.Uint64
	hostSeed   = maphash.MakeSeed()
)

func http1Slot(base *http.Transport, host string) (*atomic.Uint64, uint64) {
	hash := maphash.Comparable(hostSeed, base) ^ maphash.String(hostSeed, host)
	return &http1Hosts[hash%uint64(len(http1Hosts))], hash
}

func noteProtocol(base http.RoundTripper, req *http.Request, resp *http.Response) {
	t, known := base.(*http.Transport)
	if !known || resp.TLS == nil {
		return
	}
	slot, hash := http1Slot(t, req.URL.Host)
	switch noted, http1 := slot.Load() == hash, resp.ProtoMajor == 1; {
	case http1 && !noted:
		slot.Store(hash)
	case noted && !http1:
		slot.Store(0)
	}
}

// likelyHTTP1 reports whether base must send req over HTTP/1, or did so last time.
func likelyHTTP1(base http.RoundTripper, req *http.Request) bool {
	t, known := base.(*http.Transport)
	if !known || req.URL == nil {
		return false
	}
	slot, hash := http1Slot(t, req.URL.Host)
	return slot.Load() == hash || !mayUseHTTP2(base, req)
}

// A writerStack is the stack on which a request's headers were written. Under a
// wrapped base, nothing else tells which HTTP/2 client sent it.
type writerStack [16]uintptr

func captureWriter() *writerStack {
	s := new(writerStack)
	runtime.Callers(2, s[:])
	return s
}

// replaysSafely reports whether the client is that of golang.org/x/net v0.60 or
// later, which replays only what the server declined. A vendored copy may show no
// version, and then proves nothing.
func (s *writerStack) replaysSafely() bool {
	for frames, more := runtime.CallersFrames(s[:]), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if _, rest, ok := strings.Cut(frame.File, "golang.org/x/net@v0."); ok {
			minor, _, _ := strings.Cut(rest, ".")
			return isAbove(minor, 59)
		}
	}
	return false
}
