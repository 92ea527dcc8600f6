package dashboard

import (
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

// maxSharers is how many of those that share a circuit are named.
const maxSharers = 5

// conditionOf has the state and story of p's breaker, if it has one. The breaker
// remembers both, so they are right however late the page was mounted. own is
// nil for a key.
func (v *survey) conditionOf(p *pipeline.Pipeline, own *ownRefusals) condition {
	b, ok := pipeline.Find[*breaker.Breaker](p)
	if !ok {
		return condition{}
	}
	s, config := b.Snapshot(), b.Config()
	c := &circuit{
		Since: s.Since, Cause: string(s.Cause), NextProbe: s.NextProbe, Probing: s.Probing, RampingUp: s.RampingUp,
		Window: windowOf(s.Calls, s.Failures, s.Slow, s.ConsecutiveFailures),
		Opens:  opensAt{config.FailureRate, config.SlowRate, config.ConsecutiveFailures},
		Learnt: learntOf(s.Learnt), Suspicion: suspicionOf(s.Suspicion), Held: s.Held,
		Shared:  v.sharingOf(p, b),
		Fleet:   v.fleetOf(s.Peers),
		breaker: b,
	}
	if s.Cause == breaker.CauseProbesSucceeded || s.Cause == breaker.CausePeersRecovered {
		c.rampUp = config.RampUp
	}
	byOutage, byOverride := refusalsOf(s, c.Shared != nil, own)
	if o := s.Outage; o != nil {
		c.Outage = &outage{
			Since: o.Since, Cause: string(o.Cause), refusals: byOutage,
			Evidence: evidenceOf(o), Suspicion: suspicionOf(&o.Suspicion), Error: v.fault(o.Err, time.Time{}),
		}
	}
	if s.Forced {
		origin := v.overrides.origin(b, s)
		c.Override = &override{Operator: origin.operator, Fleet: s.ForcedByPeers, Since: origin.since, refusals: byOverride}
	}
	for _, each := range s.History {
		c.Changes = append(c.Changes, change{each.At, each.From.String(), each.To.String(), string(each.Cause), each.Repeats})
	}
	return condition{State: s.State.String(), Circuit: c, urgency: urgencyOf(s)}
}

func windowOf(calls, failures, slow, streak int) window {
	all := float64(max(calls, 1))
	return window{calls, float64(failures) / all, float64(slow) / all, streak}
}

func evidenceOf(o *breaker.Outage) *evidence {
	if o.Threshold == 0 {
		return nil
	}
	return &evidence{windowOf(o.Calls, o.Failures, o.Slow, o.ConsecutiveFailures), o.Threshold}
}

// refusalsOf returns a pipeline's own part of a shared circuit's refusals, if
// that is known, and otherwise the circuit's.
func refusalsOf(s breaker.Snapshot, shared bool, own *ownRefusals) (byOutage, byOverride refusals) {
	switch {
	case s.Outage == nil:
		return byOutage, byOverride
	case shared && own != nil && !own.partial.Load():
		byOutage, byOverride = refusals{Refused: own.outage.Load()}, refusals{Refused: own.override.Load()}
		if s.Outage.Cause == breaker.CauseForced || s.Outage.Cause == breaker.CausePeersForced {
			byOutage = byOverride // as the breaker counts an outage that an override began
		}
		return byOutage, byOverride
	}
	return refusals{s.Outage.Refused, shared}, refusals{s.RefusedByOverride, shared}
}

// sharingOf returns nil if b is p's alone.
func (v *survey) sharingOf(p *pipeline.Pipeline, b *breaker.Breaker) *sharing {
	users := v.users[b]
	if len(users) < 2 {
		return nil
	}
	s := &sharing{Others: len(users) - 1}
	for _, other := range users[:min(len(users), maxSharers+1)] {
		if other != p && len(s.Names) < maxSharers {
			s.Names = append(s.Names, labelOf(other))
		}
	}
	return s
}

func (v *survey) fleetOf(peers *breaker.PeerView) *fleet {
	if peers == nil {
		return nil
	}
	return &fleet{
		link:   v.linkOf(peers),
		Closed: peers.Closed, Open: peers.Open, HalfOpen: peers.HalfOpen, Quorum: peers.Quorum, Votes: peers.Votes,
		OpenForAll: peers.OpenForAll, Prober: peers.Prober,
		Override: string(peers.Override), OverrideSince: peers.OverrideAt, OverrideOperator: peers.OverrideBy,
	}
}

func (v *survey) linkOf(peers *breaker.PeerView) link {
	return link{Linked: peers.Linked, Reason: reasonInWords(peers.LinkError), Error: v.fault(peers.LinkError, time.Time{})}
}
