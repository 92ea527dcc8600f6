package seawallsql

import (
	"context"
	"database/sql/driver"
	"errors"
)

// A session is a connection of the driver. Its methods choose among the driver's
// optional interfaces, as database/sql does.
type session struct {
	driver.Conn
	// socket is nil unless the driver shows it.
	socket *socket
	// verified is the connector's count of failures when the session last proved alive.
	verified uint64
	// doubted is whether a statement has been cut short since then.
	doubted, broken bool
}

// A result is the driver's rows, and any statement that was prepared for them alone.
type result struct {
	driver.Rows
	stmt driver.Stmt
}

func (s *session) isValid() bool {
	validator, ok := s.Conn.(driver.Validator)
	return !s.broken && (!ok || validator.IsValid())
}

// reset reports whether the session is fit for its next caller.
func (s *session) reset(ctx context.Context) bool {
	resetter, ok := s.Conn.(driver.SessionResetter)
	return !ok || !isBadConn(resetter.ResetSession(ctx))
}

// verify pings an idle session if there is reason to doubt it.
func (s *session) verify(ctx context.Context, failures uint64) error {
	if s.verified == failures && !s.doubted && !s.socket.isReadable() {
		return nil
	}
	err := s.ping(ctx)
	if err == nil {
		s.verified, s.doubted = failures, false
	}
	return err
}

func (s *session) ping(ctx context.Context) error {
	if pinger, ok := s.Conn.(driver.Pinger); ok {
		return pinger.Ping(ctx)
	}
	return nil
}

func (s *session) prepare(ctx context.Context, query string) (driver.Stmt, error) {
	if preparer, ok := s.Conn.(driver.ConnPrepareContext); ok {
		return preparer.PrepareContext(ctx, query)
	}
	return s.Prepare(query)
}

func (s *session) begin(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	if beginner, ok := s.Conn.(driver.ConnBeginTx); ok {
		return beginner.BeginTx(ctx, o)
	}
	if o != (driver.TxOptions{}) {
		return nil, errors.New("seawallsql: the driver supports neither isolation levels nor read-only transactions")
	}
	return s.Begin()
}

// exec answers [driver.ErrSkip] itself, so that the statement stays one call.
func (s *session) exec(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if execer, ok := s.Conn.(driver.ExecerContext); ok {
		converted, err := convertArgs(s.Conn, nil, args)
		if err != nil {
			return nil, harmless{err}
		}
		if res, err := execer.ExecContext(ctx, query, converted); !errors.Is(err, driver.ErrSkip) {
			return res, err
		}
	}
	stmt, err := s.prepare(ctx, query)
	if err != nil {
		return nil, harmless{err}
	}
	defer stmt.Close()
	return s.execPrepared(ctx, stmt, args)
}

func (s *session) query(ctx context.Context, query string, args []driver.NamedValue) (result, error) {
	if queryer, ok := s.Conn.(driver.QueryerContext); ok {
		converted, err := convertArgs(s.Conn, nil, args)
		if err != nil {
			return result{}, harmless{err}
		}
		if rows, err := queryer.QueryContext(ctx, query, converted); !errors.Is(err, driver.ErrSkip) {
			return result{Rows: rows}, err
		}
	}
	stmt, err := s.prepare(ctx, query)
	if err != nil {
		return result{}, harmless{err}
	}
	rows, err := s.queryPrepared(ctx, stmt, args)
	if err != nil {
		_ = stmt.Close()
	}
	return result{rows, stmt}, err
}

func (s *session) execPrepared(ctx context.Context, stmt driver.Stmt, args []driver.NamedValue) (driver.Result, error) {
	args, err := convertArgs(s.Conn, stmt, args)
	if err != nil {
		return nil, harmless{err}
	}
	if execer, ok := stmt.(driver.StmtExecContext); ok {
		return execer.ExecContext(ctx, args)
	}
	return withoutContext(ctx, stmt.Exec, args) //nolint:staticcheck // the driver has nothing newer
}

func (s *session) queryPrepared(ctx context.Context, stmt driver.Stmt, args []driver.NamedValue) (driver.Rows, error) {
	args, err := convertArgs(s.Conn, stmt, args)
	if err != nil {
		return nil, harmless{err}
	}
	if queryer, ok := stmt.(driver.StmtQueryContext); ok {
		return queryer.QueryContext(ctx, args)
	}
	return withoutContext(ctx, stmt.Query, args) //nolint:staticcheck // the driver has nothing newer
}

func withoutContext[T any](ctx context.Context, send func([]driver.Value) (T, error), args []driver.NamedValue) (T, error) {
	var none T
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return none, harmless{errors.New("seawallsql: the driver does not support named parameters")}
		}
		values[i] = arg.Value
	}
	if err := ctx.Err(); err != nil {
		return none, harmless{err}
	}
	return send(values)
}
