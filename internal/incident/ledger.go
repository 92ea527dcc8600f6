package incident

import (
	"context"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

const (
	// LeadIn is how much of the healthy spell a timeline shows.
	LeadIn = 2 * second
	// A run has settled when this long, and this many calls, have gone well.
	calmFor   = 3 * second
	calmCalls = 20
	// More attempts than this for each call are a storm.
	stormAttempts = 5
)

// A ledger keeps the accounts of a run.
type ledger struct {
	script *script
	result Result

	waited                      time.Duration
	served                      int
	callsDuring, attemptsDuring int
	unplayed                    time.Duration // of an incident that was cut short

	lingering   int // calls from before the incident's end that are in flight
	lastTrouble time.Duration
	calm        int // calls that went well since
}

func newLedger(s *script) *ledger {
	return &ledger{script: s, result: Result{Setup: s.Setup, Endless: s.endless, Noticed: Never}, lastTrouble: s.Lasts}
}

// tally returns the entry for a time, or one to throw away if it is too early.
func (l *ledger) tally(at time.Duration) *Tally {
	if at < -LeadIn {
		return new(Tally)
	}
	timeline, i := &l.result.Timeline, int((at+LeadIn)/Interval)
	for len(*timeline) <= i {
		*timeline = append(*timeline, Tally{Start: time.Duration(len(*timeline))*Interval - LeadIn})
	}
	return &(*timeline)[i]
}

func (l *ledger) began(c *call) {
	l.result.Calls++
	if l.script.during(c.began) {
		l.callsDuring++
	}
	if c.began < l.script.Lasts {
		l.lingering++
	}
}

func (l *ledger) sent(at time.Duration) {
	l.result.Attempts++
	l.tally(at).Attempts++
	if l.script.during(at) {
		l.attemptsDuring++
	}
}

func (l *ledger) ended(c *call, at time.Duration, served bool) {
	r, tally := &l.result, l.tally(c.began)
	took := at - c.began
	l.waited += max(took-c.ordinary, 0)
	tally.Slowest = max(tally.Slowest, took)
	switch {
	case c.attempts == 0:
		tally.Refused++
	case !served:
		tally.Failed++
	case c.held:
		tally.Held++
	default:
		tally.Served++
	}
	if (c.held || c.attempts == 0) && c.began >= 0 && (r.Noticed == Never || c.began < r.Noticed) {
		r.Noticed = c.began
	}
	if c.write && c.ran > 1 {
		r.RanTwice++
	}

	switch {
	case served:
		l.served++
	case l.script.doomed(c), c.write && c.cut:
	case c.write:
		r.FailedWrites++
	default:
		r.FailedReads++
	}
	if !served {
		r.Back = max(r.Back, c.began-l.script.Lasts)
	}

	if c.began < l.script.Lasts {
		l.lingering--
	}
	if l.calm++; !served || took > c.ordinary+second {
		l.lastTrouble, l.calm = max(l.lastTrouble, at), 0
	}
}

// settled reports whether the incident is over, and so are its effects.
func (l *ledger) settled(now time.Duration) bool {
	l.result.Recovered = l.lingering == 0 && l.calm >= calmCalls && now > l.lastTrouble+calmFor
	return l.result.Recovered
}

// wastedEnough reports whether the setup's MaxWasted ends the run.
func (l *ledger) wastedEnough(now time.Duration) bool {
	s := l.script
	if s.MaxWasted == 0 || float64(l.result.Attempts-l.served) <= s.MaxWasted*s.Rate {
		return false
	}
	if s.during(now) && l.result.Attempts > stormAttempts*l.result.Calls {
		l.result.CutShort, l.unplayed = true, s.Lasts-now
	}
	return l.result.CutShort || now > s.Lasts
}

func (l *ledger) close() Result {
	r, s := l.result, l.script
	lost := float64(r.FailedReads + r.FailedWrites)
	if s.capacity > 0 {
		lost -= max(float64(l.callsDuring)-s.capacity*(s.Lasts-l.unplayed).Seconds(), 0)
	}
	r.Costs = Costs{max(lost, 0), l.waited.Seconds(), float64(max(l.result.Attempts-l.served, 0))}.Times(1 / s.Rate)
	r.Load = float64(l.attemptsDuring) / float64(max(l.callsDuring, 1))
	return r
}

// decisions is the observer that puts decisions on a run's timeline.
type decisions struct{ run *run }

func (decisions) Wants(context.Context) pipeline.EventType {
	return pipeline.Decided | pipeline.Changed
}

func (d decisions) Observe(ctx context.Context, e pipeline.Event) context.Context {
	d.run.mu.Lock()
	defer d.run.mu.Unlock()
	d.run.ledger.tally(d.run.now()).note(Decision{e.Policy, e.Decision, 1, e.Figures})
	return ctx
}
