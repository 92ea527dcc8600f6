package seawallredis

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/pipeline"
)

// isMiss is for the commonest error, which needs no marks.
func isMiss(err error) bool { return err == redis.Nil } //nolint:errorlint // as callers compare it

func isReply(err error) bool {
	if isMiss(err) {
		return true
	}
	_, ok := errors.AsType[redis.Error](err)
	return ok && !hasPrefix(err, brokenConn) // which wraps what broke it
}

// The codes of replies to a command that Redis did not run.
var (
	redirects = []string{"MOVED ", "ASK "}
	// refusals come before a command starts, or before a script's first write.
	refusals = slices.Concat(redirects, []string{"LOADING ", "READONLY ", "CLUSTERDOWN ", "MASTERDOWN ", "max number of clients"})
	// allRefusals has those too that a script may give after it has written.
	allRefusals = slices.Concat(refusals, []string{"TRYAGAIN ", "BUSY ", "NOREPLICAS ", "OOM ", "MISCONF "})
)

func isRedirect(err error) bool { return hasCode(err, redirects) }

func wasDeclined(err error, t traits) bool {
	if t&runsScript != 0 {
		return hasCode(err, refusals)
	}
	return hasCode(err, allRefusals)
}

func hasCode(err error, codes []string) bool {
	return err != nil && !isMiss(err) &&
		slices.ContainsFunc(codes, func(code string) bool { return redis.HasErrorPrefix(err, code) })
}

// worstError returns the error that stands for all of cmds: a failure to reach
// Redis, or else a refusal, or else the first.
func worstError(cmds []redis.Cmder, first error) error {
	if first == nil || len(cmds) == 1 || !isReply(first) {
		return first
	}
	worst := first
	for _, cmd := range cmds {
		switch err := cmd.Err(); {
		case err != nil && !isReply(err):
			return err
		case hasCode(err, allRefusals):
			worst = err
		}
	}
	return worst
}

// blameDeadline makes a socket's timeout at the caller's deadline match the
// context's error, as it does by itself from go-redis 9.24 on.
func blameDeadline(ctx context.Context, err error) error {
	if !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
		return fmt.Errorf("%w: %w", context.DeadlineExceeded, err)
	}
	return err
}

// brokenConn begins the error of a Conn or a Tx whose one connection has failed.
// go-redis exports no type for it, nor for the others that are told by their text.
const brokenConn = "redis: Conn is in a bad state"

func hasPrefix(err error, prefixes ...string) bool {
	text := err.Error()
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// isPoolError reports whether the client had no connection to offer.
func isPoolError(err error) bool {
	return errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrPoolExhausted) ||
		errors.Is(err, redis.ErrClosed) || hasPrefix(err, brokenConn)
}

// classOfClientError keeps the client's own troubles from counting against Redis.
func classOfClientError(err error) pipeline.Class {
	switch {
	case errors.Is(err, redis.ErrClosed), hasPrefix(err, brokenConn, "redis: can't marshal", "redis: can't parse"):
		return pipeline.ClassIgnored
	case isPoolError(err), errors.Is(err, errClosedWhileIdle):
		return pipeline.ClassUncounted
	default:
		return pipeline.ClassDefault
	}
}
