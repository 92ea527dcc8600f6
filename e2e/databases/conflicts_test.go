package databases_test

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

type transactor func(ctx context.Context, o *sql.TxOptions, fn func(context.Context, *sql.Tx) error) error

// transactors has the two ways to run a transaction, each under Standard with a
// circuit that the first counted failure opens.
func transactors(t *testing.T, d *database, test func(*testing.T, transactor)) {
	t.Helper()
	for _, name := range []string{"Transact", "by hand"} {
		t.Run(name, func(t *testing.T) {
			d.must(t, "DELETE FROM %s")
			d.must(t, "INSERT INTO %s VALUES (1, 0), (2, 0)")
			p := testkit.Build(t, policies.Extend("standard").Breaker(breaker.Config{ConsecutiveFailures: 1}).Builder("db"))
			db := d.open(t, p)
			test(t, func(ctx context.Context, o *sql.TxOptions, fn func(context.Context, *sql.Tx) error) error {
				if name == "Transact" {
					return seawallsql.Transact(ctx, db, o, fn)
				}
				return byHand(ctx, p, d.bare, o, fn)
			})
			testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		})
	}
}

func byHand(ctx context.Context, p *pipeline.Pipeline, db *sql.DB, o *sql.TxOptions, fn func(context.Context, *sql.Tx) error) error {
	return p.Do(ctx, func(ctx context.Context) error {
		tx, err := db.BeginTx(ctx, o)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it fails after a commit
		if err := fn(ctx, tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

func TestADeadlockIsRunAgainAndNotCounted(t *testing.T) {
	each(t, servers, func(t *testing.T, d *database) {
		d.must(t, "CREATE UNIQUE INDEX %s_id ON %s (id)")
		transactors(t, d, func(t *testing.T, transact transactor) {
			var runs atomic.Int32
			var locked sync.WaitGroup
			locked.Add(2)
			errs := make(chan error)
			for first := 1; first <= 2; first++ {
				hasLock := sync.OnceFunc(locked.Done)
				go func() {
					defer hasLock()
					errs <- transact(t.Context(), nil, func(ctx context.Context, tx *sql.Tx) error {
						runs.Add(1)
						if d.engine == postgres {
							_ = d.exec(ctx, tx, "SET LOCAL deadlock_timeout = '20ms'")
						}
						if err := d.exec(ctx, tx, "UPDATE %s SET n = n + 1 WHERE id = ?", first); err != nil {
							return err
						}
						hasLock()
						locked.Wait()
						return d.exec(ctx, tx, "UPDATE %s SET n = n + 1 WHERE id = ?", 3-first)
					})
				}()
			}
			testkit.Is(t, errors.Join(<-errs, <-errs))
			testkit.Equal(t, "ran again", runs.Load() > 2, true)
			testkit.Equal(t, "sum", d.number(t, "SELECT SUM(n) FROM %s"), 4)
		})
	})
}

func TestASerializationFailureIsRunAgainAndNotCounted(t *testing.T) {
	each(t, []*engine{sqLite, postgres}, func(t *testing.T, d *database) {
		transactors(t, d, func(t *testing.T, transact transactor) {
			runs := 0
			testkit.Is(t, transact(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable}, func(ctx context.Context, tx *sql.Tx) error {
				var n int
				if err := tx.QueryRowContext(ctx, d.sql("SELECT n FROM %s WHERE id = 1")).Scan(&n); err != nil {
					return err
				}
				if runs++; runs == 1 {
					d.must(t, "UPDATE %s SET n = 10 WHERE id = 1")
				}
				return d.exec(ctx, tx, "UPDATE %s SET n = ? WHERE id = 1", n+1)
			}))
			testkit.Equal(t, "runs", runs, 2)
			testkit.Equal(t, "sum", d.number(t, "SELECT SUM(n) FROM %s"), 11)
		})
	})
}
