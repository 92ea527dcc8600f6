package seawallredis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

func (h hook) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := next(ctx, network, addr)
		if err != nil && h.watching.Load() > 0 {
			return nil, &dialError{err} // a Tx would keep a failedConn, and could not try again
		} else if err != nil {
			return failedConn{fmt.Errorf("%w", err)}, nil // go-redis unwraps a handshake's error once
		}
		if secure, ok := conn.(*tls.Conn); ok {
			return &checkedTLSConn{Conn: secure}, nil
		}
		return conn, nil
	}
}

// A dialError is a dial's error that comes by way of the pool.
type dialError struct{ err error }

func (e *dialError) Error() string { return e.err.Error() }
func (e *dialError) Unwrap() error { return e.err }

// A failedConn passes a dial's error on to the handshake. A pool that has
// seen enough errors itself stops dialling for a second at a time, which would
// hide Redis's return from retries and probes.
type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)       { return 0, c.err }
func (c failedConn) Write([]byte) (int, error)      { return 0, c.err }
func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return new(net.TCPAddr) }
func (failedConn) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }

// SyscallConn fails the pool's check of an idle connection, so none is used later.
func (c failedConn) SyscallConn() (syscall.RawConn, error) { return nil, c.err }

var errClosedWhileIdle = errors.New("seawallredis: Redis closed the connection while it was idle")

// A checkedTLSConn sends no request to a server that has hung up. The pool makes
// that check only without TLS, and a write sent there could not be sent again.
type checkedTLSConn struct {
	*tls.Conn
	writing atomic.Bool // since the last read
}

func (c *checkedTLSConn) Read(p []byte) (int, error) {
	c.writing.Store(false)
	return c.Conn.Read(p)
}

func (c *checkedTLSConn) Write(p []byte) (int, error) {
	if !c.writing.Swap(true) && peerHasClosed(c.NetConn()) {
		return 0, errClosedWhileIdle
	}
	return c.Conn.Write(p)
}
