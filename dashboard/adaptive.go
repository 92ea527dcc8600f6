package dashboard

import (
	"time"

	"github.com/seawall-go/seawall/breaker"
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
