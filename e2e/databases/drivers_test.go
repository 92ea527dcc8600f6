package databases_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/logging"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// touchy opens its circuit on the first failure that counts.
func touchy(t *testing.T) *pipeline.Pipeline {
	t.Helper()
	return testkit.Build(t, pipeline.New("db").Use(breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour})))
}

func TestSqlxWorksUnchanged(t *testing.T) {
	each(t, engines, func(t *testing.T, d *database) {
		type item struct{ ID, N int }
		db, ctx := sqlx.NewDb(d.open(t, standard(t)), d.name), t.Context()
		want := []item{{1, 10}, {2, 20}}
		res, err := db.NamedExecContext(ctx, d.sql("INSERT INTO %s (id, n) VALUES (:id, :n)"), want)
		testkit.Is(t, err)
		affected, err := res.RowsAffected()
		testkit.Is(t, err)
		testkit.Equal(t, "rows affected", affected, 2)

		stmt, err := db.PreparexContext(ctx, d.sql("SELECT id, n FROM %s WHERE id >= ? ORDER BY id"))
		testkit.Is(t, err)
		defer stmt.Close()
		tx := db.MustBeginTx(ctx, nil)
		var got []item
		testkit.Is(t, tx.StmtxContext(ctx, stmt).SelectContext(ctx, &got, 1))
		testkit.Is(t, tx.Commit())
		testkit.Equal(t, "items", fmt.Sprint(got), fmt.Sprint(want))
		testkit.Equal(t, "no item", stmt.GetContext(ctx, new(item), 3), sql.ErrNoRows)
	})
}

func TestACallersMistakesAreTheDriversOwnErrorsAndDoNotCount(t *testing.T) {
	each(t, engines, func(t *testing.T, d *database) {
		d.must(t, "CREATE UNIQUE INDEX %s_id ON %s (id)")
		d.must(t, "INSERT INTO %s VALUES (1, 1)")
		db := d.open(t, touchy(t))
		for _, c := range []struct {
			query string
			args  []any
		}{
			{"INSERT INTO %s VALUES (?, 1)", []any{1}},
			{"INSERT INTO %s VALUES (NULL, 1)", nil},
			{"INSERT INTO %s (n) VALUES (1)", nil},
			{"INSERT INTO %s VALUES (?, ?)", []any{2}},
			{"INSERT INTO %s VALUES (?, 1)", []any{make(chan int)}},
			{"SELECT id FROM %s WHERE COUNT(*) > 1", nil},
			{"SELECT nothing FROM nowhere", nil},
			{"nonsense", nil},
		} {
			want, got := d.exec(t.Context(), d.bare, c.query, c.args...), d.exec(t.Context(), db, c.query, c.args...)
			testkit.Equal(t, c.query+": failed", want != nil, true)
			testkit.Equal(t, c.query+": type", reflect.TypeOf(got), reflect.TypeOf(want))
			testkit.Equal(t, c.query+": text", address.ReplaceAllString(got.Error(), ""), address.ReplaceAllString(want.Error(), ""))
		}
		testkit.Is(t, db.PingContext(t.Context()))
	})
}

var address = regexp.MustCompile(`0x\w+`)

func TestColumnTypesAreTheDrivers(t *testing.T) {
	each(t, engines, func(t *testing.T, d *database) {
		d.must(t, "CREATE TABLE %s_typed (name VARCHAR(7) NOT NULL, price DECIMAL(6, 2))")
		d.must(t, "INSERT INTO %s_typed VALUES ('a', 1.5)")
		columns := func(db *sql.DB) [2]sql.ColumnType {
			rows, err := db.QueryContext(t.Context(), d.sql("SELECT * FROM %s_typed"))
			testkit.Is(t, err)
			defer rows.Close()
			types, err := rows.ColumnTypes()
			testkit.Is(t, err)
			return [2]sql.ColumnType{*types[0], *types[1]}
		}
		got := columns(d.open(t, standard(t)))
		testkit.Equal(t, "columns", got, columns(d.bare))
		testkit.Equal(t, "is VARCHAR", strings.HasPrefix(got[0].DatabaseTypeName(), "VARCHAR"), true)
	})
}

func TestEachDriversOwnArgumentsGetThrough(t *testing.T) {
	each(t, engines, func(t *testing.T, d *database) {
		c := map[*engine]struct {
			query, want string
			args        []any
		}{
			postgres: {"SELECT (@list::int[])[2]::text", "8", []any{pgx.QueryExecModeDescribeExec, pgx.NamedArgs{"list": []int32{7, 8}}}},
			mariaDB:  {"SELECT ?", "18446744073709551615", []any{uint64(math.MaxUint64)}},
			sqLite:   {"SELECT :b || :a", "21", []any{sql.Named("a", 1), sql.Named("b", 2)}},
		}[d.engine]
		var got string
		testkit.Is(t, d.open(t, standard(t)).QueryRowContext(t.Context(), c.query, c.args...).Scan(&got))
		testkit.Equal(t, "value", got, c.want)
	})
}

func TestMultipleResultSets(t *testing.T) {
	rows, err := mariaDB.database(t).open(t, standard(t)).QueryContext(t.Context(), "SELECT 1 UNION SELECT 2; SELECT 3")
	testkit.Is(t, err)
	defer rows.Close()
	got := ""
	for more := true; more; more = rows.NextResultSet() {
		for rows.Next() {
			var n string
			testkit.Is(t, rows.Scan(&n))
			got += n
		}
		got += ";"
	}
	testkit.Is(t, rows.Err())
	testkit.Equal(t, "sets", got, "12;3;")
}

func TestRawReachesTheDriversConnection(t *testing.T) {
	d, ctx := postgres.database(t), t.Context()
	conn, err := d.open(t, standard(t)).Conn(ctx)
	testkit.Is(t, err)
	defer conn.Close()
	testkit.Is(t, seawallsql.Raw(ctx, conn, func(driverConn any) error {
		_, err := driverConn.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{d.table}, []string{"id"}, pgx.CopyFromRows([][]any{{1}, {2}}))
		return err
	}))
	testkit.Equal(t, "rows", d.rows(t), 2)
}

func TestATimeoutCutsAStatementAndSparesASlowReader(t *testing.T) {
	const limit = 500 * time.Millisecond
	each(t, engines, func(t *testing.T, d *database) {
		t.Parallel()
		d.must(t, "INSERT INTO %s VALUES (1, 1), (2, 2)")
		db := d.open(t, testkit.Build(t, pipeline.New("db").Use(timeout.Attempt(limit))))
		endless := map[*engine]string{
			postgres: "SELECT pg_sleep(5)", mariaDB: "SELECT SLEEP(5)",
			sqLite: "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT MAX(i) FROM c",
		}[d.engine]
		err := db.QueryRowContext(t.Context(), endless).Scan(new(any))
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.IsNot(t, err, context.Canceled)

		rows, err := db.QueryContext(t.Context(), d.sql("SELECT id FROM %s"))
		testkit.Is(t, err)
		defer rows.Close()
		rows.Next()
		time.Sleep(limit * 3 / 2)
		testkit.Equal(t, "a second row", rows.Next(), true)
		testkit.Is(t, rows.Close())
	})
}

func TestNoQueryOrArgumentReachesTelemetry(t *testing.T) {
	each(t, engines, func(t *testing.T, d *database) {
		var logs bytes.Buffer
		spans, metrics := tracetest.NewInMemoryExporter(), metric.NewManualReader()
		db := d.open(t, standard(t,
			logging.New(slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug}))),
			otel.New(otel.WithTracerProvider(trace.NewTracerProvider(trace.WithSyncer(spans))),
				otel.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(metrics))))))
		_ = d.exec(t.Context(), db, "SELECT id FROM %s WHERE id = ?", []any{"secret"})
		err := seawallsql.Transact(t.Context(), db, nil, func(ctx context.Context, tx *sql.Tx) error {
			return d.exec(ctx, tx, "SELECT secret FROM %s")
		})
		testkit.Equal(t, "the error quotes the query", strings.Contains(fmt.Sprint(err), "secret"), true)

		var collected metricdata.ResourceMetrics
		testkit.Is(t, metrics.Collect(t.Context(), &collected))
		testkit.Equal(t, "there is telemetry", len(spans.GetSpans()) > 0 && len(collected.ScopeMetrics) > 0, true)
		all, err := json.Marshal([]any{spans.GetSpans(), collected, logs.String()})
		testkit.Is(t, err)
		testkit.Equal(t, "telemetry quotes it", bytes.Contains(all, []byte("secret")), false)
	})
}
