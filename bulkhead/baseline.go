package bulkhead

import (
	"math"
	"time"
)

// memory is about how long what was learnt is believed.
const memory = 30 * time.Second

// A baseline is the dependency's latency when nothing queues.
type baseline struct {
	usual     time.Duration // zero before the first round
	deviation time.Duration // of one call from the usual, on average
	perSecond float64       // calls
	readings  int
}

// learn is quick to believe in a faster dependency, and too slow to be led up by
// a queue. since is the time since the previous reading.
func (b *baseline) learn(r reading, since time.Duration, mayBeQueued bool) {
	b.readings++
	weight := min(float64(since)/float64(memory), 1.0/8)
	switch {
	case b.usual == 0:
		b.usual, b.perSecond = r.latency, r.othersPerSecond()
		return
	case r.latency < b.usual/2:
		weight = 0.5
	case r.fastest <= b.usual:
		weight = max(weight, 1/float64(b.readings))
	case mayBeQueued:
		return
	}
	b.usual += scale(r.latency-b.usual, weight)
	b.perSecond += weight * (r.othersPerSecond() - b.perSecond)
	b.deviation += scale(r.deviation-b.deviation, weight)
}

// isNew reports whether too little has been seen to know of a time with no queue.
func (b *baseline) isNew() bool { return b.readings <= 16 }

// isBusier reports whether more calls are in flight than the usual traffic would
// put there at that latency.
func (b *baseline) isBusier(r reading) bool {
	expected := 1 + b.perSecond*r.latency.Seconds()
	return r.inFlight > stepUp*expected+2*math.Sqrt(expected)
}

// beyondChance returns how many times latency must grow to be more than noise.
func (b *baseline) beyondChance() float64 {
	return min(max(1+6*float64(b.deviation)/float64(b.usual), 2), 6)
}
