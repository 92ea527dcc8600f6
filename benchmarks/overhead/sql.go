package overhead

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/internal/testsupport/localsql"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func init() {
	for _, size := range []struct {
		name string
		rows int
	}{{"loopback, one row", 1}, {"loopback, 10,000 rows", 10_000}} {
		add(Row{"SQL", size.name, []Contender{
			{Seawall, func(tb testing.TB) Op {
				return queryOp(tb, seawallsql.OpenDB(testkit.Build(tb, fourPolicies()), postgres(tb)), size.rows)
			}},
			{Bare, func(tb testing.TB) Op { return queryOp(tb, sql.OpenDB(postgres(tb)), size.rows) }},
		}})
	}
	add(Row{"SQL", "loopback, a transaction of one statement", []Contender{
		{Seawall, func(tb testing.TB) Op {
			db := pooled(tb, seawallsql.OpenDB(testkit.Build(tb, fourPolicies()), postgres(tb)))
			return func(ctx context.Context) error { return seawallsql.Transact(ctx, db, nil, oneStatement) }
		}},
		{Bare, func(tb testing.TB) Op { return transactionOp(pooled(tb, sql.OpenDB(postgres(tb)))) }},
	}})
}

// pooled keeps a crowd of callers within the server's limit on connections.
func pooled(tb testing.TB, db *sql.DB) *sql.DB {
	const connections = 8
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

func oneStatement(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, "SELECT $1::int", 1)
	return err
}

func transactionOp(db *sql.DB) Op {
	return func(ctx context.Context) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := oneStatement(ctx, tx); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	}
}

// sharedPostgres serves the contenders that are alive together, so that no
// difference between two servers is timed.
var sharedPostgres *localsql.Server

func postgres(tb testing.TB) driver.Connector {
	if sharedPostgres == nil {
		server, err := localsql.PostgreSQL()
		localsql.Require(tb, err)
		sharedPostgres = server
		tb.Cleanup(func() {
			server.Close()
			sharedPostgres = nil
		})
	}
	config, err := pgx.ParseConfig("postgres://postgres@" + sharedPostgres.Addr() + "/postgres?sslmode=disable")
	testkit.Is(tb, err)
	return stdlib.GetConnector(*config)
}

// queryOp reads rows that hold nothing to allocate, from no table.
func queryOp(tb testing.TB, db *sql.DB, n int) Op {
	db = pooled(tb, db)
	return func(ctx context.Context) error {
		rows, err := db.QueryContext(ctx, "SELECT true FROM generate_series(1, $1::int)", n)
		if err != nil {
			return err
		}
		defer rows.Close()
		var value bool
		for into := []any{&value}; rows.Next(); {
			if err := rows.Scan(into...); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}
