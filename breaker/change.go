package breaker

import (
	"log/slog"
	"slices"
	"time"
)

// A Change is a step from one state to another.
type Change struct {
	From, To State
	Cause    Cause
	At       time.Time
	// Repeats is how many earlier reopenings of the same outage and cause an
	// entry of [Snapshot.History] stands for. At is the time of the latest.
	Repeats int
}

// decision returns the name under which observers hear of c.
func (c Change) decision() string {
	switch c.Cause {
	case CauseReset, CausePeersReset:
		return "reset"
	case CauseForced, CausePeersForced:
		return "forced_" + c.To.String()
	default:
		return [...]string{Closed: "closed", Open: "opened", HalfOpen: "half_opened"}[c.To]
	}
}

// A transition is a Change, with the figures that explain it to observers.
type transition struct {
	Change
	figures []slog.Attr
	// routine is a step between the probes of an adaptive breaker. Observers
	// hear of an outage once, however many probes it takes.
	routine bool
}

func (c *circuit) figures(change Change) []slog.Attr {
	figures := []slog.Attr{slog.String("reason", string(c.cause))}
	switch o := c.outage; c.cause {
	case CauseFailureRate:
		figures = append(figures, slog.Float64("rate", share(o.Failures, o.Calls)), slog.Int("calls", o.Calls))
	case CauseSlowRate:
		figures = append(figures, slog.Float64("rate", share(o.Slow, o.Calls)), slog.Int("calls", o.Calls))
	case CauseConsecutiveFailures:
		figures = append(figures, slog.Int("calls", o.ConsecutiveFailures))
	case CauseAllFailing, CauseNoAnswer:
		figures = append(figures, slog.Int("failed", c.suspicion.Failed), slog.Int("overdue", c.suspicion.Overdue),
			slog.Duration("suspected_for", c.since.Sub(c.suspicion.Since)))
	default:
	}
	if c.lasts > 0 {
		figures = append(figures, slog.Duration("wait", c.lasts))
	}
	if change.From != Closed && change.To == Closed {
		figures = append(figures, slog.Duration("outage", c.since.Sub(c.outage.Since)), slog.Int64("refused", c.outageRefused.Load()))
	}
	return figures
}

// A history is the latest changes, oldest first.
type history []Change

const historyLength = 16

func (h *history) add(c Change) {
	i := len(*h) - 1 // goes back to the opening of the outage
	for ; i >= 0 && (*h)[i].From != Closed; i-- {
		if earlier := (*h)[i]; c.From == HalfOpen && c.To == Open && earlier.Cause == c.Cause {
			c.Repeats = earlier.Repeats + 1
			*h = slices.Delete(*h, i, i+2) // with the end of its wait
		}
	}
	if *h = append(*h, c); len(*h) > historyLength {
		oldest := 0
		if i == 0 && c.From != Closed {
			oldest = 1
		}
		*h = slices.Delete(*h, oldest, oldest+1)
	}
}
