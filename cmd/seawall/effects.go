package main

import (
	"fmt"
	"math"
	"strings"
)

// An effect is something that a definition's settings do, and do not say.
type effect struct{ topic, text string }

func (d definition) effects() []effect {
	var all []effect
	if learnt := d.learnt(); learnt != nil {
		all = append(all, effect{"Learnt", strings.Join(learnt, "; ")})
	}
	if d.tries() > 1 {
		lost := "not retried, unless it is marked Repeatable or an adapter knows that it is safe"
		if d.Idempotent.Value.Bool() {
			lost = "retried, so a function may run twice; the adapters still never resend a write"
		}
		all = append(all,
			effect{"A lost answer", lost},
			effect{"Over gRPC", "a call that was sent is retried only if its method is known to be idempotent"})
	}
	if total, attempt := d.limit("timeout.total"), d.duration("timeout.attempt"); attempt > 0 && !math.IsInf(total, 1) && attempt.Seconds() < total &&
		isStated(d.value("timeout.total").Origin) && d.tries()*attempt.Seconds()+d.backoff(1) < total {
		all = append(all, effect{"A slow answer", fmt.Sprintf("is cut at timeout.attempt, %v (%v), though timeout.total is %s: raise timeout.attempt to wait longer",
			attempt, d.value("timeout.attempt").Origin, span(total))})
	}
	if d.has("ratelimit") && d.duration("ratelimit.max_wait") == 0 {
		all = append(all, effect{"Over the rate", "calls are refused at once, and not delayed: set ratelimit.max_wait to let them wait"})
	}
	return all
}

// learnt lists what the adaptive policies work out as they run.
func (d definition) learnt() []string {
	var all []string
	if get[bool](d, "bulkhead.adaptive") {
		all = append(all, "the bulkhead's limit")
	}
	if get[bool](d, "breaker.adaptive") {
		all = append(all, "when an answer is overdue", "how many failures are usual")
		if d.duration("breaker.open_for") == 0 {
			all = append(all, "breaker.open_for")
		}
	}
	if get[bool](d, "retry.adaptive") {
		all = append(all, "which retries pay")
	}
	return all
}
