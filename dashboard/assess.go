package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

type status string

const (
	down     status = "down"
	degraded status = "degraded"
	healthy  status = "healthy"
)

var worstFirst = []status{down, degraded, healthy}

// An urgency orders trouble of one status.
type urgency int

const (
	pressing   urgency = iota
	overridden         // someone knows of it already
	uncalled           // nobody has sent a probe for a long time
)

func urgencyOf(s breaker.Snapshot) urgency {
	switch {
	case s.Forced:
		return overridden
	case s.State == breaker.HalfOpen && s.Probing == 0 && time.Since(s.Since) >= 10*time.Minute:
		return uncalled
	}
	return pressing
}

func (c *condition) compare(other condition) int {
	return cmp.Or(slices.Index(worstFirst, c.Status)-slices.Index(worstFirst, other.Status), cmp.Compare(c.urgency, other.urgency))
}

// assess sets the status and the summary, from the circuit and from other strains.
func (c *condition) assess(name string, now time.Time, strains ...string) {
	if c.Circuit != nil && c.Circuit.Outage != nil {
		c.Status, c.Summary = down, name+" "+c.outageInWords(now)
		return
	}
	if c.Circuit != nil && c.Circuit.Suspicion != nil {
		c.Status, c.Summary = degraded, name+" "+c.Circuit.suspicionInWords(now)
		return
	}
	if strains = append(c.Circuit.strains(now), strains...); len(strains) > 0 {
		c.Status, c.Summary = degraded, name+" "+inWords(strains)
		return
	}
	c.Status, c.Summary = healthy, name+" is healthy"
}

// assessGroup lets the worst key speak for a group.
func (e *entry) assessGroup(lately counts, now time.Time) {
	if e.Keys.Troubled == 0 {
		e.assess(e.Name, now, strainsOfCalls(lately)...)
		return
	}
	worst := e.Keys.Worst[0]
	e.Status, e.urgency = worst.Status, worst.urgency
	e.Summary = fmt.Sprintf("%s has trouble with %s of %s: %s", e.Name, number(e.Keys.Troubled), plural(e.Keys.Total, "key"), worst.Summary)
}

func (c *condition) outageInWords(now time.Time) string {
	circuit := c.Circuit
	what, next := "has been open for "+span(now.Sub(circuit.Outage.Since)), "the next call is a probe"
	refused := circuit.Outage.refusals
	switch fleet := circuit.Fleet; {
	case circuit.Override != nil:
		what, refused, next = circuit.Override.inWords("open", now), circuit.Override.refusals, "no probes until it is reset"
	case c.State == breaker.Open.String():
		next = "next probe in " + span(circuit.NextProbe.Sub(now)+time.Second-1)
	case circuit.Probing > 0:
		next = "probing now"
	case fleet != nil && fleet.Linked && fleet.OpenForAll && !fleet.Prober:
		next = "waiting for the fleet's probe"
	}
	return what + "; " + refused.inWords() + "; " + next
}

func (r refusals) inWords() string {
	words := plural(r.Refused, "call") + " refused"
	if r.ForAllSharers {
		words += " among all that share its circuit"
	}
	return words
}

func (o *override) inWords(state string, now time.Time) string {
	words := "was forced " + state
	if o.Fleet {
		words += " for the fleet"
	}
	return words + by(o.Operator) + " " + span(now.Sub(o.Since)) + " ago"
}

// A strain is a phrase, to follow a name, about something short of an outage.

func (c *circuit) strains(now time.Time) []string {
	switch {
	case c == nil:
	case c.Override != nil:
		return []string{c.Override.inWords("closed", now)}
	case c.RampingUp:
		return []string{"is letting traffic back gradually"}
	}
	return nil
}

// strainsOfLevels passes over a full bulkhead that has held nobody up, as one
// with a single slot is during every call.
func strainsOfLevels(p *pipeline.Pipeline, refused int64) (strains []string) {
	slots := levelsOf(p, bulkhead.Kind)
	active, _ := slots.value("active")
	queued, _ := slots.value("queued")
	if shedding, ok := sheddingInWords(p); ok {
		strains = append(strains, shedding)
	} else if limit, ok := slots.value("limit"); ok && active >= limit && queued+refused > 0 {
		strains = append(strains, fmt.Sprintf("has a full bulkhead (%s in use, %s queued)", number(active), number(queued)))
	}
	if budget, ok := levelsOf(p, retry.Kind).value("budget"); ok && budget == 0 {
		strains = append(strains, "has no retry budget left")
	}
	return append(strains, strainsOfTargets(p)...)
}

// troubleCalls is the fewest calls that make a share worth a mention.
const troubleCalls = 3

// troubleShares allow for more cancellations, which are often the caller's own
// affair. When most calls end so, the dependency has probably hung.
var troubleShares = []struct {
	outcome pipeline.Outcome
	share   float64
	words   string
}{
	{pipeline.Failure, 0.1, "is failing %.0f%% of recent calls"},
	{pipeline.Rejected, 0.1, "is refusing %.0f%% of recent calls"},
	{pipeline.Cancelled, 0.5, "had %.0f%% of recent callers give up"},
}

func strainsOfCalls(lately counts) (strains []string) {
	for _, trouble := range troubleShares {
		calls := lately[trouble.outcome]
		if share := float64(calls) / float64(lately.calls()); calls >= troubleCalls && share >= trouble.share {
			strains = append(strains, fmt.Sprintf(trouble.words, 100*share))
		}
	}
	return strains
}

// headline is the summary of the first of the entries, if that is in trouble.
func headline(entries []entry) string {
	switch {
	case len(entries) == 0:
		return "No pipelines are registered"
	case len(entries) == 1 || entries[0].Status != healthy:
		return entries[0].Summary
	}
	return "All " + plural(len(entries), "pipeline") + " are healthy"
}
