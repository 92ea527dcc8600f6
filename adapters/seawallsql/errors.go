package seawallsql

import (
	"database/sql/driver"
	"errors"
	"fmt"
)

// ErrCommitUnknown matches the error of a COMMIT that was sent and got no clear
// answer. The transaction may have gone through, and is never run again.
var ErrCommitUnknown error = commitUnknown{}

type commitUnknown struct{}

func (commitUnknown) Error() string {
	return "seawallsql: the transaction may have gone through: its COMMIT was sent and not confirmed"
}

var errLostBeforeCommit = fmt.Errorf("seawallsql: COMMIT was not sent: %w", driver.ErrBadConn)

// harmless is how an [operation] ends, with err or nil, when it cannot have written.
type harmless struct{ err error }

func (h harmless) Error() string { return h.err.Error() }

// A badConnection hides [driver.ErrBadConn] from database/sql, which would answer
// it with two more calls.
type badConnection struct{ err error }

func (b *badConnection) Error() string   { return b.err.Error() }
func (*badConnection) SafeToRetry() bool { return true }
func (*badConnection) ErrorType() string { return "connection_closed" }

// notCommitted is the error of a transaction that was rolled back. It tells a
// pipeline that whatever answer was lost inside it, nothing was written.
type notCommitted struct{ err error }

func (n *notCommitted) Error() string   { return n.err.Error() }
func (n *notCommitted) Unwrap() error   { return n.err }
func (*notCommitted) SafeToRetry() bool { return true }

func isBadConn(err error) bool { return errors.Is(err, driver.ErrBadConn) }

// isNeverSent reports whether the driver promises that nothing was sent.
func isNeverSent(err error) bool {
	e, ok := errors.AsType[interface {
		error
		SafeToRetry() bool
	}](err)
	return ok && e.SafeToRetry() || isBadConn(err)
}

// isOnlyMarked reports whether err is marked, or that inside further marks: no
// policy has added a reason, which would be joined to it.
func isOnlyMarked(err, marked error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if errors.Is(marked, err) {
			return true
		}
	}
	return false
}
