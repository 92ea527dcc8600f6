package main

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
)

// A sqlStandIn is a driver with no database. A statement's argument is the
// number of a write.
type sqlStandIn struct{ *standIns }

func (sqlStandIn) Driver() driver.Driver { return nil }

func (s sqlStandIn) Connect(context.Context) (driver.Conn, error) {
	if err := sqlErrors[s.serve("", noWrite)]; err != nil {
		return nil, err
	}
	s.sqlConns.Add(1)
	return &sqlConn{standIns: s.standIns}, nil
}

var sqlErrors = map[fate]error{declined: driver.ErrBadConn, replyLost: io.ErrUnexpectedEOF}

type sqlConn struct {
	*standIns
	inTx        bool
	uncommitted int64
}

func (c *sqlConn) ExecContext(_ context.Context, _ string, args []driver.NamedValue) (driver.Result, error) {
	write := args[0].Value.(int64)
	if c.inTx {
		c.uncommitted, write = write, noWrite
	}
	return driver.RowsAffected(1), sqlErrors[c.serve("", write)]
}

func (c *sqlConn) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	if err := sqlErrors[c.serve("", noWrite)]; err != nil {
		return nil, err
	}
	return endlessRows{}, nil
}

func (c *sqlConn) Begin() (driver.Tx, error) {
	c.inTx, c.uncommitted = true, noWrite
	return c, nil
}

func (c *sqlConn) Commit() error {
	c.inTx = false
	return sqlErrors[c.serve("", c.uncommitted)]
}

func (c *sqlConn) Rollback() error {
	c.inTx = false
	return nil
}

func (c *sqlConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (c *sqlConn) Close() error {
	c.sqlConns.Add(-1)
	return nil
}

type endlessRows struct{}

func (endlessRows) Columns() []string { return []string{"n"} }
func (endlessRows) Close() error      { return nil }

func (endlessRows) Next(row []driver.Value) error {
	row[0] = int64(1)
	return nil
}
