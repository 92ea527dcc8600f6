// Package seawallsql protects a database/sql client with a pipeline.
//
// [OpenDB] returns an ordinary [*sql.DB], on which each statement is one call.
// Seawall never reads SQL, so any statement may be a write: it is sent again only
// if it provably never left. [Transact] runs a whole transaction again when that
// is safe.
package seawallsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/pipeline"
)

var errForeignDB = errors.New("seawallsql: the database is closed, or did not come from OpenDB")

// pipelines has the *pipeline.Pipeline of each open *sql.DB. Reaching it through
// DB.Driver would hide the real driver from libraries that look at its type.
var pipelines sync.Map

// OpenDB is [sql.OpenDB] with every statement sent through p. It panics if p or c
// is nil.
//
// A connection is dialled by its first statement, as part of that call. An error
// that no policy acted on is the driver's own value.
func OpenDB(p *pipeline.Pipeline, c driver.Connector) *sql.DB {
	if p == nil || c == nil {
		panic("seawallsql: OpenDB needs a pipeline and a connector")
	}
	wrapped := &connector{base: c, pipeline: p}
	wrapped.db = sql.OpenDB(wrapped)
	pipelines.Store(wrapped.db, p)
	return wrapped.db
}

// Raw is [sql.Conn.Raw] for a connection of [OpenDB], whose own Raw shows
// Seawall's wrapper. f gets the driver's connection, such as pgx's *stdlib.Conn.
//
// Only connecting goes through the pipeline; what f does is not protected. To
// the pipelines that ctx runs under, it is a write.
func Raw(ctx context.Context, c *sql.Conn, f func(driverConn any) error) error {
	return c.Raw(func(driverConn any) error {
		if wrapper, ok := driverConn.(*conn); ok {
			if err := wrapper.pin(ctx); err != nil {
				return err
			}
			driverConn = wrapper.session.Conn
		}
		pipeline.BeginWrite(ctx)
		return f(driverConn)
	})
}

type connector struct {
	base     driver.Connector
	pipeline *pipeline.Pipeline
	db       *sql.DB
	// failures counts the times that the database has failed. A connection that
	// has not answered since the last may have died with it.
	failures atomic.Uint64
}

// Connect dials nothing. database/sql calls it before the statement has reached
// the pipeline, where a failed dial could be neither retried nor counted.
func (c *connector) Connect(context.Context) (driver.Conn, error) {
	return &conn{connector: c}, nil
}

func (c *connector) Driver() driver.Driver { return c.base.Driver() }

func (c *connector) Close() error {
	pipelines.Delete(c.db)
	if closer, ok := c.base.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
