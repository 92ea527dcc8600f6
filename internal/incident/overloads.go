package incident

import (
	"math"
	"time"
)

var overload = []Incident{
	{"surge", Overload, "Traffic is two to three times what it can serve. It queues, and works for callers who left.", surge},
	{"surge-deadline", Overload, "A surge, and callers give up after 1 to 3 s.", with(surge, withDeadline)},
	{"surge-replicas", Overload, "A surge from ten replicas, and callers give up after 1 to 3 s.", with(surge, withDeadline, tenReplicas)},
	{"shrunk", Overload, "It can serve only 30 to 60% of the usual traffic. It queues, and works for callers who left.", shrunk},
	{"shrunk-deadline", Overload, "A loss of capacity, and callers give up after 1 to 3 s.", with(shrunk, withDeadline)},
	{"shrunk-replicas", Overload, "A loss of capacity, under ten replicas.", with(shrunk, tenReplicas)},
	{"shedding", Overload, "In a surge it sheds with 503, and each refusal costs it 10 to 25% of an answer.", with(overrun, shedding)},
	{"quota", Overload, "In a surge it answers 429 once each second's quota is spent.", with(overrun, quota)},
}

// overloaded sets what overloads share, and returns the healthy capacity.
func (s *script) overloaded() float64 {
	s.lasts(15*second, 25*second)
	s.watch = 30 * second // a queue that feeds on retries never drains
	return s.Rate * s.between(1.3, 1.8)
}

func overrun(s *script) {
	s.capacity = s.overloaded()
	s.surge = s.between(2, 3) * s.capacity / s.Rate
}

func surge(s *script) {
	overrun(s)
	s.queue(func(time.Duration) float64 { return s.capacity })
}

func shrunk(s *script) {
	healthy := s.overloaded()
	s.capacity = s.Rate * s.between(0.3, 0.6)
	s.queue(func(at time.Duration) float64 {
		if s.during(at) {
			return s.capacity
		}
		return healthy
	})
}

// A backlog is a server's queue: first in, first out, and deaf to callers who
// leave.
type backlog struct{ clearAt time.Duration }

func newBacklog() *backlog { return &backlog{math.MinInt64 / 2} }

// wait returns how long an attempt would queue.
func (b *backlog) wait(a attempt) time.Duration { return max(b.clearAt-a.at, 0) }

// add queues work, of which the server does so many a second.
func (b *backlog) add(a attempt, perSecond float64) {
	b.clearAt = max(b.clearAt, a.at) + scale(second, (0.5+a.dice.Float64())/perSecond)
}

func (s *script) queue(capacity func(at time.Duration) float64) {
	b := newBacklog()
	s.serve = func(a attempt) (time.Duration, error) {
		wait := b.wait(a)
		b.add(a, capacity(a.at+wait))
		return wait + a.work, nil
	}
}

func shedding(s *script) {
	b, cost := newBacklog(), s.between(0.1, 0.25)
	full := max(2*s.Latency, scale(second, 15/s.capacity))
	s.serve = func(a attempt) (time.Duration, error) {
		wait := b.wait(a)
		if wait < full {
			b.add(a, s.capacity)
			return wait + a.work, nil
		}
		if wait < 2*full { // beyond that its listener drops them for nothing
			b.add(a, s.capacity/cost)
		}
		return failing(a), errUnavailable
	}
}

func quota(s *script) {
	spent := map[time.Duration]float64{}
	s.serve = func(a attempt) (time.Duration, error) {
		if s.during(a.at) {
			if spent[a.at/second]++; spent[a.at/second] > s.capacity {
				return failing(a), errTooMany
			}
		}
		return a.work, nil
	}
}
