package seawallredis

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/pipeline"
)

// A linkError is why a replica decides alone.
type linkError struct {
	errorType string
	err       error
}

func (e *linkError) Error() string     { return e.err.Error() }
func (e *linkError) Unwrap() error     { return e.err }
func (e *linkError) ErrorType() string { return e.errorType }

var (
	errConnecting = &linkError{"connecting", errors.New("not yet connected to Redis")}
	errNoAnswer   = &linkError{"timeout", fmt.Errorf("no answer from Redis in %v", answerWithin)}
	errStalled    = &linkError{"stalled", fmt.Errorf("this replica has been held up for %v, as by a slow OnChange", replicaLasts)}
	errDataLost   = &linkError{"data_lost", errors.New("the fleet's keys keep vanishing from Redis, as when it is full and evicts them")}
)

// explain names the sort of failure that err is.
func explain(err error) *linkError {
	errorType := pipeline.ErrorType(err)
	if reply, ok := errors.AsType[redis.Error](err); ok {
		// Within a script, each version of Redis wraps these in other words.
		says := func(words ...string) bool {
			return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(reply.Error(), w) })
		}
		switch {
		case says("OOM "):
			errorType = "store_full"
		case says("NOPERM", "NOAUTH", "WRONGPASS", "ACL failure", "The user executing the script"):
			errorType = "not_permitted"
		case says("READONLY"):
			errorType = "read_only"
		default:
			errorType = "redis_error"
		}
	}
	return &linkError{errorType, err}
}

// health is whether sharing works. The log, the metrics and each breaker's view
// all take it from here. It is safe for concurrent use.
type health struct {
	logger   *slog.Logger
	problem  atomic.Pointer[linkError] // nil while the link is up
	failures atomic.Int64

	mu sync.Mutex
	// logged is the types of error that have been logged since the link was up.
	logged []string
	// watchdog takes the link down if the replica's goroutine is held up.
	watchdog *time.Timer
}

func newHealth(logger *slog.Logger) *health {
	h := &health{logger: logger}
	h.problem.Store(errConnecting)
	h.watchdog = time.AfterFunc(replicaLasts, func() { h.down(errStalled) })
	return h
}

func (h *health) linked() bool { return h.problem.Load() == nil }

// err returns why the link is down, or nil.
func (h *health) err() error {
	if problem := h.problem.Load(); problem != nil {
		return problem
	}
	return nil
}

// up notes that sharing works, for the next replicaLasts at most.
func (h *health) up() {
	h.mu.Lock()
	h.watchdog.Reset(replicaLasts)
	h.problem.Store(nil)
	wasLogged := h.logged != nil
	h.logged = nil
	h.mu.Unlock()
	if wasLogged {
		h.logger.Info("seawall: the link to the fleet is up")
	}
}

func (h *health) down(why *linkError) {
	h.mu.Lock()
	h.watchdog.Stop()
	h.problem.Store(why)
	h.failures.Add(1)
	isNew := !slices.Contains(h.logged, why.errorType)
	if isNew {
		h.logged = append(h.logged, why.errorType)
	}
	h.mu.Unlock()
	if isNew {
		h.logger.Warn("seawall: the link to the fleet is down; this replica decides alone", "reason", why.errorType, "error", why.err)
	}
}

func (h *health) stop() { h.watchdog.Stop() }
