package health

import "time"

// bodies is the bodies and streams that have been cut short since one last
// ended well. While they keep being cut, headers alone prove nothing.
type bodies struct {
	cut      int
	firstCut time.Duration
	// again is whether one that began after the first cut was cut too. A restart
	// cuts every stream once, and says nothing of the next ones.
	again bool
	// life is how long the latest to be cut had lasted.
	life time.Duration
	// openedAt is the first headers since the latest cut, if opened.
	openedAt time.Duration
	opened   bool
}

// longLife is the age by which a stream has served its caller, however it ends.
const longLife = time.Minute

func (b *bodies) distrusted() bool { return b.again && b.cut >= fewestBad }

func (b *bodies) noteCut(started, now time.Duration) {
	if now-started >= longLife {
		*b = bodies{}
		return
	}
	if b.cut++; b.cut == 1 {
		b.firstCut = now
	}
	b.again = b.again || b.cut > 1 && started >= b.firstCut
	b.life, b.opened = now-started, false
}

// trustHeaders reports whether headers that arrive now are a success. They are
// again once a stream has clearly outlived the last to be cut.
func (b *bodies) trustHeaders(now time.Duration) bool {
	if b.cut > 0 && !b.opened {
		b.openedAt, b.opened = now, true
	} else if b.opened && now-b.openedAt > b.life*3/2+leastPatience {
		*b = bodies{}
	}
	return !b.distrusted()
}
