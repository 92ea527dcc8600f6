package simulate

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Traffic is calls that arrive at random, whatever became of earlier ones.
type Traffic struct {
	random *rand.Rand
	calls  sync.WaitGroup
}

// NewTraffic returns traffic whose arrivals depend on seed alone.
func NewTraffic(seed uint64) *Traffic { return &Traffic{random: rand.New(rand.NewPCG(seed, 2))} }

// Offer starts calls at a mean rate, and returns after span. The tally is whole
// once Wait has returned.
func (t *Traffic) Offer(perSecond float64, span time.Duration, call func() error) *Tally {
	tally := &Tally{span: span}
	for end := time.Now().Add(span); ; {
		gap := time.Duration(t.random.ExpFloat64() / perSecond * float64(time.Second))
		if left := time.Until(end); gap >= left {
			time.Sleep(left)
			return tally
		}
		time.Sleep(gap)
		t.calls.Go(func() { tally.run(call) })
	}
}

// Wait returns when every call has.
func (t *Traffic) Wait() { t.calls.Wait() }

// A Tally is what became of the calls that began in one span.
type Tally struct {
	span time.Duration

	mu        sync.Mutex
	calls     int
	latencies []time.Duration // of the successes
}

func (t *Tally) run(call func() error) {
	began := time.Now()
	err := call()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls++
	if err == nil {
		t.latencies = append(t.latencies, time.Since(began))
	}
}

// Calls returns how many there were.
func (t *Tally) Calls() int { return t.calls }

// Failed returns how many did not succeed, refusals included.
func (t *Tally) Failed() int { return t.calls - len(t.latencies) }

// Goodput returns the successes a second.
func (t *Tally) Goodput() float64 { return float64(len(t.latencies)) / t.span.Seconds() }

// Quantile returns a quantile of the successes' latency, or zero if none.
func (t *Tally) Quantile(q float64) time.Duration {
	if len(t.latencies) == 0 {
		return 0
	}
	slices.Sort(t.latencies)
	return t.latencies[int(q*float64(len(t.latencies)-1))]
}
