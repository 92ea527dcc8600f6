package seawallsql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func insert(ctx context.Context, tx *sql.Tx) error { return exec(ctx, tx, "S") }

func TestTransactRunsAgainOnlyWhenNothingWasCommitted(t *testing.T) {
	const again = " BEGIN S COMMIT"
	unknown := []error{seawallsql.ErrCommitUnknown}
	deaf := func(context.Context) error { time.Sleep(time.Minute); return nil }
	for _, c := range []struct {
		name, request string
		reply         reply
		saw           string
		want          []error
	}{
		{"a lost BEGIN", "BEGIN", fail(io.ErrUnexpectedEOF), "dial BEGIN dial" + again, nil},
		{"a silent BEGIN", "BEGIN", testkit.Hang, "dial BEGIN dial" + again, nil},
		{"a deadlock", "S", fail(deadlock), "dial BEGIN S ROLLBACK" + again, nil},
		{"a lost statement", "S", fail(io.ErrUnexpectedEOF), "dial BEGIN S dial" + again, nil},
		{"a silent statement", "S", testkit.Hang, "dial BEGIN S dial" + again, nil},
		{"a bad connection", "S", fail(driver.ErrBadConn), "dial BEGIN S ROLLBACK dial" + again, nil},
		{"a duplicate", "S", fail(duplicate), "dial BEGIN S ROLLBACK", []error{duplicate}},
		{"a conflict at COMMIT", "COMMIT", fail(conflict), "dial" + again + again, nil},
		{"a deferred constraint", "COMMIT", fail(duplicate), "dial" + again, []error{duplicate}},
		{"a lost COMMIT", "COMMIT", fail(io.ErrUnexpectedEOF), "dial" + again, append(unknown, io.ErrUnexpectedEOF)},
		{"a COMMIT on a bad connection", "COMMIT", fail(driver.ErrBadConn), "dial" + again, unknown},
		{"a shutdown at COMMIT", "COMMIT", fail(state("57P01")), "dial" + again, unknown},
		{"a silent COMMIT", "COMMIT", testkit.Hang, "dial" + again, append(unknown, timeout.ErrExceeded)},
		{"a COMMIT that ignores its context", "COMMIT", deaf, "dial" + again, append(unknown, timeout.ErrExceeded)},
	} {
		testkit.Virtually(t, c.name, func(t *testing.T) {
			db, s := open(t, standard(t))
			s.on(c.request, c.reply)
			start := time.Now()
			err := seawallsql.Transact(t.Context(), db, nil, insert)
			testkit.Is(t, err, c.want...)
			s.saw(t, c.saw)
			testkit.Equal(t, "in time", time.Since(start) < attemptTimeout+time.Second, true)
			if errors.Is(err, duplicate) {
				testkit.Equal(t, "error", err, error(duplicate))
			}
		})
	}
}

func TestTransactGoesByWhatHappenedAndNotByTheFunctionsError(t *testing.T) {
	for name, fn := range map[string]func(context.Context, *sql.Tx) error{
		"flattened": func(ctx context.Context, tx *sql.Tx) error {
			if err := insert(ctx, tx); err != nil {
				return errors.New(err.Error())
			}
			return exec(ctx, tx, "T")
		},
		"swallowed": func(ctx context.Context, tx *sql.Tx) error {
			_, _ = insert(ctx, tx), exec(ctx, tx, "T")
			return nil
		},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			db, s := open(t, standard(t))
			s.on("S", fail(deadlock))
			testkit.Is(t, seawallsql.Transact(t.Context(), db, nil, fn))
			s.saw(t, "dial BEGIN S ROLLBACK BEGIN S T COMMIT")
		})
	}
}

func TestTransactStops(t *testing.T) {
	own := errors.New("out of stock")
	for _, c := range []struct {
		name  string
		after func(context.Context, *sql.DB, error) error
		runs  int
	}{
		{"at the last attempt", func(_ context.Context, _ *sql.DB, err error) error { return fmt.Errorf("%w: %w", own, err) }, 3},
		{"at NoRetry", func(context.Context, *sql.DB, error) error { return pipeline.NoRetry(own) }, 1},
		{"after a write outside it", func(ctx context.Context, db *sql.DB, _ error) error {
			return errors.Join(own, exec(ctx, db, "outside"))
		}, 1},
	} {
		testkit.Virtually(t, c.name, func(t *testing.T) {
			db, s := open(t, standard(t))
			s.always("S", fail(conflict))
			runs := 0
			err := seawallsql.Transact(t.Context(), db, nil, func(ctx context.Context, tx *sql.Tx) error {
				runs++
				return c.after(ctx, db, insert(ctx, tx))
			})
			testkit.Is(t, err, own)
			testkit.Equal(t, "runs", runs, c.runs)
			testkit.Equal(t, "exhausted", errors.Is(err, retry.ErrExhausted), runs == 3)
		})
	}
}

func TestTransactRollsBackOnAnErrorAPanicOrACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, s := open(t, standard(t))
		testkit.Equal(t, "error", seawallsql.Transact(t.Context(), db, nil, func(context.Context, *sql.Tx) error { return io.EOF }), io.EOF)
		testkit.Equal(t, "panic", testkit.Panics(func() {
			_ = seawallsql.Transact(t.Context(), db, nil, func(context.Context, *sql.Tx) error { panic("bug") })
		}), any("bug"))
		s.saw(t, "dial BEGIN ROLLBACK BEGIN ROLLBACK")
		ctx, cancel := context.WithCancel(t.Context())
		testkit.Is(t, seawallsql.Transact(ctx, db, nil, func(context.Context, *sql.Tx) error {
			cancel()
			synctest.Wait()
			return nil
		}), context.Canceled)
		s.saw(t, "BEGIN ROLLBACK")
	})
}

func TestTransactNeedsOneSlotAndMayTakeItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, _ := open(t, testkit.Build(t, pipeline.New("db").Use(
			timeout.Total(time.Second), bulkhead.New(bulkhead.Config{MaxConcurrent: 1}), timeout.Attempt(time.Second))))
		testkit.Is(t, seawallsql.Transact(t.Context(), db, nil, func(ctx context.Context, tx *sql.Tx) error {
			time.Sleep(time.Hour)
			return insert(ctx, tx)
		}))
	})
}

func TestThoseWhoWaitForALockLeaveASlotForItsHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := bulkhead.New(bulkhead.Config{MaxConcurrent: 2, MaxQueue: 10})
		db, s := open(t, testkit.Build(t, policies.Standard("db").Replace(slots)))
		lock := make(chan struct{}, 1)
		s.always("LOCK", func(ctx context.Context) error {
			select {
			case lock <- struct{}{}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		s.always("COMMIT", func(context.Context) error { <-lock; return nil })
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				err := seawallsql.Transact(t.Context(), db, nil, func(ctx context.Context, tx *sql.Tx) error {
					locked := exec(ctx, tx, "LOCK")
					time.Sleep(time.Millisecond)
					return errors.Join(locked, insert(ctx, tx), tx.QueryRowContext(ctx, "SELECT").Scan(new(bool)))
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		testkit.Equal(t, "slots in use", testkit.Level(t, slots, "active"), 0)
	})
}

func TestATransactionKeepsOneSlotHoweverItEnds(t *testing.T) {
	for name, end := range map[string]func(*sql.Tx, *server, func()){
		"commit":        func(tx *sql.Tx, _ *server, _ func()) { _ = tx.Commit() },
		"rollback":      func(tx *sql.Tx, _ *server, _ func()) { _ = tx.Rollback() },
		"cancellation":  func(_ *sql.Tx, _ *server, cancel func()) { cancel() },
		"a hung commit": func(tx *sql.Tx, s *server, _ func()) { s.on("COMMIT", testkit.Hang); _ = tx.Commit() },
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			slots := bulkhead.New(bulkhead.Config{})
			db, s := open(t, testkit.Build(t, policies.Standard("db").Replace(slots)))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tx, err := db.BeginTx(ctx, nil)
			testkit.Is(t, err)
			testkit.Is(t, insert(ctx, tx))
			testkit.Equal(t, "slots between statements", testkit.Level(t, slots, "active"), 1)
			end(tx, s, cancel)
			synctest.Wait()
			testkit.Equal(t, "slots afterwards", testkit.Level(t, slots, "active"), 0)
		})
	}
}

func TestADriversPanicInCommitReachesTheCaller(t *testing.T) {
	s := new(server)
	db := seawallsql.OpenDB(standard(t), s)
	defer db.Close()
	s.on("COMMIT", func(context.Context) error { panic("in a hook") })
	defer func() { testkit.Equal(t, "panic", fmt.Sprint(recover()), "in a hook") }()
	_ = seawallsql.Transact(t.Context(), db, nil, insert)
}

func TestAnOpenCircuitBlocksNeitherCommitNorRollback(t *testing.T) {
	for request, end := range map[string]func(*sql.Tx) error{"ping COMMIT": (*sql.Tx).Commit, "ROLLBACK": (*sql.Tx).Rollback} {
		testkit.Virtually(t, request, func(t *testing.T) {
			p := touchy(t)
			db, s := open(t, p)
			tx, err := db.BeginTx(t.Context(), nil)
			testkit.Is(t, err)
			s.on("dial", testkit.Fail)
			testkit.Is(t, db.PingContext(t.Context()), testkit.ErrDown)
			testkit.Is(t, insert(t.Context(), tx), breaker.ErrOpen)
			testkit.Is(t, end(tx))
			s.saw(t, "dial BEGIN dial "+request)
		})
	}
}

func TestTransactIsRejectedOnlyIfItsFunctionNeverRan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := touchy(t)
		db, _ := open(t, p)
		err := seawallsql.Transact(t.Context(), db, nil, func(ctx context.Context, tx *sql.Tx) error {
			_ = p.Do(ctx, testkit.Fail)
			return insert(ctx, tx)
		})
		testkit.Is(t, err, breaker.ErrOpen)
		testkit.IsNot(t, err, pipeline.ErrRejected)
		testkit.Is(t, seawallsql.Transact(t.Context(), db, nil, insert), pipeline.ErrRejected)
	})
}

func TestTransactRefusesAnotherDatabase(t *testing.T) {
	db := sql.OpenDB(new(server))
	defer db.Close()
	testkit.Equal(t, "error", fmt.Sprint(seawallsql.Transact(t.Context(), db, nil, insert)),
		"seawallsql: the database is closed, or did not come from OpenDB")
}
