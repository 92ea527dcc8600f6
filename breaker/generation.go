package breaker

import (
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// A generation is the time between two changes of state. It is immutable, so
// calls read it without a lock.
type generation struct {
	config   *Config
	follower *follower // nil unless the config is Adaptive
	number   int64
	lastOpen int64 // the number of the latest generation that was open
	state    State
	cause    Cause
	since    time.Time
	lasts    time.Duration // the wait of an open circuit, or the ramp of a closed one
	refusal  *OpenError    // nil if every call is admitted
	refused  *atomic.Int64 // shared by the generations of one outage or override
}

func (g *generation) forced() bool       { return g.cause == CauseForced || g.cause == CausePeersForced }
func (g *generation) age() time.Duration { return time.Since(g.since) }
func (g *generation) admitsAll() bool    { return g.refusal == nil }
func (g *generation) refusesAll() bool   { return g.state == Open && (g.forced() || g.age() < g.lasts) }
func (g *generation) waitOver() bool     { return g.state == Open && !g.refusesAll() }

// A ticket holds the number of the generation that admitted a call and, below
// that, the serial number of a probe, or zero.
const serialBits = 24

func (g *generation) ticket(serial int64) pipeline.Ticket {
	return pipeline.Ticket(g.number<<serialBits | serial)
}

func generationOf(t pipeline.Ticket) int64 { return int64(t) >> serialBits }
func isProbe(t pipeline.Ticket) bool       { return t&(1<<serialBits-1) != 0 }
