package parity_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// httpConns dials for a client, and settles the one race that would make two
// runs differ: whether the client sees that an idle connection has ended before
// it writes to it.
type httpConns struct {
	// healthy counts the connections that have met no error; open, those not closed.
	healthy, open atomic.Int32
	// unaware keeps the end of a connection from the client until it writes.
	unaware atomic.Bool
}

func (cs *httpConns) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	cs.healthy.Add(1)
	cs.open.Add(1)
	return &httpConn{
		Conn: conn, conns: cs, used: make(chan struct{}, 1),
		noteEnd:   sync.OnceFunc(func() { cs.healthy.Add(-1) }),
		noteClose: sync.OnceFunc(func() { cs.open.Add(-1) }),
	}, nil
}

type httpConn struct {
	net.Conn
	conns              *httpConns
	ended              atomic.Bool
	used               chan struct{}
	noteEnd, noteClose func()
}

func (c *httpConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		hide := c.conns.unaware.Load() && !c.ended.Swap(true)
		c.noteEnd()
		if hide {
			<-c.used
		}
	}
	return n, err
}

func (c *httpConn) Write(p []byte) (int, error) {
	defer c.wake()
	return c.Conn.Write(p)
}

func (c *httpConn) Close() error {
	defer c.noteClose()
	defer c.noteEnd()
	c.ended.Store(true)
	c.wake()
	return c.Conn.Close()
}

func (c *httpConn) wake() {
	if c.ended.Load() {
		select {
		case c.used <- struct{}{}:
		default:
		}
	}
}
