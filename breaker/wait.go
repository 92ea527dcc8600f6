package breaker

import "time"

// turn is how long one waiter has to use a probe's place before the others are
// woken for it too. It is also how often to ask what no event announces.
const turn = 250 * time.Millisecond

// Blocked implements [pipeline.Blocker].
func (b *Breaker) Blocked(woken bool) (changed <-chan struct{}, longest time.Duration) {
	if g := b.current.Load(); g.admitsAll() && !g.mayHold() {
		return nil, 0
	}
	changed = b.changed.Next()
	b.updateNow(nil, func(c *circuit) *transition {
		change := c.advance()
		longest = c.untilAdmission(b.mayProbe(c), woken)
		return change
	})
	return changed, longest
}

// untilAdmission returns how long a waiter should sleep, unless something changes.
func (c *circuit) untilAdmission(mayProbe, woken bool) time.Duration {
	switch {
	case c.state == Open && c.forced():
		return longestWait
	case c.state == Open:
		return max(c.lasts-c.age(), 1)
	case c.state == Closed && !c.admitsAll():
		if c.rampDebt <= c.rampShare() {
			return 0
		}
		c.rampAdmits() // the waiter is turned away in its call's place
		return turn
	case c.state == Closed:
		return c.untilTrial()
	case !mayProbe && c.needsProbe(): // it is a peer's turn
		return turn
	case !mayProbe:
		return max(c.baseWait()-time.Since(c.lastProbe), 1)
	case !woken || c.config.Probes > 1:
		return 0
	case c.turnEnds.IsZero():
		c.turnEnds = time.Now().Add(turn)
		return 0
	}
	return time.Until(c.turnEnds)
}

func (c *circuit) untilTrial() time.Duration {
	if c.follower == nil || c.forced() {
		return 0
	}
	if a := c.follower.monitor.Assess(c.config.Hold); a.Suspected {
		return c.nextTrial(a, 0) - a.Now
	}
	return 0
}
