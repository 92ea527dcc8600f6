package simulation

import (
	"cmp"
	"fmt"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// A trial is one incident, played against a draft and against mixes of its
// settings with standard's.
type trial struct {
	incident incident.Incident
	setup    incident.Setup
	draft    policies.Draft
	// played keeps each mix's result. So a draft that has no differences has
	// standard's very own.
	played map[string]incident.Result
	// work is the calls and attempts of all those runs.
	work int
}

func newTrial(i incident.Incident, setup incident.Setup, draft policies.Draft) *trial {
	return &trial{incident: i, setup: setup, draft: draft, played: map[string]incident.Result{}}
}

func (t *trial) hasPlayed(undone []policies.Difference) bool {
	_, ok := t.played[fmt.Sprint(undone)]
	return ok
}

// without plays the draft with some settings put back to standard's.
func (t *trial) without(undone []policies.Difference) (incident.Result, error) {
	key := fmt.Sprint(undone)
	if r, ok := t.played[key]; ok {
		return r, nil
	}
	mix := t.draft.Without(undone...)
	r, err := incident.Play(t.incident, t.setup, incident.Pipeline(func() (*pipeline.Pipeline, error) { return mix.Builder().Build() }))
	if err == nil {
		t.played[key] = r
		t.work += r.Calls + r.Attempts
	}
	return r, err
}

// outcome compares the draft with the yardsticks. Its findings have no causes yet.
func (t *trial) outcome() (Outcome, error) {
	file, errFile := t.without(nil)
	standard, errStandard := t.without(t.draft.Differences())
	bare, errBare := incident.Play(t.incident, t.setup, unprotected)
	if err := cmp.Or(errFile, errStandard, errBare); err != nil {
		return Outcome{}, err
	}
	o := Outcome{
		Name: t.incident.Name, Kind: t.incident.Kind, About: t.incident.About, Seconds: file.Setup.Lasts.Seconds(),
		Comparison: Comparison{file.Costs, standard.Costs, bare.Costs},
		Worse:      []Finding{}, WorseThanUnprotected: []string{},
		runs: [...]incident.Result{file, standard, bare},
	}
	for _, c := range costs {
		if c.exceeds(file, bare) {
			o.WorseThanUnprotected = append(o.WorseThanUnprotected, c.name)
		}
		if c.exceeds(file, standard) {
			o.Worse = append(o.Worse, Finding{Cost: c.name, Text: c.describe(file, standard), Causes: []Cause{}})
		}
	}
	return o, nil
}
