package health

import (
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// An Assessment is what a monitor makes of its dependency at one moment.
type Assessment struct {
	Now time.Duration
	// Usual is the mean time of an answer, or zero before the first. After
	// Patience an attempt is overdue.
	Usual, Patience time.Duration
	// Deviation is how far an answer's time usually is from Usual.
	Deviation time.Duration
	// BadShare is the share of attempts that usually fail or are overdue.
	BadShare float64
	// BodiesCut is whether recent bodies have all been cut short.
	BodiesCut bool

	// Suspected is whether chance cannot explain the attempts since the last
	// success, of which Failed failed and Overdue went unanswered. After a long
	// quiet they are old news, and it takes one more.
	Suspected       bool
	Failed, Overdue int
	// Since is when the first of them went bad.
	Since time.Duration
	// LastSent is when the latest of them, or any still in flight, began.
	LastSent time.Duration
	// GraceEnds is the time from which one more bad attempt confirms an outage.
	GraceEnds time.Duration
	Confirmed bool
}

// Calm reports, with no lock, that Assess would suspect nothing.
func (m *Monitor) Calm() bool { return !m.doubtful.Load() }

// Assess judges the dependency now. A suspicion needs grace to be confirmed.
func (m *Monitor) Assess(grace time.Duration) Assessment {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, now, patience := &m.run, clock.Now(), m.usual.patience()
	late := r.begunBy(now - patience)
	a := Assessment{
		Now: now, Usual: m.usual.mean, Deviation: m.usual.deviation, BadShare: m.usual.badShare(), BodiesCut: m.bodies.distrusted(),
		Failed: r.failed, Overdue: r.unanswered + late, Since: now,
	}
	if m.usual.successes > 0 {
		a.Patience = patience
	}
	if bad := a.Failed + a.Overdue; bad < fewestBad || bad < m.usual.needed() {
		return a
	}
	// At a slow dependency, failures come back long before the answers sent with them.
	if a.Overdue == 0 && m.usual.successes > 0 && r.isWorking(now, leastPatience) {
		return a
	}

	if a.Failed == 0 { // silence may be only a slow spell
		grace = max(grace, max(m.usual.slowest[0], m.usual.slowest[1])*3/2)
	}
	r.grace = grace
	next := now // when the first attempt after those that ended began
	if late > 0 {
		next, a.Since = r.inFlight[0], r.inFlight[0]+patience
	}
	if r.ended() > 0 && !r.isStaleAt(next) {
		a.Since = min(a.Since, r.firstBad)
	} else if late == 0 {
		return a
	}
	a.Suspected, a.GraceEnds, a.LastSent = true, a.Since+grace, r.latestBegun
	if n := len(r.inFlight); n > 0 && (r.ended() == 0 || r.inFlight[n-1] > a.LastSent) {
		a.LastSent = r.inFlight[n-1]
	}
	if m.usual.successes == 0 {
		late = r.begunBy(now - grace)
	}
	a.Confirmed = r.ended() > 0 && r.latestBegun >= a.GraceEnds || late > 0 && r.inFlight[late-1] >= a.GraceEnds
	return a
}

// The bounds of [ProbeWait].
const (
	LeastProbeWait = leastPatience
	MostProbeWait  = 5 * time.Second
)

// ProbeWait returns the time between probes of an outage that has lasted age,
// in which so many calls have been kept from the dependency. It is a quarter of
// the age, from half a second to five, or sooner if forty calls come sooner.
func ProbeWait(age time.Duration, kept int64) time.Duration {
	const callsPerProbe = 40
	wait := min(max(age/4, 500*time.Millisecond), MostProbeWait)
	if kept > 0 {
		wait = min(wait, time.Duration(callsPerProbe*float64(age)/float64(kept)))
	}
	return max(wait, LeastProbeWait)
}
