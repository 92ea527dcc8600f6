package seawallsql

import (
	"context"
	"database/sql/driver"
	"io"
	"reflect"

	"github.com/seawall-go/seawall/pipeline"
)

// rows keep their call's slot until they are closed. The watchdog runs only while
// the driver is waited for, so a slow reader is never cut.
type rows struct {
	result
	conn     *conn
	caller   context.Context
	watchdog *pipeline.Watchdog
	done     func(error)
	// failure is for done, which waits for Close: it cancels the driver's context.
	failure error
}

func (c *conn) query(ctx context.Context, send func(context.Context, *session) (result, error)) (driver.Rows, error) {
	r := &rows{conn: c, caller: ctx}
	var err error
	r.watchdog, r.done, err = c.open(ctx, func(ctx context.Context, s *session) (err error) {
		r.result, err = send(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rows) Next(dest []driver.Value) error {
	r.watchdog.Restart()
	return r.waited(r.Rows.Next(dest))
}

func (r *rows) HasNextResultSet() bool {
	sets, ok := r.Rows.(driver.RowsNextResultSet)
	return ok && sets.HasNextResultSet()
}

func (r *rows) NextResultSet() error {
	sets, ok := r.Rows.(driver.RowsNextResultSet)
	if !ok {
		return io.EOF
	}
	r.watchdog.Restart()
	return r.waited(sets.NextResultSet())
}

// Close is one more wait, since most drivers read to the end of the rows.
func (r *rows) Close() error {
	defer func() { r.done(r.failure) }()
	if r.stmt != nil {
		defer r.stmt.Close()
	}
	r.watchdog.Restart()
	return r.waited(r.Rows.Close())
}

// waited ends a wait for the driver, and returns the reader's error.
func (r *rows) waited(err error) error {
	r.watchdog.Pause()
	if err == nil || err == io.EOF { //nolint:errorlint // only the bare value ends rows well
		return err
	}
	if timedOut := r.watchdog.Err(); timedOut != nil {
		err = timedOut
	}
	if r.failure == nil {
		r.failure = r.conn.failed(r.caller, err, pipeline.ClassOf(err))
	}
	return err
}

// Where the driver says nothing of a column, these say what database/sql would.

func (r *rows) ColumnTypeScanType(index int) reflect.Type {
	if typed, ok := r.Rows.(driver.RowsColumnTypeScanType); ok {
		return typed.ColumnTypeScanType(index)
	}
	return reflect.TypeFor[any]()
}

func (r *rows) ColumnTypeDatabaseTypeName(index int) string {
	if typed, ok := r.Rows.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return typed.ColumnTypeDatabaseTypeName(index)
	}
	return ""
}

func (r *rows) ColumnTypeLength(index int) (length int64, ok bool) {
	if typed, ok := r.Rows.(driver.RowsColumnTypeLength); ok {
		return typed.ColumnTypeLength(index)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(index int) (nullable, ok bool) {
	if typed, ok := r.Rows.(driver.RowsColumnTypeNullable); ok {
		return typed.ColumnTypeNullable(index)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(index int) (precision, scale int64, ok bool) {
	if typed, ok := r.Rows.(driver.RowsColumnTypePrecisionScale); ok {
		return typed.ColumnTypePrecisionScale(index)
	}
	return 0, 0, false
}
