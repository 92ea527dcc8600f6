package seawallsql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/seawall-go/seawall/adapters/internal/resend"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// A tx is an open transaction. It keeps BEGIN's slot to its end. If each statement
// took one, those that wait for a lock could leave none for the lock's holder.
type tx struct {
	conn   *conn
	base   driver.Tx
	caller context.Context
	// BEGIN's watchdog and done end the context that the driver may keep for COMMIT.
	watchdog *pipeline.Watchdog
	done     func(error)
	// run is nil outside Transact.
	run *run
}

var bulkheadOnly = []pipeline.Kind{bulkhead.Kind}

// holds returns the policies that t's statements pass by. t may be nil.
func (t *tx) holds() []pipeline.Kind {
	if t == nil {
		return nil
	}
	return bulkheadOnly
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, o driver.TxOptions) (_ driver.Tx, err error) {
	t := &tx{conn: c, caller: ctx}
	t.run, _ = ctx.Value(runKey{}).(*run)
	t.watchdog, t.done, err = c.open(ctx, func(ctx context.Context, s *session) error { return harmless{t.begin(ctx, s, o)} })
	if err != nil {
		return nil, err
	}
	c.tx, c.pinned = t, true
	return t, nil
}

func (t *tx) begin(ctx context.Context, s *session, o driver.TxOptions) (err error) {
	if t.base, err = s.begin(ctx, o); err == nil && ctx.Err() != nil {
		_ = t.base.Rollback()
		return errors.Join(driver.ErrBadConn, context.Cause(ctx)) // the rollback had no context to work with
	}
	return err
}

func (t *tx) Commit() error {
	if err := t.failure(); err != nil {
		_ = t.Rollback()
		return err
	}
	c := t.conn
	defer t.end()
	var send resend.Send
	sent := false
	err := t.finish(func(ctx context.Context) error {
		// Only our own check proves that COMMIT never left. database/sql never
		// repeats one, so drivers are free with ErrBadConn here.
		if t.watchdog.Err() != nil || !c.session.isValid() || c.session.verify(ctx, c.failures.Load()) != nil {
			return errLostBeforeCommit
		}
		send, sent = resend.Begin(t.caller, false), true
		return t.await(ctx, t.base.Commit)
	})
	if err == nil {
		return nil
	}
	class := pipeline.ClassOf(err)
	switch {
	case !sent:
		t.fail(err)
	case class == pipeline.ClassExpected, class == pipeline.ClassUncounted: // the server declined
		_ = c.failed(t.caller, err, class)
		_ = send.Ended(nil, true)
	case class == pipeline.ClassFailure, isBadConn(err), errors.Is(err, context.Canceled):
		c.failures.Add(1)
		return send.Ended(fmt.Errorf("%w: %w", ErrCommitUnknown, err), false)
	}
	return err
}

func (t *tx) Rollback() error {
	defer t.end()
	var own error
	err := t.finish(func(ctx context.Context) error {
		if own = t.await(ctx, t.base.Rollback); t.caller.Err() != nil {
			return nil // the driver closes the connection instead, which is no failure
		}
		return own
	})
	err = cmp.Or(err, own)
	if s := t.conn.session; err != nil && s != nil {
		s.broken = true // it may still be in the transaction
	}
	return err
}

var timeoutsOnly = []pipeline.Kind{timeout.TotalKind, timeout.AttemptKind}

// finish runs a COMMIT or ROLLBACK. No policy may refuse or delay one, since it
// frees locks. The driver sees to the caller's context.
func (t *tx) finish(fn func(context.Context) error) error {
	return t.conn.pipeline.DoOnly(context.WithoutCancel(t.caller), timeoutsOnly, fn)
}

// await bounds a method that takes no context. If that does not return in time,
// its session is given up, and is closed when it does.
func (t *tx) await(ctx context.Context, method func() error) error {
	if ctx.Done() == nil {
		return method()
	}
	var err error
	s, returned := t.conn.session, make(chan any, 1)
	go func() {
		defer func() { returned <- recover() }()
		err = method()
	}()
	select {
	case panicked := <-returned:
		if panicked != nil {
			panic(panicked) // where the caller can recover it
		}
		return err
	case <-ctx.Done():
		t.conn.session = nil
		go func() {
			<-returned
			_ = s.Close()
		}()
		return ctx.Err()
	}
}

func (t *tx) end() {
	t.conn.tx = nil
	t.done(nil)
}

// fail notes an error after which Transact runs its function again. t may be nil.
func (t *tx) fail(err error) {
	if t != nil && t.run != nil {
		t.run.failure.CompareAndSwap(nil, &err)
	}
}

// failure returns the error given to fail. Nothing more is sent after one: MySQL
// has ended the transaction, and would commit each further statement by itself.
func (t *tx) failure() error {
	if t == nil || t.run == nil {
		return nil
	}
	return t.run.failed()
}
