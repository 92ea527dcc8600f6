package seawallredis

import "time"

// A regrouping follows each start of a replica's session. The others may be
// starting theirs too, and the first few to arrive are no majority.
type regrouping struct {
	// starts is when the latest sessions began, newest first.
	starts [lossesToGiveUp]time.Time
	losses int
	// The regrouping is over once a count at or after ends finds no new arrival.
	ends     time.Time
	replicas int
	over     bool
}

func (g *regrouping) begin(now time.Time) {
	if !g.starts[0].IsZero() {
		g.losses++
	}
	copy(g.starts[1:], g.starts[:])
	g.starts[0], g.ends, g.replicas, g.over = now, now.Add(regroup), 0, false
}

// count prolongs the regrouping while replicas keep arriving.
func (g *regrouping) count(replicas int, now time.Time) {
	switch {
	case g.over:
	case replicas > g.replicas && now.Sub(g.starts[0]) < longestRegroup-regroup:
		g.ends, g.replicas = now.Add(regroup), replicas
	default:
		g.over = g.needsCount(now)
	}
}

func (g *regrouping) needsCount(now time.Time) bool { return !g.over && !now.Before(g.ends) }

// futile reports whether sessions are being lost too often for votes to count.
func (g *regrouping) futile(now time.Time) bool {
	oldest := g.starts[lossesToGiveUp-1]
	return g.losses >= lossesToGiveUp && g.starts[0].Sub(oldest) < 2*lossesApart && now.Sub(g.starts[0]) < lossesApart
}
