package breaker

import (
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// A period is the time between two changes of state. It never changes, so
// calls read it under no lock.
type period struct {
	number int64
	// lastOpen is the number of the latest period that was open.
	lastOpen int64
	state    State
	cause    Cause
	since    time.Time
	began    time.Duration
	// lasts is the wait of an open circuit, or the ramp of a closed one.
	lasts   time.Duration
	refusal *OpenError
}

func (p *period) forced() bool        { return p.cause == CauseForced || p.cause == CausePeersForced }
func (p *period) age() time.Duration  { return clock.Now() - p.began }
func (p *period) admitsAll() bool     { return p.refusal == nil }
func (p *period) refusesAllNow() bool { return p.state == Open && (p.age() < p.lasts || p.forced()) }

// A ticket holds the number of the period that admitted a call and, below
// that, the serial number of a probe, or zero.
const serialBits = 24

func (p *period) ticket(serial int64) pipeline.Ticket {
	return pipeline.Ticket(p.number<<serialBits | serial)
}

func periodOf(t pipeline.Ticket) int64 { return int64(t) >> serialBits }
func isProbe(t pipeline.Ticket) bool   { return t&(1<<serialBits-1) != 0 }
