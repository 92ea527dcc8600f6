package dashboard

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// A survey is the making of one state.
type survey struct {
	*handler
	now     time.Time
	query   url.Values
	members map[*keyed.Group][]*pipeline.Pipeline
	users   map[*breaker.Breaker][]*pipeline.Pipeline
}

func (h *handler) state(query url.Values) state {
	pipelines, groups := h.roster.pipelines.current(), h.roster.groups.current()
	v := &survey{
		handler: h, now: time.Now(), query: query,
		members: map[*keyed.Group][]*pipeline.Pipeline{}, users: make(map[*breaker.Breaker][]*pipeline.Pipeline, len(pipelines)),
	}
	for _, p := range pipelines {
		v.noteUsers(p.subject)
	}
	for _, g := range groups {
		v.members[g.subject] = g.subject.Pipelines()
		v.noteUsers(v.members[g.subject]...)
	}

	entries := make([]entry, 0, len(pipelines)+len(groups))
	for _, p := range pipelines {
		entries = append(entries, v.pipelineEntry(p.subject, p.tracker))
	}
	for _, g := range groups {
		entries = append(entries, v.groupEntry(g.subject, g.tracker))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(a.compare(b.condition), cmp.Compare(a.Name, b.Name)) })
	s := state{
		Version: 1, Title: h.title, Now: v.now, Summary: headline(entries), Overrides: h.authorise != nil,
		Reload: reloadOf(h.roster.registry.LastReload()), Pipelines: entries,
	}
	s.Notices = v.noticesOf(&s)
	return s
}

func (v *survey) noteUsers(pipelines ...*pipeline.Pipeline) {
	for _, p := range pipelines {
		if b, ok := pipeline.Find[*breaker.Breaker](p); ok {
			v.users[b] = append(v.users[b], p)
		}
	}
}

func (v *survey) pipelineEntry(p *pipeline.Pipeline, t *tracker) entry {
	r := t.read()
	e := v.entry(p.Name(), r)
	e.Policies, e.Targets = withDecisions(policiesOf(p), &t.decisions), targetsOf(p)
	e.condition, e.Idempotent = v.conditionOf(p, &t.refusals), p.Idempotent()
	lately := r.lately(e.Circuit, v.now)
	e.assess(e.Name, v.now, append(strainsOfLevels(p, lately[pipeline.Rejected]), strainsOfCalls(lately)...)...)
	return e
}

func (v *survey) groupEntry(g *keyed.Group, t *tracker) entry {
	r := t.read()
	e := v.entry(g.Name(), r)
	described := g.Describe()
	for _, p := range described.Policies {
		e.Policies = withPolicy(e.Policies, policy{Name: p.Kind.Name, Settings: pairs(p.Settings)})
	}
	e.Policies = withDecisions(e.Policies, &t.decisions)
	e.Keys, e.Idempotent = v.keysOf(g), described.Idempotent
	e.assessGroup(r.lately(nil, v.now), v.now)
	return e
}

// entry fills in all that comes from a tracker's counts.
func (v *survey) entry(name string, r reading) entry {
	steps := last(r.steps, recentSteps)
	minute := sum(steps)
	return entry{
		Name:  name,
		Calls: callsOf(r.totals),
		Recent: recent{
			Seconds: seconds(time.Duration(len(steps)-1)*step + r.intoStep()),
			calls:   callsOf(minute), Retries: minute[retried], Latency: r.latency,
		},
		LastError:   v.fault(r.failure.err, v.now.Add(r.failure.at-r.age)),
		LastRefusal: v.fault(r.refusal.err, v.now.Add(r.refusal.at-r.age)),
		History: chart{
			Step: seconds(step), LastStep: seconds(r.intoStep()), Steps: len(r.steps),
			Success: series(r.steps, pipeline.Success), Failure: series(r.steps, pipeline.Failure),
			Rejected: series(r.steps, pipeline.Rejected), Cancelled: series(r.steps, pipeline.Cancelled),
		},
	}
}

// lately sums the last minute, less any of it from before the circuit came to
// take all traffic again: the calls of an outage that is over are no trouble now.
func (r reading) lately(c *circuit, now time.Time) counts {
	steps := recentSteps
	if c != nil && len(c.Changes) > 0 {
		steps = min(steps, int((now.Sub(c.Since)-c.rampUp-r.intoStep()+step)/step))
	}
	return sum(last(r.steps, max(steps, 0)))
}

func (h *handler) fault(err error, at time.Time) *fault {
	if err == nil {
		return nil
	}
	f := &fault{Type: pipeline.ErrorType(err), At: at}
	if h.errorText {
		f.Text = err.Error()
	}
	return f
}

func callsOf(c counts) calls {
	return calls{c.calls(), c[pipeline.Success], c[pipeline.Failure], c[pipeline.Rejected], c[pipeline.Cancelled]}
}

// series returns the calls with one outcome in each step, or nil if none had any.
func series(steps []counts, o pipeline.Outcome) (s []int64) {
	for i := range steps {
		if n := steps[i][o]; n != 0 {
			if s == nil {
				s = make([]int64, len(steps))
			}
			s[i] = n
		}
	}
	return s
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
