package seawallsql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// eager retries whatever it is allowed to.
func eager(t *testing.T) *pipeline.Pipeline {
	t.Helper()
	return testkit.Build(t, pipeline.New("db").
		Use(retry.New(retry.Config{MaxAttempts: 3}), timeout.Attempt(attemptTimeout)).
		Classify(func(error) pipeline.Class { return pipeline.ClassFailure }))
}

// touchy opens its circuit on the first failure.
func touchy(t *testing.T) *pipeline.Pipeline {
	t.Helper()
	b := breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour})
	return testkit.Build(t, pipeline.New("db").Use(b, timeout.Attempt(attemptTimeout)))
}

func TestAStatementIsResentOnlyIfItNeverLeft(t *testing.T) {
	senders := map[string]func(context.Context, *sql.DB) error{
		"exec":  func(ctx context.Context, db *sql.DB) error { return exec(ctx, db, "S") },
		"query": func(ctx context.Context, db *sql.DB) error { return db.QueryRowContext(ctx, "S").Scan(new(bool)) },
	}
	for _, c := range []struct {
		name, request string
		reply         reply
		saw           string
		want          []error
	}{
		{"a refused dial", "dial", fail(errRefused), "dial dial S", nil},
		{"a lost handshake", "dial", fail(io.ErrUnexpectedEOF), "dial dial S", nil},
		{"a silent dial", "dial", testkit.Hang, "dial dial S", nil},
		{"a server that is starting", "dial", fail(state("57P03")), "dial dial S", nil},
		{"a bad connection", "S", fail(driver.ErrBadConn), "dial S dial S", nil},
		{"a lost reply", "S", fail(io.ErrUnexpectedEOF), "dial S", []error{io.ErrUnexpectedEOF}},
		{"a timeout", "S", testkit.Hang, "dial S", []error{timeout.ErrExceeded, context.DeadlineExceeded}},
		{"a shutdown", "S", fail(state("57P01")), "dial S", []error{state("57P01")}},
		{"a deadlock", "S", fail(deadlock), "dial S", []error{deadlock}},
	} {
		for sender, send := range senders {
			for preset, build := range map[string]func(*testing.T) *pipeline.Pipeline{"standard": standard, "eager": eager} {
				testkit.Virtually(t, c.name+"/"+sender+"/"+preset, func(t *testing.T) {
					db, s := open(t, build(t))
					s.on(c.request, c.reply)
					err := send(t.Context(), db)
					testkit.Is(t, err, c.want...)
					testkit.IsNot(t, err, context.Canceled, pipeline.ErrRejected)
					s.saw(t, c.saw)
				})
			}
		}
	}
}

func TestThePoolsOwnRetriesDoNotMultiplyOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		s.always("dial", fail(driver.ErrBadConn))
		testkit.Is(t, exec(t.Context(), db, "S"), retry.ErrExhausted)
		s.saw(t, "dial dial dial")
	})
}

func TestWhatCountsAndWhoseErrorComesBack(t *testing.T) {
	for err, counts := range map[error]bool{
		duplicate: false, conflict: false, errors.New("cannot encode an argument"): false,
		state("53300"): true, io.ErrUnexpectedEOF: true,
	} {
		for _, stage := range []string{"SELECT", "next"} {
			testkit.Virtually(t, err.Error()+"/"+stage, func(t *testing.T) {
				p := touchy(t)
				db, s := open(t, p)
				s.on(stage, fail(err))
				_, got := readAll(t.Context(), db, 0)
				testkit.Equal(t, "error", got, err)
				testkit.Equal(t, "open", errors.Is(db.PingContext(t.Context()), breaker.ErrOpen), counts)
			})
		}
	}
}

func TestAnOpenCircuitDialsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := touchy(t)
		db, s := open(t, p)
		s.on("dial", testkit.Fail)
		testkit.Equal(t, "error", exec(t.Context(), db, "S"), testkit.ErrDown)
		testkit.Is(t, exec(t.Context(), db, "S"), breaker.ErrOpen, pipeline.ErrRejected)
		s.saw(t, "dial")
		testkit.Equal(t, "connections", db.Stats().OpenConnections, 0)
	})
}

func TestOneLostStatementSparesThoseOnOtherDeadConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		db.SetMaxIdleConns(5)
		together := func() (failed int) {
			s.always("S", testkit.After(time.Millisecond, nil))
			errs := make(chan error)
			for range 5 {
				go func() { errs <- exec(t.Context(), db, "S") }()
			}
			for range 5 {
				if <-errs != nil {
					failed++
				}
			}
			return failed
		}
		together()
		s.locked(func() { s.restarts++ })
		testkit.Is(t, exec(t.Context(), db, "S"), io.ErrUnexpectedEOF)
		testkit.Equal(t, "failed", together(), 0)
	})
}

func TestAPreparedStatementFollowsANewConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		s.on("prepare", fail(io.ErrUnexpectedEOF))
		stmt, err := db.PrepareContext(t.Context(), "S?")
		testkit.Is(t, err)
		defer stmt.Close()
		s.saw(t, "dial prepare dial prepare")
		s.on("S?", fail(driver.ErrBadConn))
		testkit.Is(t, stmt.QueryRowContext(t.Context(), 1).Scan(new(bool)))
		s.saw(t, "S? dial prepare S?")
		_, err = stmt.ExecContext(t.Context(), 1, 2)
		testkit.Equal(t, "error", err.Error(), "sql: expected 1 arguments, got 2")
	})
}

func TestAConnThatHasStateIsNeverReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		conn, err := db.Conn(t.Context())
		testkit.Is(t, err)
		testkit.Is(t, exec(t.Context(), conn, "LOCK"))
		s.on("S", fail(driver.ErrBadConn))
		testkit.Equal(t, "error", exec(t.Context(), conn, "S"), driver.ErrBadConn)
		testkit.Is(t, exec(t.Context(), conn, "S"), sql.ErrConnDone)
		s.saw(t, "dial LOCK S")
	})
}

func TestTimeoutsBoundEachWaitForRowsAndNeverTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		s.rows = 20
		s.always("next", testkit.After(attemptTimeout-time.Second, nil))
		n, err := readAll(t.Context(), db, time.Minute)
		testkit.Is(t, err)
		testkit.Equal(t, "rows", n, 20)

		s.on("next", testkit.Succeed, testkit.Hang)
		start := time.Now()
		_, err = readAll(t.Context(), db, 0)
		testkit.Is(t, err, timeout.ErrExceeded)
		testkit.IsNot(t, err, context.Canceled)
		testkit.Equal(t, "wait", time.Since(start), attemptTimeout)
	})
}

func TestRowsKeepTheirSlotUntilClosedOrCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := open(t, testkit.Build(t, pipeline.New("db").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: 1}))))
		for _, closing := range []bool{true, false} {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			rows, err := db.QueryContext(ctx, "S")
			testkit.Is(t, err)
			testkit.Is(t, exec(t.Context(), db, "S"), bulkhead.ErrFull)
			if closing {
				testkit.Is(t, rows.Close())
			} else {
				cancel()
			}
			synctest.Wait()
			testkit.Is(t, exec(t.Context(), db, "S"))
		}
	})
}

func TestARowCostsNoAllocation(t *testing.T) {
	s := new(server)
	db := seawallsql.OpenDB(standard(t), s)
	defer db.Close()
	allocs := func(rows int) int {
		s.rows = rows
		return testkit.Allocs(func() { _, _ = readAll(context.Background(), db, 0) })
	}
	testkit.Equal(t, "allocations for 1,000 rows", allocs(1000), allocs(1))
}

func TestAnEnclosingPipelineRepeatsNoWrite(t *testing.T) {
	inTx := func(end func(*sql.Tx) error) func(context.Context, *sql.DB) {
		return func(ctx context.Context, db *sql.DB) {
			if tx, err := db.BeginTx(ctx, nil); err == nil {
				_ = exec(ctx, tx, "S")
				_ = end(tx)
			}
		}
	}
	statement := func(ctx context.Context, db *sql.DB) { _ = exec(ctx, db, "S") }
	for _, c := range []struct {
		name, failing string
		with          error
		work          func(context.Context, *sql.DB)
		runs          int
	}{
		{"a statement", "", nil, statement, 1},
		{"a query", "", nil, func(ctx context.Context, db *sql.DB) { _, _ = readAll(ctx, db, 0) }, 1},
		{"a lost statement", "S", io.ErrUnexpectedEOF, statement, 1},
		{"a statement that never left", "dial", errRefused, statement, 3},
		{"a ping", "", nil, func(ctx context.Context, db *sql.DB) { _ = db.PingContext(ctx) }, 3},
		{"a rollback", "", nil, inTx((*sql.Tx).Rollback), 3},
		{"a commit", "", nil, inTx((*sql.Tx).Commit), 1},
		{"a lost commit", "COMMIT", io.ErrUnexpectedEOF, inTx((*sql.Tx).Commit), 1},
		{"a declined commit", "COMMIT", conflict, inTx((*sql.Tx).Commit), 3},
	} {
		testkit.Virtually(t, c.name, func(t *testing.T) {
			db, s := open(t, standard(t))
			s.always(c.failing, fail(c.with))
			runs := 0
			_ = standard(t).Do(t.Context(), func(ctx context.Context) error {
				runs++
				c.work(ctx, db)
				return testkit.ErrDown
			})
			testkit.Equal(t, "runs", runs, c.runs)
		})
	}
}

func TestAnEnclosingPipelineRepeatsAReadThatIsMarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		s.on("SELECT", testkit.Hang)
		testkit.Is(t, eager(t).Do(t.Context(), func(ctx context.Context) error {
			_, err := readAll(ctx, db, 0)
			return pipeline.Repeatable(err)
		}))
		s.saw(t, "dial SELECT dial SELECT")
	})
}

// A picky connection prepares every statement, and has argument types of its own.
type picky struct {
	*fakeConn
	option bool
}

type (
	option struct{}
	point  struct{ x, y int }
)

func (*picky) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	return nil, driver.ErrSkip
}

func (p *picky) CheckNamedValue(v *driver.NamedValue) error {
	switch v.Value.(type) {
	case option:
		p.option = true
		return driver.ErrRemoveArgument
	case point:
		return nil
	}
	return driver.ErrSkip
}

func TestTheDriversArgumentsAndItsSkipWorkInOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, recorder := testkit.Recorded(t)
		db, s := open(t, p)
		s.dress = func(c *fakeConn) driver.Conn { return &picky{fakeConn: c} }
		testkit.Is(t, exec(t.Context(), db, "S??", option{}, point{1, 2}, sql.NullString{}))
		s.saw(t, "dial prepare S??")
		testkit.Equal(t, "calls", len(recorder.Events(pipeline.CallEnded)), 1)

		bare := sql.OpenDB(s)
		defer bare.Close()
		testkit.Equal(t, "error", exec(t.Context(), db, "S?", t.Cleanup).Error(), exec(t.Context(), bare, "S?", t.Cleanup).Error())
		testkit.Equal(t, "driver", db.Driver(), bare.Driver())

		conn, err := db.Conn(t.Context())
		testkit.Is(t, err)
		defer conn.Close()
		testkit.Is(t, seawallsql.Raw(t.Context(), conn, func(driverConn any) error {
			own, _ := driverConn.(*picky)
			testkit.Equal(t, "option", own.option, true)
			return nil
		}))
	})
}

func TestADriverThatKnowsNothingOfColumnsReadsAsItDoesBare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		s.dress = func(c *fakeConn) driver.Conn { return struct{ driver.Conn }{c} }
		bare := sql.OpenDB(s)
		defer bare.Close()
		column := func(db *sql.DB) sql.ColumnType {
			rows, err := db.QueryContext(t.Context(), "S")
			testkit.Is(t, err)
			types, err := rows.ColumnTypes()
			testkit.Is(t, err)
			testkit.Equal(t, "another set", rows.NextResultSet(), false)
			testkit.Is(t, rows.Err())
			return *types[0]
		}
		testkit.Equal(t, "column", column(db), column(bare))
	})
}
