package bulkhead

import "time"

// A round is a handful of attempts, sent one after another, whose latency stands
// for that moment. Rounds go by when attempts were sent: by when they came back,
// the quickest first, any step in latency would look like a climb.
type round struct {
	number uint32
	// need is how many must come back. A third more are sent, so that a few that
	// are very slow, or hang, hold nothing up.
	need int

	sent       int
	began      time.Duration
	timeLeft   time.Duration // the callers', summed
	activeLast int           // calls in flight as the last that it needs was sent

	back, answers     int
	timedOut          int           // those of earlier rounds too
	failed            int           // and so are not among those back
	waited, deviation time.Duration // summed; the second is from the usual
	answersWaited     time.Duration
	fastest           time.Duration
	timeout           time.Duration // the longest wait that ended in one
	active, peak      int           // calls in flight as each was sent: the sum, and the most
	lastFailure       time.Duration // when it ended
	mixed             bool          // an attempt was answered that was out at a failure
	crowded           bool          // some call found no slot
}

const (
	// Where calls are few, a round makes do with those of this long.
	longestRound = 300 * time.Millisecond
	// resolution is the least latency told apart. Below it, the Go scheduler
	// would move the limit more than the dependency does.
	resolution = time.Millisecond
)

func (r *round) isSent() bool      { return 3*r.sent >= 4*r.need }
func (r *round) isComplete() bool  { return r.back >= r.need }
func (r *round) isTimingOut() bool { return 4*r.timedOut >= r.back }

func (r *round) send(at, timeLeft, usual time.Duration, active int) {
	if r.sent == 0 {
		r.began = at
	}
	if !r.isSent() {
		r.activeLast = active
	}
	r.sent++
	r.timeLeft += timeLeft
	if at-r.began > max(longestRound, 4*usual) {
		r.need = min(r.need, max(r.sent*3/4, 2))
	}
}

func (r *round) add(waited, usual time.Duration, timedOut bool, active int) {
	waited = max(waited, resolution)
	if r.back++; r.back == 1 || waited < r.fastest {
		r.fastest = waited
	}
	r.waited += waited
	r.deviation += (waited - usual).Abs()
	r.active += active
	r.peak = max(r.peak, active)
	if timedOut {
		r.addTimeout(waited)
	} else {
		r.answers++
		r.answersWaited += waited
	}
}

func (r *round) meanAnswer() time.Duration { return r.answersWaited / time.Duration(max(r.answers, 1)) }

func (r *round) addTimeout(waited time.Duration) {
	r.timedOut++
	r.timeout = max(r.timeout, waited)
}

// A reading is what a complete round showed.
type reading struct {
	sent, at                    time.Duration
	latency, fastest, deviation time.Duration
	inFlight                    float64
}

func (r *round) reading(at time.Duration) reading {
	n := time.Duration(r.back)
	return reading{r.began, at, r.waited / n, r.fastest, r.deviation / n, float64(r.active) / float64(r.back)}
}

// throughput is in calls a second, by Little's law.
func (r reading) throughput() float64 { return r.inFlight / r.latency.Seconds() }

// othersPerSecond leaves out the timed call itself, which at low traffic is most
// of those in flight.
func (r reading) othersPerSecond() float64 { return (r.inFlight - 1) / r.latency.Seconds() }

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }
