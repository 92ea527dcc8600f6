package health

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

const (
	// leastPatience keeps the scheduler and the collector from looking like a hang.
	leastPatience = 100 * time.Millisecond
	// An outage is suspected after a run of bad attempts that chance would
	// explain less often than this, and never after fewer than fewestBad.
	chance    = 1e-4
	fewestBad = 4
	// staleAfter is the quiet after which bad news says nothing of the present.
	staleAfter = 2 * time.Second
)

// usual is what successes have taught.
type usual struct {
	successes int
	// mean and deviation are of an answer's time, smoothed as in RFC 6298.
	mean, deviation time.Duration
	// slowest is the slowest success of this period, and of the one before.
	slowest     [2]time.Duration
	periodBegan time.Duration
	inPeriod    int
	// meanRun is how many attempts go bad between two successes.
	meanRun float64
	// presumed, if set, is the patience until the first success.
	presumed time.Duration
}

// patience is how long an attempt takes to be overdue. Until something has
// answered, nothing is: the dependency may just be slow.
func (u *usual) patience() time.Duration {
	if u.successes == 0 {
		return cmp.Or(u.presumed, math.MaxInt64/4)
	}
	return max(u.mean+4*u.deviation, leastPatience)
}

// wentUnanswered reports whether an attempt was overdue when it ended.
func (u *usual) wentUnanswered(r *pipeline.Result) bool {
	if u.successes == 0 && r.Waited < u.patience() {
		return r.Waited >= leastPatience && (r.End == pipeline.CallerTimedOut || errors.Is(r.Err, context.DeadlineExceeded))
	}
	return r.Waited >= u.patience()
}

func (u *usual) learnLatency(took, now time.Duration) {
	if u.successes++; u.successes == 1 {
		u.mean, u.deviation, u.periodBegan = took, took/2, now
	} else {
		u.deviation += ((took - u.mean).Abs() - u.deviation) / 4
		u.mean += (took - u.mean) / 8
	}
	// A period is long enough to have met the slow calls, at any traffic.
	if u.inPeriod++; u.inPeriod > 50 && now-u.periodBegan > 15*time.Second {
		u.slowest, u.periodBegan, u.inPeriod = [2]time.Duration{0, u.slowest[0]}, now, 0
	}
	u.slowest[0] = max(u.slowest[0], took)
}

// learnRun counts an outage as no longer than it took to notice, so that one
// does not hide the next.
func (u *usual) learnRun(bad int) {
	if bad > fewestBad {
		bad = min(bad, u.needed())
	}
	if bad > 0 || u.meanRun > 1e-6 {
		u.meanRun += (float64(bad) - u.meanRun) / 16
	}
}

// badShare is the share of attempts that fail or are overdue, outside outages.
func (u *usual) badShare() float64 { return min(u.meanRun/(u.meanRun+1), 0.95) }

// needed returns how long a run must be for chance to be ruled out.
func (u *usual) needed() int {
	return max(int(math.Ceil(math.Log(chance)/math.Log(u.badShare()))), fewestBad)
}
