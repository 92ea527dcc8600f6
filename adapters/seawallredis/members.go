package seawallredis

import (
	"sync"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// findCircuits joins the breakers that the registry has gained, and leaves those
// that it has lost. It returns a pipeline whose breaker is in another fleet, if any.
func (r *replica) findCircuits() (taken *pipeline.Pipeline) {
	roll := takeRoll(r.registry)
	for b, c := range r.circuits {
		if m := roll.byBreaker[b]; m == nil || m.ids[0] != c.id {
			c.leave()
			delete(r.circuits, b)
			r.ledger.report(c.id, report{})
		}
	}
	clear(r.byID)
	for _, m := range roll.members {
		c := r.circuits[m.breaker]
		if c == nil {
			if c = join(r, m); c == nil {
				taken = m.pipelines[0]
				continue
			}
			r.circuits[m.breaker] = c
		}
		c.member = m
		for _, id := range m.ids {
			r.byID[id] = c
		}
	}
	return taken
}

func (r *replica) leaveCircuits() {
	for _, c := range r.circuits {
		c.leave()
	}
	close(r.gone)
}

// look finds and reviews every circuit, unless it has too recently for their number.
func (r *replica) look() {
	if time.Now().Before(r.nextLook) {
		return
	}
	r.findCircuits()
	r.ledger.forgetOldResets()
	r.reviewAll()
	r.nextLook = time.Now().Add((time.Duration(len(r.byID)) * restPerCircuit).Truncate(lookEvery))
}

func (r *replica) reviewAll() {
	now := time.Now()
	for _, c := range r.circuits {
		r.review(c, now)
	}
}

// reviewHurried reviews only the circuits that asked for it, or have news, so
// that the cost of an exchange does not depend on how many there are.
func (r *replica) reviewHurried() {
	now := time.Now()
	for c := range r.hurried.take() {
		if r.circuits[c.breaker] == c {
			r.review(c, now)
		}
	}
}

// review has a circuit follow the fleet, and notes what it has to report.
func (r *replica) review(c *circuit, now time.Time) {
	r.ledger.report(c.id, c.review(r.ledger.entryOf(c.member), now))
}

// A circuitSet is safe for concurrent use.
type circuitSet struct {
	mu       sync.Mutex
	circuits map[*circuit]struct{}
}

func (s *circuitSet) add(c *circuit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.circuits == nil {
		s.circuits = map[*circuit]struct{}{}
	}
	s.circuits[c] = struct{}{}
}

// take empties the set.
func (s *circuitSet) take() map[*circuit]struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.circuits
	s.circuits = nil
	return taken
}
