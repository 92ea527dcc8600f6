package bulkhead

import (
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// A timer is a bulkhead as a [pipeline.Follower]. It gathers the attempts of the
// calls that are timed into rounds.
type timer Bulkhead

const (
	// Rounds that follow each other faster than this are spaced out, by so many calls.
	quickRound   = 50 * time.Millisecond
	betweenQuick = 64
	// mostRounds is how many may be out at once.
	mostRounds = 6
	// patient stands for the time left to a caller who has at least that much.
	patient = time.Hour
)

// AttemptStarted returns the round's number, and the calls in flight.
func (t *timer) AttemptStarted(c *pipeline.Call, at time.Duration) pipeline.Ticket {
	left, ok := c.TimeLeft()
	if !ok {
		left = patient
	}
	active, _ := t.slots.load()

	a := &t.adaptive
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.controller == nil {
		return 0
	}
	rounds := a.controller.rounds
	r := &rounds[len(rounds)-1]
	// A queue can grow severalfold while one round waits in it.
	if r.isSent() && !a.controller.follows() && isMore(float64(active), float64(r.activeLast)) && len(rounds) < mostRounds {
		r = a.addRound()
	}
	if r.send(at, min(left, patient), a.controller.usual, int(active)); r.isSent() {
		a.untilTimed.Store(active / 8) // a few more, in case those never come back
	}
	return pipeline.Ticket(int64(r.number)<<32 | active)
}

func (t *timer) AttemptEnded(c *pipeline.Call, ticket pipeline.Ticket) {
	result := c.Result()
	if !c.Succeeded() && routing.AtFaultyTarget(c) {
		result = pipeline.Result{Health: pipeline.Inconclusive} // it says nothing of the load at the other targets
	}
	active, _ := t.slots.load()
	(*Bulkhead)(t).adjust(c, func() change {
		if i, complete := t.adaptive.record(result, uint32(ticket>>32), int(uint32(ticket))); complete {
			return t.adaptive.endRound(i, int(active))
		}
		return unchanged
	})
}

// record adds an attempt to its round, and returns where that is.
func (a *adaptive) record(result pipeline.Result, number uint32, activeThen int) (i int, complete bool) {
	c := a.controller
	answered := result.Health == pipeline.Healthy
	timedOut := !answered && c.timedOut(result)
	c.callersLeft = c.callersLeft || timedOut && result.End == pipeline.CallerTimedOut
	if answered {
		c.answered(result.Waited)
	}
	switch i = slices.IndexFunc(c.rounds, func(r round) bool { return r.number == number }); {
	case i < 0:
		// A queue that is not served in order times out only the stragglers.
		if timedOut && !c.follows() {
			c.rounds[0].addTimeout(result.Waited)
		}
	case answered || timedOut:
		r := &c.rounds[i]
		r.mixed = r.mixed || r.failed > 0 && clock.Now()-result.Waited <= r.lastFailure
		r.add(result.Waited, c.usual, timedOut, activeThen)
		return i, r.isComplete()
	default:
		if result.Health == pipeline.Unhealthy {
			c.rounds[i].failed++
			c.rounds[i].lastFailure = clock.Now()
		}
		a.untilTimed.Store(0) // time another in its place
	}
	return i, false
}

// BeforeNextTry sheds the retries of calls that are above the limit. They would
// keep the queue going, and keep new calls from the slots.
func (t *timer) BeforeNextTry(c *pipeline.Call, _ pipeline.Ticket) error {
	if active, _ := t.slots.load(); !t.adaptive.shedding.Load() || active <= t.slots.limit.Load() {
		return nil
	}
	(*Bulkhead)(t).reportFull(c)
	return ErrFull
}

// endRound hands a round to the controller, and drops any that it overtook.
func (a *adaptive) endRound(i, active int) change {
	c, r, now := a.controller, &a.controller.rounds[i], clock.Now()
	quick := now-c.last.at < quickRound
	r.crowded = a.crowded.Swap(false)
	what := c.update(r, now, active)
	a.staleAt.Store(int64(now + max(memory, 4*c.last.latency)))
	switch {
	case i < len(c.rounds)-1 && !c.follows():
		c.rounds = slices.Delete(c.rounds, 0, i+1)
	case quick && c.climb.steps == 0 && !r.crowded:
		a.restart(betweenQuick)
	default:
		a.restart(0)
	}
	return what
}

// restart drops every round, and begins another after so many calls.
func (a *adaptive) restart(afterCalls int64) {
	a.controller.rounds = a.controller.rounds[:0]
	a.addRound()
	a.untilTimed.Store(afterCalls)
}

func (a *adaptive) addRound() *round {
	c := a.controller
	c.latest++
	c.rounds = append(c.rounds, round{number: c.latest, need: c.roundSize()})
	a.untilTimed.Store(0)
	return &c.rounds[len(c.rounds)-1]
}
