package simulation

import (
	"cmp"
	"fmt"
	"slices"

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
}

func newTrial(i incident.Incident, setup incident.Setup, draft policies.Draft) *trial {
	return &trial{i, setup, draft, map[string]incident.Result{}}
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
	}
	return r, err
}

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
			causes, mended := t.causes(c, standard)
			o.Worse = append(o.Worse, Finding{c.name, c.describe(file, standard), causesOf(causes), c.of(mended.Costs)})
		}
	}
	return o, nil
}

// causes returns settings that, put back together, make a cost no worse than
// standard's, and the run that shows it.
func (t *trial) causes(c cost, standard incident.Result) ([]policies.Difference, incident.Result) {
	mends := func(undone ...policies.Difference) bool {
		r, err := t.without(undone) // an error is an invalid mix, which proves nothing
		return err == nil && !c.exceeds(r, standard)
	}
	needed := fewest(t.draft.Differences(), mends)
	// Where a policy does harm only through two settings, as when one opens a
	// circuit and the other keeps it open, either would do, and both are named.
	causes := slices.DeleteFunc(t.draft.Differences(), func(d policies.Difference) bool {
		isNeighbour := len(needed) == 1 && d.Section == needed[0].Section
		return !slices.Contains(needed, d) && (!isNeighbour || !mends(d))
	})
	if !mends(causes...) {
		causes = needed
	}
	return causes, t.played[fmt.Sprint(causes)]
}

// fewest starts with every difference undone, and lets the draft keep whatever
// does no harm: whole sections first, which saves runs, and then single settings.
func fewest(undone []policies.Difference, mends func(...policies.Difference) bool) []policies.Difference {
	acquit := func(matches func(policies.Difference) bool) {
		if rest := slices.DeleteFunc(slices.Clone(undone), matches); mends(rest...) {
			undone = rest
		}
	}
	for _, suspect := range undone {
		acquit(func(d policies.Difference) bool { return d.Section == suspect.Section })
	}
	for before := 0; before != len(undone); { // one setting may be harmless, or valid, only beside another
		before = len(undone)
		for _, suspect := range undone {
			acquit(func(d policies.Difference) bool { return d == suspect })
		}
	}
	return undone
}
