package incident

import (
	"math/rand/v2"
	"time"
)

// Slowness is harmless only while it fits in a client's timeouts and slots, so
// these bound what is drawn, unless the usual latency is itself near them.
const (
	slowestMean   = 2 * second
	slowestAnswer = 8 * second
)

var harmless = []Incident{
	{"heavy-tail", Harmless, "A few answers take tens of times as long as most.", func(s *script) {
		sigma := s.between(1.2, 1.6)
		s.answers(func(_ time.Duration, dice *rand.Rand) time.Duration { return logNormal(s.Latency, sigma, dice) })
	}},
	{"hits-and-misses", Harmless, "Fast hits are mixed with 5 to 40% of misses, 50 to 200 times as slow.", func(s *script) {
		misses, hit := s.between(0.05, 0.4), s.Latency/10
		miss := s.slower(s.between(5, 20))
		s.answers(func(_ time.Duration, dice *rand.Rand) time.Duration {
			if dice.Float64() < misses {
				return ordinary(miss, dice)
			}
			return ordinary(hit, dice)
		})
	}},
	{"always-slow", Harmless, "Answers always take 1 to 2 s.", func(s *script) {
		mean := max(s.span(second, slowestMean), s.Latency)
		s.answers(func(_ time.Duration, dice *rand.Rand) time.Duration { return ordinary(mean, dice) })
	}},
	{"slower", Harmless, "It becomes 20 to 100 times slower, up to 2 s, with capacity to spare.", func(s *script) {
		slow := s.slower(s.between(20, 100))
		s.answers(func(at time.Duration, dice *rand.Rand) time.Duration {
			if at >= 0 {
				return ordinary(slow, dice)
			}
			return ordinary(s.Latency, dice)
		})
	}},
	{"pause", Harmless, "It stops for about a second, and then answers everything.", func(s *script) {
		s.lasts(700*ms, 1300*ms)
		s.serve = func(a attempt) (time.Duration, error) {
			if a.at < s.Lasts && a.at+a.work > 0 {
				return s.Lasts - max(a.at, 0) + a.work, nil
			}
			return a.work, nil
		}
	}},
	{"busy", Harmless, "Traffic is 5 to 10 times the usual, with capacity to spare.", func(s *script) {
		s.lasts(4*second, 8*second)
		s.surge = s.between(5, 10)
	}},
	{"batch", Harmless, "200 to 600 calls come at once, and it works through them in 0.3 to 1 s.", func(s *script) {
		s.lasts(300*ms, second)
		s.batch, s.queueIsOrdinary = int(s.between(200, 600)), true
		s.queue(func(time.Duration) float64 { return s.Rate + float64(s.batch)/s.Lasts.Seconds() })
	}},
}

func (s *script) slower(times float64) time.Duration {
	return min(scale(s.Latency, times), max(slowestMean, s.Latency))
}

// answers gives the dependency another kind of latency, for the whole run.
func (s *script) answers(work func(at time.Duration, dice *rand.Rand) time.Duration) {
	s.lasts(15*second, 25*second)
	s.endless = true
	s.work = func(at time.Duration, dice *rand.Rand) time.Duration {
		return min(work(at, dice), max(slowestAnswer, 4*s.Latency))
	}
}
