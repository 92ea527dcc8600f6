package main

import (
	"math"
	"time"
)

// Sums are in seconds, as floats, so that "no limit" is +Inf and none overflows.
var unlimited = math.Inf(1)

// limit returns the duration at path, or unlimited if there is none.
func (d definition) limit(path string) float64 {
	if limit := d.duration(path); limit > 0 {
		return limit.Seconds()
	}
	return unlimited
}

// tries is how often retry may go round; a hedged try has several attempts.
func (d definition) tries() float64 { return float64(max(d.count("retry.max_attempts"), 1)) }

func (d definition) racers() float64 { return float64(max(d.count("hedge.max_attempts"), 1)) }

// longestCall is for a function that heeds its context, and a dependency that
// asks for no wait of its own.
func (d definition) longestCall() float64 {
	jitter := 1.5
	if get[bool](d, "retry.no_jitter") {
		jitter = 1
	}
	return d.longestWith(d.backoff(jitter))
}

// longestCallIfAsked lets Retry-After stretch each wait as far as it can go.
func (d definition) longestCallIfAsked() float64 {
	return d.longestWith((d.tries() - 1) * d.duration("retry.max_delay").Seconds())
}

func (d definition) longestWith(waits float64) float64 {
	total, queue := d.limit("timeout.total"), 0.0
	if d.count("bulkhead.max_queue") > 0 {
		queue = min(d.limit("bulkhead.max_wait"), total/2)
	}
	queue += min(d.duration("breaker.hold").Seconds(), total/2)
	try := d.duration("ratelimit.max_wait").Seconds() + d.limit("timeout.attempt")
	if d.racers() > 1 { // a hedge starts before the attempt ahead of it ends
		stagger := try
		if get[float64](d, "hedge.quantile") == 0 {
			stagger = min(stagger, d.limit("hedge.delay"))
		}
		try += (d.racers() - 1) * stagger
	}
	return min(total, queue+d.tries()*try+waits)
}

// backoff is the sum of the waits between tries, each scaled by jitter and then
// held to max_delay.
func (d definition) backoff(jitter float64) float64 {
	waits := d.tries() - 1
	if waits == 0 {
		return 0
	}
	most, growth := d.duration("retry.max_delay").Seconds(), get[float64](d, "retry.multiplier")
	first := min(jitter*d.duration("retry.delay").Seconds(), most)
	if growth == 1 {
		return waits * first
	}
	growing := min(waits, math.Ceil(math.Log(most/first)/math.Log(growth)))
	return first*(math.Pow(growth, growing)-1)/(growth-1) + (waits-growing)*most
}

// span writes seconds as a duration.
func span(seconds float64) string {
	if seconds > 1e9 {
		return "over 30 years"
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
}
