package dashboard

import (
	"fmt"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/pipeline"
)

func learntOf(l *breaker.Learnt) *learnt {
	if l == nil || l.Overdue == 0 {
		return nil
	}
	return &learnt{l.Answer.Seconds(), l.Overdue.Seconds(), l.BadShare}
}

func suspicionOf(s *breaker.Suspicion) *suspicion {
	if s == nil || s.Failed+s.Overdue == 0 {
		return nil
	}
	return &suspicion{s.Since, s.Failed, s.Overdue}
}

// suspicionInWords says what an adaptive breaker has learnt, what it sees now,
// and what it is doing about that.
func (c *circuit) suspicionInWords(now time.Time) string {
	usual := "has not answered yet"
	if c.Learnt != nil {
		usual = "usually answers in " + delay(c.Learnt.Answer)
	}
	seen := "nothing has come back"
	if c.Suspicion.Failed > 0 {
		seen = "no attempt has succeeded"
	}
	doing := "an outage is suspected"
	if c.Held > 0 {
		doing = "holding " + plural(c.Held, "call")
	}
	return usual + "; " + seen + " for " + shortSpan(now.Sub(c.Suspicion.Since)) + "; " + doing
}

// sheddingInWords returns a strain, or false unless an adaptive limit is down.
func sheddingInWords(p *pipeline.Pipeline) (string, bool) {
	b, ok := pipeline.Find[*bulkhead.Bulkhead](p)
	if !ok {
		return "", false
	}
	s := b.Snapshot()
	if !s.Shedding {
		return "", false
	}
	return fmt.Sprintf("is overloaded (answers take %s, usually %s; %s at a time, for the last %s)",
		delay(s.Latency.Seconds()), delay(s.Usual.Seconds()), plural(s.Limit, "call"), span(s.SheddingFor)), true
}
