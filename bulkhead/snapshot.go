package bulkhead

import (
	"log/slog"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// A Snapshot is a bulkhead's limit, and what an adaptive one has learnt. The
// latencies are zero for a fixed limit, and until a few calls have been timed.
type Snapshot struct {
	Limit int
	// Shedding is whether the limit is down because calls queued at the
	// dependency, and SheddingFor for how long it has been.
	Shedding    bool
	SheddingFor time.Duration
	// Usual is the latency with no queue, Latency the latest measured, and Aim
	// what shedding would bring it down to.
	Usual, Latency, Aim time.Duration
}

// Snapshot is up to date even when no calls are made.
func (b *Bulkhead) Snapshot() Snapshot {
	b.expire(nil)
	b.adaptive.mu.Lock()
	defer b.adaptive.mu.Unlock()
	return b.snapshot()
}

// snapshot runs under the adaptive limit's lock.
func (b *Bulkhead) snapshot() Snapshot {
	s := Snapshot{Limit: int(b.slots.limit.Load())}
	if c := b.adaptive.controller; c != nil {
		s.Shedding, s.Usual, s.Latency, s.Aim = c.shedding, c.usual, c.last.latency, c.aim
		if c.shedding {
			s.SheddingFor = clock.Now() - c.sheddingAt
		}
	}
	return s
}

func (b *Bulkhead) report(c *pipeline.Call, what change, previous int, s Snapshot) {
	figures := []slog.Attr{
		slog.Int("limit", s.Limit), slog.Int("previous", previous),
		slog.Duration("latency", s.Latency), slog.Duration("usual", s.Usual), slog.Duration("aim", s.Aim),
	}
	switch what {
	case unchanged:
		c.Report("resized", figures...)
	case beganShedding:
		b.audience.Announce(c, "shedding", figures...)
	default:
		b.audience.Announce(c, "released", append(figures, slog.String("reason", string(what)))...)
	}
}

func (b *Bulkhead) reportFull(c *pipeline.Call) {
	if b.adaptive.shedding.Load() {
		c.Report("rejected", slog.String("reason", "overload"), slog.Int64("limit", b.slots.limit.Load()))
		return
	}
	c.Report("rejected", slog.String("reason", "full"))
}
