package seawallsql

import (
	"context"
	"database/sql/driver"
	"errors"
)

// A stmt is a prepared statement. It is prepared again on a session that has
// replaced the one that it knew.
type stmt struct {
	conn    *conn
	query   string
	base    driver.Stmt
	session *session // base's
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	st := &stmt{conn: c, query: query}
	if err := c.doHarmless(ctx, st.prepareOn); err != nil {
		return nil, err
	}
	return st, nil
}

func (st *stmt) prepareOn(ctx context.Context, s *session) error {
	if st.session == s {
		return nil
	}
	base, err := s.prepare(ctx, st.query)
	if err == nil {
		st.base, st.session = base, s
	}
	return err
}

func (st *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return st.conn.exec(ctx, func(ctx context.Context, s *session) (driver.Result, error) {
		if err := st.prepareOn(ctx, s); err != nil {
			return nil, harmless{err}
		}
		return s.execPrepared(ctx, st.base, args)
	})
}

func (st *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return st.conn.query(ctx, func(ctx context.Context, s *session) (result, error) {
		if err := st.prepareOn(ctx, s); err != nil {
			return result{}, harmless{err}
		}
		rows, err := s.queryPrepared(ctx, st.base, args)
		return result{Rows: rows}, err
	})
}

// NumInput leaves the count to convertArgs, which knows what the driver removes.
func (*stmt) NumInput() int { return -1 }

func (st *stmt) Close() error {
	if st.session != st.conn.session {
		return nil // it went with its session
	}
	return st.base.Close()
}

// Exec and Query are never called: database/sql prefers those with a context.
func (*stmt) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (*stmt) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }
