// Package panics logs panics that have no caller to go to.
package panics

import (
	"log/slog"
	"runtime/debug"
	"sync/atomic"
)

// A Logger logs its first, second, fourth, eighth… panic to the default
// [slog.Logger], so that code that always panics does not flood the log. The
// zero value is ready to use.
type Logger struct{ count atomic.Int64 }

// Recover stops a panic and logs it, if it is deferred. where names the code that ran.
func (l *Logger) Recover(where string) {
	if v := recover(); v != nil {
		l.Log(where, v)
	}
}

// Log logs a recovered value with the present stack, and with args as [slog.Error] takes them.
func (l *Logger) Log(where string, recovered any, args ...any) {
	if n := l.count.Add(1); n&(n-1) == 0 {
		slog.With(args...).Error("seawall: recovered from a panic",
			"in", where, "count", n, "panic", recovered, "stack", string(debug.Stack()))
	}
}
