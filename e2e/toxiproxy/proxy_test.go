package toxiproxy_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	control "github.com/Shopify/toxiproxy/v2/client"
	"go.uber.org/goleak"

	toxics "github.com/seawall-go/seawall/e2e/internal/toxic"
)

func TestMain(m *testing.M) {
	// Toxiproxy leaves goroutines of its own behind when a toxic cuts a link.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2.(*ToxicLink).read"),
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2/toxics.(*ToxicStub).Run"))
}

// A toxic is a fault in what the server sends.
type toxic struct {
	kind       string
	attributes control.Attributes
}

type proxy struct{ toxics.Proxy }

func startProxy(t *testing.T, upstream string) proxy { return proxy{toxics.Start(t, upstream)} }

func (p proxy) inject(t *testing.T, x toxic) {
	t.Helper()
	p.Inject(t, x.kind, x.attributes)
}

func (p proxy) heal(t *testing.T, x toxic) {
	t.Helper()
	if x.kind == "latency" || x.kind == "slicer" {
		p.Suspend(t)
	} else {
		p.Heal(t)
	}
}

// A dialer counts a client's open connections.
type dialer struct{ open atomic.Int64 }

func (d *dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	d.open.Add(1)
	return countedConn{conn, sync.OnceFunc(func() { d.open.Add(-1) })}, nil
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
