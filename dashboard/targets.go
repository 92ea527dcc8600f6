package dashboard

import (
	"fmt"
	"time"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/pipeline"
)

// A target is one of a failover's, in /state.json.
type target struct {
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Cause    string    `json:"cause,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	InFlight int64     `json:"in_flight"`
	Usual    float64   `json:"usual,omitempty"`
}

func statusesOf(p *pipeline.Pipeline) []failover.Status {
	if f, ok := pipeline.Find[*failover.Failover](p); ok {
		return f.Snapshot()
	}
	return nil
}

func targetsOf(p *pipeline.Pipeline) (targets []target) {
	for _, s := range statusesOf(p) {
		targets = append(targets, target{s.Name, s.State.String(), string(s.Cause), s.Since, s.InFlight, s.Usual.Seconds()})
	}
	return targets
}

var targetTrouble = map[failover.Cause]string{
	failover.CauseFailing: "failing", failover.CauseNoAnswer: "not answering", failover.CauseSlow: "slow",
}

func strainsOfTargets(p *pipeline.Pipeline) (strains []string) {
	const mostNamed = 3
	var aside, returning []string
	all := statusesOf(p)
	for _, s := range all {
		switch s.State {
		case failover.InUse:
		case failover.Returning:
			returning = append(returning, s.Name)
		case failover.Slow, failover.SetAside:
			aside = append(aside, s.Name+" ("+targetTrouble[s.Cause]+")")
		}
	}
	named := func(some []string) string {
		if len(some) > mostNamed {
			return fmt.Sprintf("%s of %s", number(len(some)), plural(len(all), "target"))
		}
		return inWords(some)
	}
	if len(aside) > 0 && len(aside) == len(all) {
		return []string{"has no target left that works"}
	}
	if len(aside) > 0 {
		strains = append(strains, "has set aside "+named(aside))
	}
	if len(returning) > 0 {
		strains = append(strains, "is bringing back "+named(returning))
	}
	return strains
}
