package failover

import (
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

// wary is the bad news after which a new call, like any retry, passes over a
// target for a single failure. Several may have died at once.
const wary = 4

// A journey is where one call's attempts have gone.
type journey struct {
	latest  *target
	earlier []*target
	// probing is whether the latest is a probe, sent at probedAt.
	probing  bool
	probedAt time.Duration
	// bodyStart is when the attempt began whose body is still open.
	bodyStart time.Duration
}

func (j *journey) tried(t *target) bool { return t == j.latest || slices.Contains(j.earlier, t) }

func (j *journey) goTo(t *target) {
	if j.latest != nil {
		j.earlier = append(j.earlier, j.latest)
	}
	j.latest = t
}

// A stake is what would be lost if a call were made a probe, and failed.
type stake uint8

const (
	anAttempt  stake = iota
	theCall          // it is a write
	theCircuit       // it is the breaker's own probe
)

func stakeOf(hint routing.Hint, mayNotRepeat bool) stake {
	switch {
	case mayNotRepeat:
		return theCircuit
	case hint == routing.Write, hint == routing.Stay:
		return theCall
	}
	return anAttempt
}

// chooseQuickly places a call's first attempt while all is well, with no lock.
func (f *Failover) chooseQuickly(r *roster, j *journey) (index int, ok bool) {
	if j.latest != nil || f.unsettled.Load() || f.badNews.Load() >= wary {
		return 0, false
	}
	if r.spread {
		index = f.leastBusy(r)
	}
	t := r.targets[index]
	if !t.monitor.Calm() && t.monitor.Assess(0).Suspected {
		return 0, false
	}
	j.latest = t
	return index, true
}

func (f *Failover) leastBusy(r *roster) int {
	n := len(r.targets)
	best := int(f.turn.Load())
	if best >= n {
		best = 0
	}
	fewest := r.targets[best].inFlight.Load()
	for i, left := best, n-1; left > 0 && fewest > 0; left-- {
		if i++; i == n {
			i = 0
		}
		if load := r.targets[i].inFlight.Load(); load < fewest {
			best, fewest = i, load
		}
	}
	f.turn.Store(int32(best + 1))
	return best
}

// A rank is how good a choice a target is. Lower is better.
type rank uint8

const (
	ready      rank = iota
	inReserve       // returning, or slow
	doubted         // it has gone wrong since its last success
	triedAgain      // by this call
	mayBeBack       // set aside, but not tried lately, by this call or any
	failsAgain      // tried by this call, and it has gone wrong twice in a row
	lastResort      // set aside
)

// rank skips the look at a calm target's evidence unless doubts count.
func (t *target) rank(j *journey, doubtsCount bool, now time.Duration) rank {
	hasDoubt := (doubtsCount || t.state == Returning || !t.monitor.Calm()) && t.assess(now) && doubtsCount
	switch {
	case t.state == SetAside && j.latest != nil && !j.tried(t) && t.mayBeBack(now):
		return mayBeBack
	case t.state == SetAside:
		return lastResort
	case j.tried(t) && t.badRun() >= 2:
		return failsAgain
	case j.tried(t):
		return triedAgain
	case hasDoubt:
		return doubted
	case t.state != InUse:
		return inReserve
	}
	return ready
}

func (f *Failover) chooseWithCare(r *roster, j *journey, at stake, now time.Duration) (index int, decision string) {
	isFirst := j.latest == nil
	if j.probing && now-j.probedAt < time.Second {
		j.latest.costly = false
	}
	j.probing = false
	index, rank := f.best(r, j, !isFirst || f.badNews.Load() >= wary, now)
	switch {
	case rank == lastResort, rank == mayBeBack:
		decision = "last_resort"
	case !isFirst && rank < triedAgain:
		decision = "moved"
	case isFirst && at != theCircuit:
		f.calls++
		if due, ok := r.due(at == theCall, now); ok {
			index = due
			if t := r.targets[due]; t.state != Returning {
				decision, t.costly = "probed", true
				j.probing, j.probedAt = true, now
			}
		}
	}
	f.uses++
	t := r.targets[index]
	t.lastUse, t.lastSent, t.callsThen = f.uses, now, f.calls
	return index, decision
}

// best returns the target of the best rank. Among sound ones that is the first,
// or the least busy. The rest take turns, to find one that works.
func (f *Failover) best(r *roster, j *journey, doubtsCount bool, now time.Duration) (best int, bestRank rank) {
	start := 0
	if r.spread {
		start = int(f.turn.Load())
	}
	for n := range r.targets {
		i := (start + n) % len(r.targets)
		t, rival := r.targets[i], r.targets[best]
		switch rank := t.rank(j, doubtsCount, now); {
		case n == 0, rank < bestRank,
			rank == bestRank && rank <= inReserve && r.spread && t.inFlight.Load() < rival.inFlight.Load(),
			rank == bestRank && rank > inReserve && t.isLongerUnused(rival, j):
			best, bestRank = i, rank
		}
		if bestRank == ready && !r.spread {
			break
		}
	}
	f.turn.Store(int32(best + 1))
	return best, bestRank
}

func (t *target) isLongerUnused(other *target, j *journey) bool {
	if j.tried(t) != j.tried(other) {
		return j.tried(other)
	}
	return t.lastUse < other.lastUse
}

// due returns a target that is owed this call, as a probe or by its ramp. One
// that only stands by is owed none.
func (r *roster) due(isWrite bool, now time.Duration) (int, bool) {
	share := 1.0
	if r.spread {
		share /= float64(len(r.targets))
	}
	for i, t := range r.targets[:r.firstInUse()] {
		switch t.state {
		case InUse:
		case Returning:
			if !t.rampIsOver(now) && t.rampAdmits(now, share) {
				return i, true
			}
		case SetAside, Slow:
			if t.takesProbe(now, isWrite) {
				return i, true
			}
		}
	}
	return 0, false
}

// HasSpare is for the breaker, which holds no call while it is true.
func (f *Failover) HasSpare(c *pipeline.Call) bool {
	if routing.HintFor(c.Context(), f) == routing.Bypass {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.roster.Load().targets, (*target).isSpare)
}

func (t *target) isSpare() bool { return t.state != SetAside && t.badRun() == 0 }

// MayMove is for retry, which obeys the Retry-After of a target that a call
// cannot leave.
func (f *Failover) MayMove(c *pipeline.Call) bool {
	return routing.HintFor(c.Context(), f) != routing.Stay
}

// Detour is for retry and the bulkhead, which do not hold one target's failure
// against another.
func (f *Failover) Detour(c *pipeline.Call) (d routing.Detour) {
	pipeline.Shared(c, func(j *journey) {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, t := range f.roster.Load().targets {
			if j.latest == nil || j.tried(t) || t.state == SetAside {
				continue
			}
			if d = routing.Elsewhere; j.latest.state == SetAside && t.isSpare() {
				d = routing.AroundFault
				return
			}
		}
	})
	return d
}
