// Package retry repeats a failed attempt, after a growing delay and within a
// budget.
//
// In a pipeline built by hand it takes the function to be safe to repeat: mark
// an error with [pipeline.NoRetry] where it is not. The presets do not repeat an
// attempt whose answer was lost. See [pipeline.Builder.Idempotent].
package retry

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/budget"
	"github.com/seawall-go/seawall/internal/jitter"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/internal/setting"
	"github.com/seawall-go/seawall/pipeline"
)

// Kind is the retry policy's kind.
var Kind = pipeline.Kind{Name: "retry", Place: pipeline.PlaceRetry}

// A Retry is the policy. Its state is its budget, and how its retries have fared.
type Retry struct {
	mistakes []pipeline.Mistake
	config   atomic.Pointer[Config]
	budget   budget.Budget
	odds     odds
}

// New returns a retry policy. Build reports any mistake in c.
func New(c Config) *Retry {
	r := &Retry{mistakes: c.mistakes()}
	r.config.Store(new(c.withDefaults()))
	return r
}

// Config returns the settings in force, with the defaults filled in.
func (r *Retry) Config() Config { return *r.config.Load() }

// Kind implements [pipeline.Policy].
func (r *Retry) Kind() pipeline.Kind { return Kind }

// Validate implements [pipeline.Validator].
func (r *Retry) Validate() []pipeline.Mistake { return r.mistakes }

// Settings implements [pipeline.Describer].
func (r *Retry) Settings() []slog.Attr { return setting.List(r.Config()) }

// Reconfigure implements [pipeline.Reconfigurer]. The budget carries over.
func (r *Retry) Reconfigure(next pipeline.Policy) bool {
	n, ok := next.(*Retry)
	if ok {
		r.config.Store(n.config.Load())
	}
	return ok
}

// Levels implements [pipeline.Leveler], with "budget": the retries that could
// be paid for now. With NoBudget there is no such level.
func (r *Retry) Levels() []pipeline.Level {
	config := r.config.Load()
	if config.NoBudget {
		return nil
	}
	return []pipeline.Level{{Name: "budget", Value: r.budget.Left(config.terms())}}
}

// Enter implements [pipeline.Policy].
func (r *Retry) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if c.Attempts() > 0 && !c.MayRepeat() { // the circuit opened during the wait
		return 0, giveUp(c, ReasonCircuit)
	}
	return 0, nil
}

// Exit implements [pipeline.Policy].
func (r *Retry) Exit(c *pipeline.Call, _ pipeline.Ticket) {
	config := r.config.Load()
	if config.Adaptive && c.Attempts() > 1 {
		r.learn(c)
	}
	if c.Succeeded() {
		r.budget.Earn(config.terms())
		return
	}
	switch result := c.Result(); {
	case result.Retryable:
		if delay, reason := r.plan(c, config); reason != "" {
			c.Explain(giveUp(c, reason))
		} else {
			c.Report("retried", slog.Int("attempt", c.Attempts()+1), slog.Duration("delay", delay))
			c.Again(delay)
		}
	case result.End == pipeline.Refused && c.Attempts() > 0:
		c.Explain(giveUp(c, ReasonRefused))
	case result.MayHaveRun:
		c.Report("declined", slog.String("reason", "may_have_run"), slog.Int("attempt", c.Attempts()))
	default:
		c.Report("declined", slog.String("reason", declineReasons[result.End]), slog.Int("attempt", c.Attempts()))
	}
}

var declineReasons = [...]string{
	pipeline.Returned:        "not_retryable",
	pipeline.Refused:         "refused",
	pipeline.CallerCancelled: "cancelled",
	pipeline.CallerTimedOut:  "deadline",
	pipeline.Panicked:        "panic",
}

// plan returns the wait before the next attempt, or why there will be none.
// The budget comes last, so that only a retry that will be made is paid for.
func (r *Retry) plan(c *pipeline.Call, config *Config) (time.Duration, Reason) {
	s := pipeline.Local[schedule](c)
	if s.retries+1 >= config.MaxAttempts {
		return 0, ReasonAttempts
	}
	if !c.MayRepeat() {
		return 0, ReasonCircuit
	}
	delay, ok := s.next(config)
	if !ok {
		return 0, ReasonAttempts
	}
	detour := routing.DetourOf(c)
	if asked, ok := pipeline.RetryDelay(c.Result().Err); ok && detour == routing.None { // a target speaks only for itself
		if asked > config.MaxDelay {
			return 0, ReasonRetryAfter
		}
		if isExact(c.Result().Err) {
			delay = asked
		} else if asked > delay {
			delay = asked + spread(c, config, asked)
		}
	}
	if left, ok := c.TimeLeft(); ok && delay >= left {
		return 0, ReasonDeadline
	}
	if reason := r.pay(c, config, s, detour); reason != "" {
		return 0, reason
	}
	s.retries++
	return delay, ""
}

// pay returns why a retry cannot be afforded, or "".
func (r *Retry) pay(c *pipeline.Call, config *Config, s *schedule, detour routing.Detour) Reason {
	expected := unclear
	if config.Adaptive {
		s.after = failureOf(c.Result().Err)
		expected = r.odds.outlook(s.after).given(detour)
	}
	switch {
	case expected == futile:
		return ReasonFutile
	case expected == unclear && !config.NoBudget && !r.budget.Spend(config.terms()):
		return ReasonBudget
	case config.Adaptive:
		r.odds.begun(s.after)
	}
	return ""
}

// learn notes how the call's latest retry fared, if it came to an answer.
func (r *Retry) learn(c *pipeline.Call) {
	if s := pipeline.Local[schedule](c); s.retries > 0 && c.Result().End == pipeline.Returned {
		r.odds.ended(s.after, c.Succeeded())
	}
}

// spread returns up to a fifth more than a dependency asked for, so that the
// calls that it turned away together do not come back together. It never costs
// a call its retry.
func spread(c *pipeline.Call, config *Config, asked time.Duration) time.Duration {
	most := min(asked/5, config.MaxDelay-asked)
	if left, ok := c.TimeLeft(); ok {
		most = min(most, (left-asked)/2)
	}
	if config.NoJitter || most <= 0 {
		return 0
	}
	return jitter.Below(most)
}

func giveUp(c *pipeline.Call, reason Reason) error {
	c.Report("gave_up", slog.String("reason", string(reason)), slog.Int("attempt", c.Attempts()))
	return &ExhaustedError{reason, c.Attempts()}
}
