package incident

import (
	"cmp"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"time"
)

const (
	ms     = time.Millisecond
	second = time.Second

	// silence is how long a connection that nothing answers takes to be reset.
	silence = 2 * time.Minute
)

// A script is an incident with its figures drawn. Times count from its start.
// An incident changes what it needs to of a script in which all is well.
type script struct {
	Setup
	dice *rand.Rand

	replicas int
	writes   float64       // the share of calls
	deadline time.Duration // the callers' own, or zero
	surge    float64       // traffic during the incident, over the usual
	batch    int           // extra calls at its first instant
	watch    time.Duration // how long after it a recovery is waited for

	// work draws how long an answer takes, if nothing is in its way.
	work func(at time.Duration, dice *rand.Rand) time.Duration
	// serve says when an attempt ends, and how.
	serve func(attempt) (after time.Duration, err error)
	// doomed reports whether nothing could serve a call.
	doomed func(*call) bool
	// queueIsOrdinary counts the server's queue as part of an ordinary answer.
	queueIsOrdinary bool
	// endless is set if the dependency does not go back to how it was.
	endless bool
	// capacity is the most calls a second that can be served during the
	// incident, or zero for any number.
	capacity float64
}

// An attempt is a request as the dependency meets it.
type attempt struct {
	at, work time.Duration
	// key is the call's own, from 0 to 1. It stands for its route or tenant.
	key  float64
	dice *rand.Rand
}

func newScript(i Incident, setup Setup) *script {
	name := fnv.New64a()
	_, _ = name.Write([]byte(i.Name))
	s := &script{
		Setup: setup, dice: rand.New(rand.NewPCG(setup.Seed, name.Sum64())),
		replicas: 1, writes: 0.2, surge: 1, watch: 90 * second,
		serve:  func(a attempt) (time.Duration, error) { return a.work, nil },
		doomed: func(*call) bool { return false },
	}
	s.Latency = cmp.Or(s.Latency, s.span(10*ms, 40*ms))
	s.work = func(_ time.Duration, dice *rand.Rand) time.Duration { return ordinary(s.Latency, dice) }
	i.write(s)
	return s
}

func (s *script) between(low, high float64) float64 { return low + (high-low)*s.dice.Float64() }

func (s *script) span(low, high time.Duration) time.Duration {
	return time.Duration(s.between(float64(low), float64(high))).Round(ms)
}

func (s *script) lasts(low, high time.Duration) { s.Lasts = cmp.Or(s.Lasts, s.span(low, high)) }

func (s *script) during(at time.Duration) bool { return at >= 0 && at < s.Lasts }

// Variations, which combine with any incident.

func withDeadline(s *script) { s.deadline = max(s.span(second, 3*second), 10*s.Latency) }
func tenReplicas(s *script)  { s.replicas = 10 }
func onlyReads(s *script)    { s.writes = 0 }
func onlyWrites(s *script)   { s.writes = 1 }

func with(parts ...func(*script)) func(*script) {
	return func(s *script) {
		for _, part := range parts {
			part(s)
		}
	}
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

// logNormal draws a time with a mean, whose logarithm has deviation sigma.
func logNormal(mean time.Duration, sigma float64, dice *rand.Rand) time.Duration {
	return scale(mean, math.Exp(sigma*dice.NormFloat64()-sigma*sigma/2))
}

func ordinary(mean time.Duration, dice *rand.Rand) time.Duration { return logNormal(mean, 0.3, dice) }
