package incident

import "time"

var brief = []Incident{
	{"blip", Brief, "It answers 503 for 0.1 to 0.4 s.", with(onlyReads, func(s *script) {
		s.lasts(100*ms, 400*ms)
		s.fail(errUnavailable, func(attempt) bool { return true })
	})},
	{"restart", Brief, "It dies, and refuses connections for 1 to 2 s.", func(s *script) {
		s.lasts(second, 2*second)
		s.die(errRefused, s.during)
	}},
	{"restart-writes", Brief, "It restarts in 1 to 2 s behind a proxy that answers 503, and every call is a write.", with(onlyWrites, func(s *script) {
		s.lasts(second, 2*second)
		s.die(errUnavailable, s.during)
	})},
	{"flapping", Brief, "It dies for 0.5 to 1.5 s every few seconds, for about 20 s.", func(s *script) {
		s.lasts(15*second, 25*second)
		down := s.span(500*ms, 1500*ms)
		cycle := down + s.span(2*second, 4*second)
		s.die(errRefused, func(at time.Duration) bool { return s.during(at) && at%cycle < down })
	}},
	{"cold", Brief, "It restarts in 1 to 2 s with under half the capacity needed, and warms up in 5 to 10 s.", func(s *script) {
		s.lasts(6*second, 12*second)
		down, cold := min(s.span(second, 2*second), s.Lasts/2), s.between(0.3, 0.5)
		s.queue(func(at time.Duration) float64 {
			if !s.during(at) {
				return 4 * s.Rate
			}
			return s.Rate * (cold + (2-cold)*float64(max(at-down, 0))/float64(s.Lasts-down))
		})
		s.die(errRefused, func(at time.Duration) bool { return at >= 0 && at < down })
	}},
}

var total = []Incident{
	{"down", Total, "It refuses connections for 20 to 40 s.", down},
	{"down-replicas", Total, "It refuses connections for 20 to 40 s, from ten replicas.", with(down, tenReplicas)},
	{"hung", Total, "What is sent to it for 20 to 40 s is never answered.", hung},
	{"hung-deadline", Total, "It hangs for 20 to 40 s, and callers give up after 1 to 3 s.", with(hung, withDeadline)},
}

func down(s *script) {
	s.lasts(20*second, 40*second)
	s.die(errRefused, s.during)
	s.doomed = func(c *call) bool { return s.during(c.began) || c.cut }
}

func hung(s *script) {
	s.lasts(20*second, 40*second)
	s.hang(func(attempt) bool { return true })
	s.doomed = func(c *call) bool { return s.during(c.began) }
}

var partial = []Incident{
	{"flaky", Partial, "About a quarter of attempts fail at random.", atRandom(0.2, 0.3)},
	{"very-flaky", Partial, "Over half of attempts fail at random.", atRandom(0.55, 0.65)},
	{"bad-keys", Partial, "Over half of the keys always fail.", func(s *script) {
		s.fail(errInternal, s.someKeys(0.55, 0.7))
	}},
	{"hung-route", Partial, "One route, with 5 to 20% of the calls, hangs.", func(s *script) {
		s.hang(s.someKeys(0.05, 0.2))
	}},
	{"throttled-tenant", Partial, "One tenant, with 30 to 60% of the calls, gets 429.", func(s *script) {
		s.fail(errTooMany, s.someKeys(0.3, 0.6))
	}},
}

// atRandom has only reads, which a second attempt can save.
func atRandom(low, high float64) func(*script) {
	return with(onlyReads, func(s *script) {
		s.lasts(15*second, 25*second)
		share := s.between(low, high)
		s.fail(errUnavailable, func(a attempt) bool { return a.dice.Float64() < share })
	})
}

// someKeys dooms a share of the keys, and returns the test for them.
func (s *script) someKeys(low, high float64) func(attempt) bool {
	s.lasts(15*second, 25*second)
	share := s.between(low, high)
	s.doomed = func(c *call) bool { return s.during(c.began) && c.key < share }
	return func(a attempt) bool { return a.key < share }
}

// failing is how long an error takes to come back.
func failing(a attempt) time.Duration { return a.work / 4 }

// fail answers with err the attempts, during the incident, that match.
func (s *script) fail(err error, matches func(attempt) bool) {
	s.serve = func(a attempt) (time.Duration, error) {
		if s.during(a.at) && matches(a) {
			return failing(a), err
		}
		return a.work, nil
	}
}

// hang never answers the attempts, during the incident, that match.
func (s *script) hang(matches func(attempt) bool) {
	s.serve = func(a attempt) (time.Duration, error) {
		if s.during(a.at) && matches(a) {
			return silence, errReset
		}
		return a.work, nil
	}
}

// die gives err to attempts that arrive while the server is dead, and resets
// those that it was working on when it died.
func (s *script) die(err error, dead func(at time.Duration) bool) {
	alive := s.serve
	s.serve = func(a attempt) (time.Duration, error) {
		if dead(a.at) {
			return failing(a), err
		}
		after, err := alive(a)
		const step = 10 * ms
		for at := a.at.Truncate(step); at < a.at+after; at += step {
			if at > a.at && dead(at) {
				return at - a.at, errReset
			}
		}
		return after, err
	}
}
