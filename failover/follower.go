package failover

import (
	"errors"
	"time"

	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// A target is the [pipeline.Follower] of the attempts that go to it.

func (t *target) AttemptStarted(_ *pipeline.Call, started time.Duration) pipeline.Ticket {
	t.monitor.Started(started)
	return pipeline.Ticket(started)
}

func (t *target) AttemptEnded(c *pipeline.Call, ticket pipeline.Ticket) {
	f, started, result := t.failover, time.Duration(ticket), c.Result()
	if result.Provisional {
		pipeline.Shared(c, func(j *journey) { j.bodyStart = started })
	}
	if result.Health == pipeline.Inconclusive && isThrottled(result.Err) {
		result.Health = pipeline.Unhealthy
	}
	switch {
	case t.monitor.Ended(started, &result, false):
		t.noteSuccess(c, result.Waited)
	case result.Health == pipeline.Inconclusive:
	case result.Outcome() == pipeline.Cancelled: // it counts only if it was overdue
		if !t.monitor.Calm() {
			f.announce(c, f.update(func(_ *roster, now time.Duration) { t.assess(now) }))
		}
	default:
		t.noteFailure(c)
	}
	f.reviewIfDue(c, started+result.Waited)
}

// isThrottled reports whether a target asked for fewer calls. That is no outage
// to a breaker, but another target may have room.
func isThrottled(err error) bool {
	_, askedToWait := pipeline.RetryDelay(err)
	return askedToWait && !errors.Is(err, pipeline.ErrRejected) || errors.Is(err, routing.ErrThrottled)
}

func (t *target) BeforeNextTry(*pipeline.Call, pipeline.Ticket) error { return nil }

// bodyEnded takes the last word on an attempt that was a provisional success.
func (t *target) bodyEnded(c *pipeline.Call) {
	var started time.Duration
	pipeline.Shared(c, func(j *journey) { started = j.bodyStart })
	if cut := c.Result().Health == pipeline.Unhealthy; t.monitor.BodyEnded(started, cut) {
		t.noteSuccess(c, 0)
	} else if cut {
		t.noteFailure(c)
	}
}

func (t *target) noteSuccess(c *pipeline.Call, took time.Duration) {
	f := t.failover
	if f.badNews.Load() != 0 {
		f.badNews.Store(0)
	}
	if slowAbove := time.Duration(f.slowAbove.Load()); took > slowAbove || t.watched.Load() {
		f.announce(c, f.update(func(_ *roster, now time.Duration) { t.succeeded(now, took, slowAbove) }))
	}
}

func (t *target) noteFailure(c *pipeline.Call) {
	f := t.failover
	f.announce(c, f.update(func(_ *roster, now time.Duration) {
		f.badNews.Store(min(f.badNews.Load()+1, wary))
		t.failed(now)
	}))
}
