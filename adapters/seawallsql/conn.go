package seawallsql

import (
	"context"
	"database/sql/driver"
)

// A conn is a place in database/sql's pool. The driver's connection behind it is
// dialled, checked and replaced inside attempts, so that timeouts bound that work
// and an open circuit prevents it. database/sql never uses a conn concurrently.
type conn struct {
	*connector
	// session is nil before the first dial, and after a connection is given up.
	session *session
	// pinned is whether the caller who has the conn may have left state on the
	// session, so that no other can stand in for it.
	pinned bool
	// reused is whether the session has been through the pool since its last check.
	reused bool
	tx     *tx
}

// What database/sql looks for. Where the driver lacks one, conn does as
// database/sql would.
var _ interface {
	driver.ExecerContext
	driver.QueryerContext
	driver.ConnPrepareContext
	driver.ConnBeginTx
	driver.Pinger
	driver.SessionResetter
	driver.Validator
	driver.NamedValueChecker
} = (*conn)(nil)

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return c.exec(ctx, func(ctx context.Context, s *session) (driver.Result, error) { return s.exec(ctx, query, args) })
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(ctx, func(ctx context.Context, s *session) (result, error) { return s.query(ctx, query, args) })
}

func (c *conn) Ping(ctx context.Context) error {
	return c.doHarmless(ctx, func(ctx context.Context, s *session) error { return s.ping(ctx) })
}

// CheckNamedValue lets every argument through. The driver checks them inside the
// attempt, when there is a connection to ask.
func (*conn) CheckNamedValue(*driver.NamedValue) error { return nil }

// ResetSession leaves the driver's own to the next attempt, since that may ping.
func (c *conn) ResetSession(context.Context) error {
	c.pinned, c.reused = false, true
	return nil
}

func (c *conn) IsValid() bool { return c.session != nil && c.session.isValid() }

func (c *conn) Close() error {
	s := c.session
	if s == nil {
		return nil
	}
	c.session = nil
	return s.Close()
}

// pin makes sure of a session, and keeps to it until the conn is back in the pool.
func (c *conn) pin(ctx context.Context) error {
	if c.pinned && c.session != nil {
		return nil
	}
	err := c.doHarmless(ctx, func(context.Context, *session) error { return nil })
	c.pinned = c.pinned || err == nil
	return err
}

// checkPooled closes the session if it has died in the pool. A statement sent
// into a dead connection would be lost: nothing could prove that it had not run.
func (c *conn) checkPooled(ctx context.Context) error {
	s, reused := c.session, c.reused
	c.reused = false
	if s == nil {
		return nil
	}
	if s.isValid() && (!reused || s.reset(ctx)) {
		err := s.verify(ctx, c.failures.Load())
		if err == nil {
			return nil
		} else if ctx.Err() != nil && !isBadConn(err) {
			return ctx.Err() // the check was cut short, and shows nothing
		}
	}
	_ = c.Close()
	return ctx.Err()
}

func (c *conn) dial(ctx context.Context) error {
	failures := c.failures.Load()
	base, err := c.base.Connect(ctx)
	if err == nil {
		c.session = &session{Conn: base, socket: socketOf(base), verified: failures}
	}
	return err
}
