package seawallredis

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"
)

// A send is the context of one trip to one server.
type send struct {
	context.Context
	protector *protector
	// handshakeErr is why a new connection never became ready for the commands.
	handshakeErr error
}

func (s *send) Value(key any) any {
	if key == (scopeKey{s.protector}) {
		return s
	}
	return s.Context.Value(key)
}

// send also reports whether, despite an error, a write among cmds may have run.
func (c *protector) send(ctx context.Context, cmds []redis.Cmder, next sender) (mayHaveRun bool, err error) {
	s := &send{Context: ctx, protector: c}
	switch err = next(s); {
	case err != nil && !isReply(err):
		return traitsOf(cmds)&reads == 0 && !s.neverLeft(cmds, err), err
	case len(cmds) == 1:
		return mayHaveWritten(cmds[0], err), err
	case isTransaction(cmds):
		return traitsOf(cmds)&reads == 0, err
	default:
		return slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return mayHaveWritten(cmd, cmd.Err()) }), err
	}
}

func mayHaveWritten(cmd redis.Cmder, err error) bool {
	traits := traitsOfOne(cmd)
	return traits&reads == 0 && !wasDeclined(err, traits)
}

// neverLeft needs proof. An end of file, a reset or a timeout is none.
func (s *send) neverLeft(cmds []redis.Cmder, err error) bool {
	_, dialFailed := errors.AsType[*dialError](err)
	switch {
	case dialFailed, errors.Is(s.handshakeErr, err), errors.Is(err, errClosedWhileIdle), isPoolError(err):
		return true
	case err == context.DeadlineExceeded, err == context.Canceled: //nolint:errorlint // only the pool returns them bare
		return true
	}
	// Redis runs no part of a command, or of a transaction, until it has all of it.
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "write" && (len(cmds) == 1 || isTransaction(cmds))
}
