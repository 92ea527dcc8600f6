package breaker

import (
	"time"

	"github.com/seawall-go/seawall/internal/health"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// A follower tells an adaptive breaker's monitor of each attempt.
type follower struct {
	*base
	monitor health.Monitor
}

// bodyStart is when the attempt began whose body is still open.
type bodyStart time.Duration

func (f *follower) AttemptStarted(_ *pipeline.Call, started time.Duration) pipeline.Ticket {
	f.monitor.Started(started)
	return pipeline.Ticket(started)
}

func (f *follower) AttemptEnded(call *pipeline.Call, started pipeline.Ticket) {
	result := call.Result()
	if result.Provisional {
		pipeline.Shared(call, func(s *bodyStart) { *s = bodyStart(started) })
	}
	f.react(call, f.monitor.Ended(time.Duration(started), &result, call.Attempts() > 1))
}

// bodyEnded takes the last word on an attempt that was a provisional success.
func (f *follower) bodyEnded(call *pipeline.Call) {
	var started bodyStart
	pipeline.Shared(call, func(s *bodyStart) { started = *s })
	f.react(call, f.monitor.BodyEnded(time.Duration(started), call.Result().Health == pipeline.Unhealthy))
}

// react opens or closes the circuit on an attempt's result, and wakes held calls.
func (f *follower) react(call *pipeline.Call, succeeded bool) {
	var changed bool
	switch closed := f.current.Load().state == Closed; {
	case succeeded && closed:
		f.changed.Broadcast()
	case succeeded:
		changed = f.update(call, (*circuit).attemptSucceeded)
	case closed && !call.Succeeded() && !f.monitor.Calm() && !routing.HasSpare(call):
		changed = f.update(call, func(c *circuit) *transition { return c.attemptFailed(call.Result().Err) })
	}
	if changed {
		f.notifier.deliverAside()
	}
}

// BeforeNextTry holds a retry as it would a new call.
func (f *follower) BeforeNextTry(call *pipeline.Call, _ pipeline.Ticket) error {
	if f.shadow || !f.current.Load().mayHold() {
		return nil
	}
	return pipeline.NoRetry(f.hold(call)) // or else a pipeline further out would retry in its place
}
