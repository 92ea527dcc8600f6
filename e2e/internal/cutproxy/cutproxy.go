// Package cutproxy is a TCP proxy that cuts a connection at a chosen stage of a
// call. Make one call at a time through it, each after [Proxy.Arm].
package cutproxy

import (
	"net"
	"slices"
	"sync"
	"testing"
)

// A Proxy relays connections on the loopback interface.
type Proxy struct {
	listener *net.TCPListener
	upstream string
	running  sync.WaitGroup

	mu     sync.Mutex
	links  map[*link]bool
	armed  Cut
	closed bool
}

// A link is a client's connection, and ours to the server for it.
type link struct {
	client *net.TCPConn
	server net.Conn
}

func (l *link) cut(reset bool) {
	if reset {
		_ = l.client.SetLinger(0)
	}
	_ = l.client.Close()
	_ = l.server.Close()
}

// Start returns a proxy to the address upstream, which lasts as long as the test.
func Start(tb testing.TB, upstream string) *Proxy {
	tb.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		tb.Fatal(err)
	}
	p := &Proxy{listener: listener, upstream: upstream, links: map[*link]bool{}}
	p.running.Go(p.accept)
	tb.Cleanup(p.close)
	return p
}

// Addr returns the address for clients to dial.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Arm makes c happen once, in place of any cut that has not happened yet.
func (p *Proxy) Arm(c Cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = c
	if c.Stage == Idle || c.Stage == Connecting {
		p.cutAll(c.Reset)
	}
}

func (p *Proxy) cutAll(reset bool) {
	for l := range p.links {
		l.cut(reset)
	}
	clear(p.links)
}

func (p *Proxy) close() {
	_ = p.listener.Close()
	p.mu.Lock()
	p.closed = true
	p.cutAll(false)
	p.mu.Unlock()
	p.running.Wait()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.AcceptTCP()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.upstream)
		if err != nil {
			_ = client.Close()
			continue
		}
		l := &link{client, server}
		p.mu.Lock()
		p.links[l] = true
		if p.closed {
			p.cutAll(false)
		}
		p.mu.Unlock()
		p.running.Go(func() { p.relay(l, server, client, Connecting, Request) })
		p.running.Go(func() { p.relay(l, client, server, Answer, Response) })
	}
}

// relay copies one direction of l, in which cuts at the given stages fall.
func (p *Proxy) relay(l *link, to, from net.Conn, stages ...Stage) {
	reset := false
	defer func() {
		l.cut(reset)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	}()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		cut, due := p.count(l, n, stages)
		if due {
			n, reset = cut.After, cut.Reset
		}
		if _, err := to.Write(buf[:n]); err != nil || due {
			return
		}
	}
}

// count takes n bytes off the armed cut, and returns it if it falls among them.
func (p *Proxy) count(l *link, n int, stages []Stage) (Cut, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cut := p.armed
	switch {
	case !p.links[l] || !slices.Contains(stages, cut.Stage):
		return Cut{}, false
	case n <= cut.After:
		p.armed.After -= n
		return Cut{}, false
	}
	p.armed = Cut{}
	return cut, true
}
