package seawallsql

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/adapters/internal/resend"
	"github.com/seawall-go/seawall/pipeline"
)

// An operation is what a call does with a session. It returns a [harmless] error
// if it failed before anything that could write was sent.
type operation func(context.Context, *session) error

// A call is one statement on its way through the pipeline.
type call struct {
	conn   *conn
	caller context.Context

	// The rest is of the latest attempt.
	send        resend.Send
	mayHaveRun  bool
	own, marked error
}

func (c *conn) do(ctx context.Context, op operation) error {
	if err := c.tx.failure(); err != nil {
		return err
	}
	k := call{conn: c, caller: ctx}
	return k.end(c.pipeline.DoWithout(ctx, c.tx.holds(), func(ctx context.Context) error { return k.attempt(ctx, op) }))
}

// open is do for an operation whose context and slot last until done is called.
func (c *conn) open(ctx context.Context, op operation) (w *pipeline.Watchdog, done func(error), err error) {
	if err := c.tx.failure(); err != nil {
		return nil, nil, err
	}
	k := call{conn: c, caller: ctx}
	done, err = pipeline.OpenWithout(ctx, c.pipeline, c.tx.holds(), func(ctx context.Context) error {
		w = pipeline.WatchdogOf(ctx)
		return k.attempt(ctx, op)
	})
	return w, done, k.end(err)
}

// doHarmless is do for an operation that writes nothing and leaves no state.
func (c *conn) doHarmless(ctx context.Context, op operation) error {
	return c.do(ctx, func(ctx context.Context, s *session) error { return harmless{op(ctx, s)} })
}

func (c *conn) exec(ctx context.Context, send func(context.Context, *session) (driver.Result, error)) (driver.Result, error) {
	var res driver.Result
	err := c.do(ctx, func(ctx context.Context, s *session) (err error) {
		res, err = send(ctx, s)
		return err
	})
	return res, err
}

func (k *call) attempt(ctx context.Context, op operation) error {
	// Under the attempt's own context, the write also stops this pipeline's retry.
	// NoRetry would too, but Transact and Repeatable could never lift it.
	k.send = resend.Begin(ctx, false)
	dialFailed, err := k.run(ctx, op)
	if err == nil {
		return nil
	}
	c := k.conn
	if !c.pinned && isBadConn(err) {
		err = &badConnection{err}
	}
	err = withTimeoutCause(ctx, err)
	class := pipeline.ClassOf(err)
	if class == pipeline.ClassDefault && (dialFailed || !c.pinned && isNeverSent(err)) {
		class = pipeline.ClassFailure
	}
	k.own, k.marked = err, c.failed(k.caller, err, class)
	if !k.mayHaveRun && !c.pinned {
		return k.send.Failed(k.marked, true)
	}
	return k.marked
}

// run runs op on the conn's session or, if that proves dead and may be replaced,
// on a new one.
func (k *call) run(ctx context.Context, op operation) (dialFailed bool, err error) {
	c := k.conn
	k.mayHaveRun = false
	if c.pinned {
		return false, k.runOnSession(ctx, op)
	}
	if err := c.checkPooled(ctx); err != nil {
		return false, err
	}
	if c.session != nil {
		if err := k.runOnSession(ctx, op); c.session != nil {
			return false, err
		}
		if err := ctx.Err(); err != nil {
			return false, err
		}
	}
	if err := c.dial(ctx); err != nil {
		return true, err
	}
	return false, k.runOnSession(ctx, op)
}

func (k *call) runOnSession(ctx context.Context, op operation) error {
	c := k.conn
	if c.session == nil {
		return driver.ErrBadConn
	}
	err := op(ctx, c.session)
	if h, ok := err.(harmless); ok { //nolint:errorlint // never wrapped
		err = h.err
	} else if err == nil || !isNeverSent(err) {
		k.mayHaveRun, c.pinned = true, true
	}
	if err != nil && !c.pinned && isBadConn(err) {
		_ = c.Close()
	}
	return err
}

// end returns the caller's error, given the pipeline's.
func (k *call) end(err error) error {
	if !k.mayHaveRun || k.conn.tx != nil { // a transaction's write is its COMMIT
		_ = k.send.Ended(nil, true)
	}
	switch t := k.conn.tx; {
	case err == nil:
	case isOnlyMarked(err, k.marked):
		return k.own
	case t != nil && t.run != nil && errors.Is(err, pipeline.ErrRejected):
		t.run.refused.Store(true)
	}
	return err
}

// failed takes note of an error of the driver, and returns it marked for the pipeline.
func (c *conn) failed(caller context.Context, err error, class pipeline.Class) error {
	wasDead := isBadConn(err)
	if caller.Err() == nil {
		if class == pipeline.ClassFailure {
			c.failures.Add(1)
		}
		if wasDead || class == pipeline.ClassFailure || class == pipeline.ClassUncounted {
			c.tx.fail(err)
		}
	}
	if s := c.session; s != nil {
		s.broken = s.broken || wasDead
		s.doubted = s.doubted || class == pipeline.ClassFailure || caller.Err() != nil
	}
	if class == pipeline.ClassDefault {
		// Neither a reply nor the network: most likely an argument that the driver
		// cannot encode, which must not open the circuit for everyone.
		return mark.As(err, pipeline.ClassIgnored)
	}
	return err
}

// withTimeoutCause replaces the cancellation by which [pipeline.Open] ends an
// attempt that timed out.
func withTimeoutCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(err, context.Canceled) && errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return err
}
