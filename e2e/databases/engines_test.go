// Package databases_test runs seawallsql on real drivers and servers.
package databases_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/internal/testsupport/localsql"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// An engine is a database and its driver. All tests share its server.
type engine struct {
	// name is the driver's, as sqlx knows it.
	name string
	// start is nil for SQLite.
	start func() (*localsql.Server, error)
	// connector is given the server's address, or SQLite's file.
	connector func(addr string) (driver.Connector, error)

	once   sync.Once
	server *localsql.Server
	err    error
}

var (
	postgres = &engine{name: "pgx", start: localsql.PostgreSQL, connector: func(addr string) (driver.Connector, error) {
		config, err := pgx.ParseConfig(postgresURL(addr))
		if err != nil {
			return nil, err
		}
		// Whether pgx pings depends on the clock, and a ping would meet a fault that is meant for a statement.
		return stdlib.GetConnector(*config, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })), nil
	}}
	mariaDB = &engine{name: "mysql", start: localsql.MariaDB, connector: func(addr string) (driver.Connector, error) {
		config := mysql.NewConfig()
		config.User, config.Addr, config.DBName, config.MultiStatements, config.Logger = "root", addr, "test", true, &mysql.NopLogger{}
		return mysql.NewConnector(config)
	}}
	sqLite = &engine{name: "sqlite3", connector: func(file string) (driver.Connector, error) {
		return sqlite.NewConnector(file + "?_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)")
	}}

	servers = []*engine{postgres, mariaDB}
	engines = []*engine{sqLite, postgres, mariaDB}
)

func postgresURL(addr string) string {
	return "postgres://postgres@" + addr + "/postgres?sslmode=disable"
}

func TestMain(m *testing.M) {
	m.Run()
	for _, e := range servers {
		if e.server != nil {
			e.server.Close()
		}
	}
}

// A database is an engine with a table of the test's own, (id, n), that has no key.
type database struct {
	*engine
	addr, table string
	bare        *sql.DB
}

var tables atomic.Int32

func (e *engine) database(t *testing.T) *database {
	t.Helper()
	d := &database{engine: e, table: fmt.Sprint("t", tables.Add(1))}
	if e.start == nil {
		d.addr = filepath.Join(t.TempDir(), "test.db")
	} else {
		e.once.Do(func() { e.server, e.err = e.start() })
		localsql.Require(t, e.err)
		d.addr = e.server.Addr()
	}
	d.bare = closing(t, sql.OpenDB(d.connect(t, d.addr)))
	d.must(t, "CREATE TABLE %s (id INTEGER NOT NULL, n INTEGER)")
	return d
}

func each(t *testing.T, engines []*engine, test func(*testing.T, *database)) {
	t.Helper()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) { test(t, e.database(t)) })
	}
}

func (d *database) connect(t *testing.T, addr string) driver.Connector {
	t.Helper()
	c, err := d.connector(addr)
	testkit.Is(t, err)
	return c
}

func (d *database) open(t *testing.T, p *pipeline.Pipeline) *sql.DB {
	t.Helper()
	return closing(t, seawallsql.OpenDB(p, d.connect(t, d.addr)))
}

func closing(t *testing.T, db *sql.DB) *sql.DB {
	t.Helper()
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// sql puts the table in place of %s, and the engine's placeholders in place of each ?.
func (d *database) sql(query string) string {
	return sqlx.Rebind(sqlx.BindType(d.name), strings.ReplaceAll(query, "%s", d.table))
}

func (d *database) must(t *testing.T, query string) {
	t.Helper()
	testkit.Is(t, d.exec(t.Context(), d.bare, query))
}

type execer interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

func (d *database) exec(ctx context.Context, on execer, query string, args ...any) error {
	_, err := on.ExecContext(ctx, d.sql(query), args...)
	return err
}

func (d *database) number(t *testing.T, query string) (n int) {
	t.Helper()
	testkit.Is(t, d.bare.QueryRowContext(t.Context(), d.sql(query)).Scan(&n))
	return n
}

func (d *database) rows(t *testing.T) int {
	t.Helper()
	return d.number(t, "SELECT COUNT(*) FROM %s")
}

func standard(t *testing.T, o ...pipeline.Observer) *pipeline.Pipeline {
	t.Helper()
	return testkit.Build(t, policies.Standard("db", o...))
}
