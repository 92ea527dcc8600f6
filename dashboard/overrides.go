package dashboard

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

// maxLost is how many lost overrides are remembered. All are logged.
const maxLost = 10

// overrides remembers what a breaker cannot: who made an override here, and the
// overrides that were lost when a reload took their breakers away.
type overrides struct {
	logger func() *slog.Logger

	mu         sync.Mutex
	signatures map[*breaker.Breaker]signature
	inForce    map[*pipeline.Pipeline]*breaker.Breaker
	lost       []lostOverride
}

// A signature is for the override that began at since, and for no later one.
type signature struct {
	operator string
	since    time.Time
}

type lostOverride struct {
	label, operator string
	state           breaker.State
	at              time.Time
}

func newOverrides(logger func() *slog.Logger) *overrides {
	return &overrides{logger: logger, signatures: map[*breaker.Breaker]signature{}, inForce: map[*pipeline.Pipeline]*breaker.Breaker{}}
}

func (o *overrides) sign(b *breaker.Breaker, operator string) {
	s := b.Snapshot()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.signatures[b] = signature{operator, s.Since}
	maps.DeleteFunc(o.signatures, func(b *breaker.Breaker, _ signature) bool { return b.Idle() })
}

// origin returns who made the override that s shows, if that is known, and when.
// The fleet's may be far older than this process.
func (o *overrides) origin(b *breaker.Breaker, s breaker.Snapshot) signature {
	if v := s.Peers; s.ForcedByPeers && v != nil && !v.OverrideAt.IsZero() {
		return signature{v.OverrideBy, v.OverrideAt}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if signed := o.signatures[b]; signed.since.Equal(s.Since) {
		return signed
	}
	return signature{since: s.Since}
}

// follow notes whether p's circuit is overridden. Call it when that may have changed.
func (o *overrides) follow(p *pipeline.Pipeline) {
	b, ok := pipeline.Find[*breaker.Breaker](p)
	forced := ok && !b.Idle() && b.Snapshot().Forced

	o.mu.Lock()
	before := o.inForce[p]
	if delete(o.inForce, p); forced {
		o.inForce[p] = b
		o.lost = slices.DeleteFunc(o.lost, func(l lostOverride) bool { return l.label == labelOf(p) })
	}
	o.mu.Unlock()

	if before != nil && before != b {
		o.noteLoss(p, before, time.Now())
	}
}

// forget is for a pipeline that a reload has dropped altogether.
func (o *overrides) forget(p *pipeline.Pipeline, at time.Time) {
	o.mu.Lock()
	b := o.inForce[p]
	delete(o.inForce, p)
	o.mu.Unlock()
	if b != nil {
		o.noteLoss(p, b, at)
	}
}

func (o *overrides) noteLoss(p *pipeline.Pipeline, removed *breaker.Breaker, at time.Time) {
	s := removed.Snapshot()
	if !s.Forced {
		return
	}
	l := lostOverride{labelOf(p), o.origin(removed, s).operator, s.State, at}
	o.logger().Warn("seawall: override ended, as its breaker was removed", "pipeline", l.label, "state", l.state.String(), "operator", l.operator)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lost = last(append(o.lost, l), maxLost)
}

// lostSince returns the overrides that were lost after t, and not made again.
func (o *overrides) lostSince(t time.Time) []lostOverride {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.lost), func(l lostOverride) bool { return !l.at.After(t) })
}
