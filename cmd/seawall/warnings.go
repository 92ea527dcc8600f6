package main

import (
	"fmt"
	"math"
	"time"

	"github.com/seawall-go/seawall/policies"
)

// A warning is of a setting that is legal and unwise.
type warning struct {
	origin  policies.Origin
	message string
}

type warnFunc func(at policies.Origin, format string, args ...any)

func (d definition) warnings() []warning {
	var all []warning
	warn := func(at policies.Origin, format string, args ...any) {
		all = append(all, warning{at, fmt.Sprintf(format, args...)})
	}
	d.warnOfTimeouts(warn)
	d.warnOfBreaker(warn)
	d.warnOfSurprises(warn)
	return all
}

func (d definition) warnOfTimeouts(warn warnFunc) {
	if !d.has("timeout") && !d.Shared {
		warn(d.Origin, "no timeout, so a dependency that hangs holds its callers for ever: set timeout.attempt or timeout.total")
	}
	total, attempt := d.limit("timeout.total"), d.duration("timeout.attempt")
	at := d.originOf("timeout.total", "timeout.attempt", "retry.max_attempts", "retry.delay")
	slowTries := d.tries()
	if get[bool](d, "retry.resend_declined") { // such retries are for refusals, which are quick
		slowTries = 1
	}
	switch need := slowTries*attempt.Seconds() + d.backoff(1); {
	case need <= total:
	case d.tries() == 1:
		warn(at, "timeout.attempt, %v, is longer than timeout.total, %s, and so does nothing", attempt, span(total))
	default:
		warn(at, "retries cannot fit timeout.total, %s: %.0f attempts and the waits between them can take %s", span(total), d.tries(), span(need))
	}
}

const (
	shortestOpen = 100 * time.Millisecond
	longestOpen  = 5 * time.Minute
)

func (d definition) warnOfBreaker(warn warnFunc) {
	if !d.has("breaker") {
		return
	}
	rate, calls := get[float64](d, "breaker.failure_rate"), d.count("breaker.min_calls")
	if d.count("breaker.consecutive_failures") == 1 {
		warn(d.originOf("breaker.consecutive_failures"), "one failure opens the circuit: raise breaker.consecutive_failures")
	} else if rate > 0 && math.Nextafter(rate*float64(calls), 0) <= 1 {
		warn(d.originOf("breaker.min_calls", "breaker.window_calls", "breaker.failure_rate"),
			"one failure opens the circuit, as a failure_rate of %v is judged on %s: raise breaker.min_calls", rate, count(int(calls), "call"))
	}
	switch open := d.duration("breaker.open_for"); {
	case open == 0: // the breaker learns it
	case open < shortestOpen:
		warn(d.originOf("breaker.open_for"), "breaker.open_for, %v, gives the dependency no rest: try a few seconds", open)
	case open >= longestOpen:
		warn(d.originOf("breaker.open_for"), "breaker.open_for, %v, refuses calls long after a short outage: try a few seconds, and let max_open_for grow it", open)
	}
}

// warnOfSurprises is for settings that may not do what their author thinks.
func (d definition) warnOfSurprises(warn warnFunc) {
	if d.namesake.File != "" && d.Extends != d.Name {
		warn(d.Origin, "has the name of policies.%s (%v), but neither overlays the other: put both under one key, or rename one", d.Name, d.namesake)
	}
	for _, stage := range d.Chain {
		for _, v := range stage.Values {
			if v.Default && isStated(v.Origin) {
				warn(v.Origin, "off does not lift %s.%s: it goes back to its default, %v", stage.Section, v.Key, v.Value)
			}
		}
		if stage.Section == "chaos" {
			warn(stage.Origin, "chaos injects faults in any program that calls chaos.Allow")
		}
		for _, absent := range d.Absent {
			if stage.Section == "hedge" && absent.Section == "retry" && absent.Lock.File != "" {
				warn(stage.Origin, "hedge repeats calls, though retry is locked off (%v)", absent.Lock)
			}
		}
	}
}
