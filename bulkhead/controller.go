package bulkhead

import (
	"cmp"
	"math"
	"time"
)

// A controller sets an adaptive limit. It leaves it at the ceiling until a queue
// shows. Then, after each round, it multiplies the limit by the latency aimed
// for over the latency seen, until no call needs refusing or refusing is seen
// not to help.
type controller struct {
	config *Config
	limit  float64

	// rounds are those sent and not yet back, oldest first. There is always one.
	rounds []round
	latest uint32 // the last one's number

	baseline
	last  reading
	aim   time.Duration
	climb climb
	// waryUntil is how long an overflow is not believed, after one that shedding did not mend.
	waryUntil time.Duration
	// callersLeft is whether any caller's own deadline has cut a wait short.
	callersLeft bool
	// slowestAnswer is the longest wait for a success, in this round and the one before.
	slowestAnswer [2]time.Duration

	// shedding is whether the limit is down because of a queue.
	shedding    bool
	sheddingAt  time.Duration
	longestWait time.Duration // after which calls have been seen to fall out of the queue
	calm        time.Duration // for how long calls have been quick, and none refused
	relief      relief
}

const (
	// By default, a queue is left alone while it delays a call by no more than this.
	harmlessWait = 400 * time.Millisecond
	// Nor is it shed until it is on course to take half of the callers' time, or
	// tooLong, within foresight. A slow drift looks just like it.
	foresight, tooLong = 10 * time.Second, 5 * time.Second
	// Callers with less time than this run out of it by the scheduler's doing.
	leastTime = 10 * resolution
	// Shedding ends after this much calm.
	enoughCalm = 5 * time.Second
)

// A change is the start of shedding, or the reason for its end.
type change string

const (
	unchanged     change = ""
	beganShedding change = "shedding"
	recovered     change = "recovered"
	noRelief      change = "no_relief"
	expired       change = "expired"
)

func (c *controller) configure(config *Config, active int) {
	if c.config == nil {
		c.waryUntil = math.MinInt64
	}
	followed := c.config != nil && c.follows()
	switch c.config = config; {
	case !c.follows():
		c.release()
	case followed:
		c.set(c.limit)
	default: // switching over under load must not begin by refusing that load
		c.set(float64(max(config.InitialConcurrent, 2*active)))
	}
}

func (c *controller) slots() int { return int(math.Ceil(c.limit)) }

func (c *controller) set(limit float64) {
	c.limit = min(max(limit, float64(c.config.MinConcurrent)), float64(c.config.MaxConcurrent))
}

func (c *controller) release() {
	c.shedding, c.longestWait, c.climb = false, 0, climb{}
	c.set(math.Inf(1))
}

// follows reports whether the limit moves with each round. One that was told
// where to start always does.
func (c *controller) follows() bool { return c.shedding || c.config.InitialConcurrent > 0 }

// roundSize is small while calls are few, and grows to steady a large limit.
func (c *controller) roundSize() int {
	if c.follows() && c.usual > 0 {
		return min(max(2*c.slots(), 3), 48)
	}
	return 6
}

// update takes in a round, and the number of calls now in flight.
func (c *controller) update(r *round, now time.Duration, active int) change {
	seen := r.reading(now)
	since := now - c.last.at
	c.last = seen
	c.climb.add(seen)
	// Under a limit that is in use, calls queue by design, unless some plainly did not.
	if (r.timedOut == 0 || !c.follows()) && (!r.crowded || c.usual == 0 || seen.latency < c.usual || seen.fastest < c.usual/3) {
		c.learn(seen, since, c.follows() || c.climb.steps > 0)
	}
	bornFull := c.wasFullFromTheStart(r)
	overflows := bornFull || c.timesOutInQueue(r) || c.isTurnedAway(r)
	c.slowestAnswer = [2]time.Duration{0, c.slowestAnswer[0]}
	timeLeft := r.timeLeft / time.Duration(r.sent)
	if overflows = overflows && now >= c.waryUntil && timeLeft >= leastTime; overflows {
		c.longestWait = max(r.timeout, seen.latency)
		if bornFull && !c.follows() {
			c.usual = c.longestWait / 8 // a guess, which rounds with no queue will correct
		}
	}
	c.aim = c.aimFor(timeLeft)
	if c.follows() {
		return c.follow(r, since)
	}

	growing := c.usual > 0 && c.climb.isQueue(c.beyondChance()) && seen.latency > c.aim && float64(active) > seen.inFlight &&
		(c.config.Tolerance > 0 || c.climb.latencyAfter(foresight) > min(timeLeft/2, tooLong))
	if (growing || overflows) && r.peak > c.config.MinConcurrent {
		seen.latency = max(seen.latency, c.longestWait)
		c.shedding, c.sheddingAt, c.calm, c.relief = true, now, 0, newRelief(seen)
		c.set(seen.inFlight * c.gradient(r))
		return beganShedding
	}
	return unchanged
}

// aimFor returns the latency to aim for, for callers with so much time left.
func (c *controller) aimFor(timeLeft time.Duration) time.Duration {
	patience := min(timeLeft, cmp.Or(c.longestWait, timeLeft))
	aim := scale(c.usual, c.config.Tolerance)
	if c.config.Tolerance == 0 {
		aim = max(2*c.usual, min(c.usual+harmlessWait, patience/4))
	}
	return max(min(aim, patience/2), scale(c.usual, minTolerance))
}

// gradient returns what the limit should be multiplied by.
func (c *controller) gradient(r *round) float64 {
	g := min(max(float64(c.aim)/float64(c.last.latency), 0.5), 2)
	switch {
	case r.isTimingOut(): // the queue is longer than it looks, and full of work for callers who left
		return 0.25
	case g > 0.7 && g < 1.3: // near the aim, much of the difference is noise
		return math.Sqrt(g)
	}
	return g
}

func (c *controller) follow(r *round, since time.Duration) change {
	g, seen := c.gradient(r), c.last
	if c.calm += min(since, time.Second); r.crowded || g < 1 {
		c.calm = 0
	}
	if !r.crowded && !r.isTimingOut() && r.fastest <= c.aim { // no queue, only chance
		g = max(g, 1)
	}
	if g >= 1 { // a limit that is not used has not been shown to be safe
		c.set(max(c.limit, min(c.limit*g, float64(max(3*r.peak, c.config.InitialConcurrent)))))
		c.relief = newRelief(seen)
		if c.shedding && c.calm > enoughCalm {
			c.release()
			return recovered
		}
		return unchanged
	}
	c.set(min(c.limit, float64(r.peak)) * g)

	if c.relief.add(seen, r.timedOut > 0, r.peak <= c.config.MinConcurrent); !c.relief.isHopeless() {
		return unchanged
	}
	if !r.isTimingOut() { // this is simply how long it takes now
		c.usual = seen.latency
		c.set(2 * c.relief.worst.inFlight)
	}
	c.relief = newRelief(seen)
	if c.shedding {
		c.waryUntil = seen.at + max(memory, 20*(seen.at-c.sheddingAt))
		c.release()
		return noRelief
	}
	return unchanged
}
