package breaker

import "github.com/seawall-go/seawall/pipeline"

// ShadowKind is the shadow breaker's kind. It stands just inside the real
// breaker, so a pipeline can have both.
var ShadowKind = pipeline.Kind{Name: "shadow_breaker", Place: pipeline.PlaceBreaker.Inside()}

// A Shadow is a breaker that refuses nothing, for trying thresholds on live
// traffic. Its circuit opens and closes as a real one's would, and it reports
// the same decisions under its own name, with "would_reject" for "rejected" and
// "would_hold" for "held".
type Shadow struct{ base }

// NewShadow returns a shadow breaker. Build reports any mistake in c.
func NewShadow(c Config) *Shadow {
	s := new(Shadow)
	s.shadow = true
	s.init(c)
	return s
}

// Kind implements [pipeline.Policy].
func (s *Shadow) Kind() pipeline.Kind { return ShadowKind }

// Reconfigure implements [pipeline.Reconfigurer].
func (s *Shadow) Reconfigure(next pipeline.Policy) bool {
	n, ok := next.(*Shadow)
	return ok && s.reconfigure(n.Config())
}

// Enter implements [pipeline.Policy]. A call that a real breaker would have
// refused gets a ticket of no generation, so its result is not counted.
func (s *Shadow) Enter(call *pipeline.Call) (pipeline.Ticket, error) {
	if s.current.Load().mayHold() {
		if v := s.ask(call); v.wait > 0 {
			call.Report("would_hold", v.figures(0)...)
		}
	}
	t, refuser := s.enter(call)
	if refuser != nil {
		refuser.refused.Add(1)
		call.Report("would_reject")
	}
	return t, nil
}
