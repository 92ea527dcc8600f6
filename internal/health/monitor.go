// Package health tells an outage from bad luck, by what has happened since a
// dependency last answered. It has no settings: it learns what is usual.
//
// Times are readings of package clock.
package health

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// A Monitor watches the attempts sent to one dependency. It is safe for
// concurrent use, and the zero value is ready.
type Monitor struct {
	// doubtful is whether enough has happened since the last success to be
	// worth an assessment.
	doubtful atomic.Bool

	mu     sync.Mutex
	usual  usual
	run    run
	bodies bodies
}

// A run is the attempts since the last success.
type run struct {
	inFlight []time.Duration // when each began, oldest first
	// failed ended with an error in good time; unanswered were overdue by then.
	failed, unanswered int
	// Once one has ended badly: when the first went bad, when the last ended,
	// and the latest that any of them began.
	firstBad, lastBad, latestBegun time.Duration
	grace                          time.Duration // of the latest suspicion
	// Of those that ended badly: the earliest that one began, and the longest it took.
	firstBegun, longestBad time.Duration
}

// isStaleAt reports whether the attempts that ended badly are old news at a time.
func (r *run) isStaleAt(at time.Duration) bool { return at-r.lastBad > max(staleAfter, r.grace) }

func (r *run) ended() int { return r.failed + r.unanswered }

// begunBy returns how many of those in flight began by then.
func (r *run) begunBy(then time.Duration) int {
	n, _ := slices.BinarySearch(r.inFlight, then+1)
	return n
}

// isDraining reports whether an answer to an attempt that began at started is old
// news: a server that shuts down gracefully finishes its work, and takes no more.
func (r *run) isDraining(started, now time.Duration) bool {
	return r.failed > 0 && started < r.firstBegun && !r.isWorking(now, 0)
}

// isWorking reports whether an attempt sent among the failures has been out for
// at least so long, and for too long to be turned away as they were.
func (r *run) isWorking(now, least time.Duration) bool {
	return r.begunBy(now-max(2*r.longestBad, least)) > r.begunBy(r.firstBegun-1)
}

// Started notes an attempt. Ended must follow.
func (m *Monitor) Started(at time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &m.run
	r.inFlight = append(r.inFlight, at)
	for i := len(r.inFlight) - 1; i > 0 && r.inFlight[i-1] > at; i-- {
		r.inFlight[i-1], r.inFlight[i] = at, r.inFlight[i-1]
	}
	m.publish()
}

// Ended takes in the result of the attempt that began at started. It reports
// whether that was a success, and news enough to clear all suspicion.
//
// A retry that fails is no news unless something else has gone bad since the
// last success: it is likely to be the same bad request again.
func (m *Monitor) Ended(started time.Duration, result *pipeline.Result, retry bool) (succeeded bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.publish()
	now := started + result.Waited
	answered := result.End == pipeline.Returned && result.Health == pipeline.Healthy
	if answered && (!result.Provisional || m.bodies.trustHeaders(now)) {
		if succeeded = !m.run.isDraining(started, now); succeeded {
			m.succeed(now, started)
		} else {
			m.run.inFlight = slices.Delete(m.run.inFlight, 0, m.run.begunBy(m.run.firstBegun-1))
		}
		m.usual.learnLatency(result.Waited, now)
		return succeeded
	}

	r := &m.run
	i, inRun := slices.BinarySearch(r.inFlight, started)
	if inRun {
		r.inFlight = slices.Delete(r.inFlight, i, i+1)
	}
	switch {
	case result.End == pipeline.Returned && result.Health == pipeline.Inconclusive:
	case m.usual.wentUnanswered(result):
		if inRun { // else it fell silent before the last success, and is old news
			r.noteBad(&r.unanswered, started, started+min(m.usual.patience(), result.Waited), now)
		}
	case result.Outcome() != pipeline.Cancelled && (!retry || r.ended() > 0):
		r.noteBad(&r.failed, started, now, now)
	}
	return false
}

// BodyEnded takes in the last word on a provisional success, which began at
// started. It reports whether headers count as success again.
func (m *Monitor) BodyEnded(started time.Duration, cut bool) (succeeded bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.publish()
	distrusted := m.bodies.distrusted()
	if !cut {
		if m.bodies = (bodies{}); distrusted {
			m.succeed(clock.Now(), started)
		}
		return distrusted
	}
	now := clock.Now()
	if m.bodies.noteCut(started, now); m.bodies.distrusted() {
		m.run.noteBad(&m.run.failed, started, now, now)
	}
	return false
}

// Presume lets attempts be overdue, after patience, at a dependency that has yet
// to answer.
func (m *Monitor) Presume(patience time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usual.presumed = patience
}

// Forget drops all suspicion, and keeps what has been learnt.
func (m *Monitor) Forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run, m.bodies = run{}, bodies{}
	m.publish()
}

func (m *Monitor) succeed(now, started time.Duration) {
	r := &m.run
	bad := r.ended()
	if len(r.inFlight) > 1 { // the rest can be overdue; this one has answered
		due := now - m.usual.patience()
		if bad += r.begunBy(due); started <= due && slices.Contains(r.inFlight, started) {
			bad--
		}
	}
	m.usual.learnRun(bad)
	const keep = 16 // so that one burst does not cost memory for ever
	if cap(r.inFlight) > keep {
		r.inFlight = nil
	}
	r.inFlight, r.failed, r.unanswered = r.inFlight[:0], 0, 0
}

// noteBad counts an attempt that began, went bad and ended at these times.
func (r *run) noteBad(count *int, began, bad, ended time.Duration) {
	if r.ended() == 0 || r.isStaleAt(began) {
		r.firstBad, r.latestBegun, r.firstBegun, r.longestBad = bad, began, began, 0
	}
	r.firstBegun, r.longestBad = min(r.firstBegun, began), max(r.longestBad, ended-began)
	*count++
	r.firstBad, r.lastBad, r.latestBegun = min(r.firstBad, bad), ended, max(r.latestBegun, began)
}

func (m *Monitor) publish() {
	if doubtful := m.run.ended()+len(m.run.inFlight) >= fewestBad; doubtful != m.doubtful.Load() {
		m.doubtful.Store(doubtful)
	}
}
