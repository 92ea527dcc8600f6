// Package timeout bounds the time that an attempt, or a whole call, may take, and
// how long a stream may be idle.
//
// A timeout ends the function's context; it cannot stop a function that ignores
// it. For one of those see [pipeline.Abandon]. A success is returned even when
// it is late.
package timeout

import (
	"log/slog"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/pipeline"
)

// The kinds of the two timeouts.
var (
	AttemptKind = pipeline.Kind{Name: "timeout", Place: pipeline.PlaceAttemptTimeout}
	TotalKind   = pipeline.Kind{Name: "timeout", Place: pipeline.PlaceTotalTimeout}
)

// A Timeout is the policy that [Attempt] and [Total] return.
type Timeout struct {
	limit pipeline.Limit
	scope *scope
}

// A scope is what a timeout bounds, with its names in telemetry and in mistakes.
type scope struct {
	kind        pipeline.Kind
	name, field string
}

var (
	eachAttempt = scope{AttemptKind, "attempt", "Attempt"}
	wholeCall   = scope{TotalKind, "total", "Total"}
)

func newTimeout(s *scope, d time.Duration) *Timeout {
	t := &Timeout{scope: s}
	t.limit = pipeline.Limit{After: d, Cause: ErrExceeded, Reason: timedOut{by: t}}
	return t
}

// Attempt bounds each attempt. One that runs out of time is a failure, and may
// be retried.
func Attempt(d time.Duration) *Timeout { return newTimeout(&eachAttempt, d) }

// Total bounds the whole call: the queue, every attempt and the waits between.
// A call that runs out of time is a failure, and is not retried.
func Total(d time.Duration) *Timeout {
	t := newTimeout(&wholeCall, d)
	t.limit.Reason = pipeline.NoRetry(t.limit.Reason)
	return t
}

// Duration returns the time allowed.
func (t *Timeout) Duration() time.Duration { return t.limit.After }

// Kind implements [pipeline.Policy].
func (t *Timeout) Kind() pipeline.Kind { return t.scope.kind }

// Validate implements [pipeline.Validator].
func (t *Timeout) Validate() []pipeline.Mistake {
	var m check.Mistakes
	check.That(&m, t.limit.After > 0, t.scope.field, t.limit.After, "must be positive")
	return m
}

// Settings implements [pipeline.Describer].
func (t *Timeout) Settings() []slog.Attr {
	return []slog.Attr{slog.Duration(t.scope.name, t.limit.After)}
}

// Enter implements [pipeline.Policy].
func (t *Timeout) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	c.Limit(&t.limit)
	return 0, nil
}

// Exit implements [pipeline.Policy].
func (t *Timeout) Exit(c *pipeline.Call, _ pipeline.Ticket) {
	if c.Observed() && c.Exceeded() {
		t.report(c)
	}
}

func (t *Timeout) report(c *pipeline.Call) {
	c.Report("exceeded", slog.String("timeout.kind", t.scope.name), slog.Duration("timeout", t.limit.After))
}

// Revise implements [pipeline.Reviser], for a body that fell silent.
func (t *Timeout) Revise(c *pipeline.Call, ticket pipeline.Ticket) { t.Exit(c, ticket) }
