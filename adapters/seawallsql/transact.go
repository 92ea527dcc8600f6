package seawallsql

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// Transact runs fn in a transaction of db, which must come from [OpenDB]. It
// commits if fn returns nil, and rolls back if fn returns an error or panics.
//
// After a serialization failure, a deadlock, or a failure of the database before
// COMMIT was sent, it runs fn again in a new transaction, as the pipeline's retry
// policy allows. So fn should have no effect outside tx. It is not run again if it
// has sent a write through an adapter with its context, or if its error is marked
// with [pipeline.NoRetry].
//
// A COMMIT is never repeated. If its reply is lost, the error matches
// [ErrCommitUnknown]. Any other error of fn comes back as it was.
func Transact(ctx context.Context, db *sql.DB, o *sql.TxOptions, fn func(context.Context, *sql.Tx) error) error {
	stored, _ := pipelines.Load(db)
	p, ok := stored.(*pipeline.Pipeline)
	if !ok {
		return errForeignDB
	}
	var latest *run
	var own, marked error
	began := false
	err := p.DoOnly(ctx, retryOnly, func(ctx context.Context) error {
		latest = new(run)
		own = latest.transact(ctx, db, o, fn)
		if began = began || latest.began; began {
			own = pipeline.Ran(own)
		}
		marked = latest.mark(own)
		return marked
	})
	if own != nil && (latest.failed() == nil || isOnlyMarked(err, marked)) {
		return own
	}
	return err
}

// Each statement passes through the other policies by itself.
var retryOnly = []pipeline.Kind{retry.Kind}

// A run is one run of Transact's function.
type run struct {
	began bool
	// failure is the first error that calls for another run, whatever the function
	// makes of it.
	failure atomic.Pointer[error]
	// refused is whether a policy turned a statement away.
	refused atomic.Bool
}

type runKey struct{}

func (r *run) transact(ctx context.Context, db *sql.DB, o *sql.TxOptions, fn func(context.Context, *sql.Tx) error) error {
	tx, err := db.BeginTx(context.WithValue(ctx, runKey{}, r), o)
	if err != nil {
		return err
	}
	r.began = true
	defer tx.Rollback() //nolint:errcheck // a connection that cannot roll back is closed
	if err := fn(ctx, tx); err != nil {
		return err
	}
	if err = tx.Commit(); errors.Is(err, sql.ErrTxDone) && ctx.Err() != nil {
		return ctx.Err() // which is why it was rolled back
	}
	return err
}

func (r *run) failed() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// mark tells the retry policy whether err calls for another run.
func (r *run) mark(err error) error {
	switch {
	case err == nil:
		return nil
	case r.failed() != nil:
		return pipeline.Uncounted(&notCommitted{err})
	case !r.began, r.refused.Load(), errors.Is(err, context.Canceled), pipeline.ClassOf(err) == pipeline.ClassFailure:
		return pipeline.NoRetry(err) // BEGIN has had its own retries
	}
	return pipeline.Expected(err) // the function's own verdict is no fault of the database
}
