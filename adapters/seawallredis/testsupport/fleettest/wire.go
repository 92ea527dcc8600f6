package fleettest

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// A Wire is one replica's network, with faults to switch on.
type Wire struct {
	// Cut loses all that is sent, LoseReplies the script's answers, and Deaf
	// every wake-up. No connection breaks: the other end just seems silent.
	Cut, LoseReplies, Deaf atomic.Bool

	dial Dialer
	mu   sync.Mutex
	runs []ScriptRun
}

// A ScriptRun is one request to run the script, as it was written.
type ScriptRun struct {
	dial  Dialer
	addr  string
	bytes []byte
}

// Runs returns every request to run the script so far.
func (w *Wire) Runs() []ScriptRun {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.runs)
}

// Replay sends the request again, as if it had been held up until now.
func (r ScriptRun) Replay(tb testing.TB) {
	tb.Helper()
	conn, err := r.dial(tb.Context(), "tcp", r.addr)
	must(tb, err)
	defer conn.Close()
	_, err = conn.Write(r.bytes)
	must(tb, err)
	if line, err := bufio.NewReader(conn).ReadString('\n'); err != nil || line[0] != '*' {
		tb.Fatalf("the replayed script answered %q, %v", line, err)
	}
}

// Dial is a [Dialer].
func (w *Wire) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := w.dial(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &wired{Conn: conn, wire: w}, nil
}

type wired struct {
	net.Conn
	wire                  *Wire
	subscribed, ranScript atomic.Bool
}

func (c *wired) Write(p []byte) (int, error) {
	w := c.wire
	if bytes.Contains(p, []byte("\r\nsubscribe\r\n")) {
		c.subscribed.Store(true)
	}
	if bytes.Contains(p, []byte("\r\nevalsha\r\n")) {
		c.ranScript.Store(true)
		w.mu.Lock()
		w.runs = append(w.runs, ScriptRun{w.dial, c.RemoteAddr().String(), slices.Clone(p)})
		w.mu.Unlock()
	}
	if w.Cut.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *wired) Read(p []byte) (int, error) {
	for w := c.wire; ; {
		n, err := c.Conn.Read(p)
		if lost := w.Cut.Load() || w.LoseReplies.Load() && c.ranScript.Load() || w.Deaf.Load() && c.subscribed.Load(); err != nil || !lost {
			return n, err
		}
	}
}
