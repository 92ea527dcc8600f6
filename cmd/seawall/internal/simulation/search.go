package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/policies"
)

// A search finds causes by replaying incidents, until its allowance is spent.
type search struct {
	// allowance is how many more calls and attempts the replays may make.
	allowance int
	// known are the causes found so far. Most incidents have one of these,
	// which a single replay shows.
	known [][]policies.Difference
}

// explain gives findings their causes. It begins with the incidents that are
// quickest to replay, so that the slow ones can start from what those showed.
func (s *search) explain(trials []*trial, outcomes []Outcome, progress func(string)) {
	var worse []int
	for n, o := range outcomes {
		if len(o.Worse) > 0 {
			worse = append(worse, n)
		}
	}
	slices.SortStableFunc(worse, func(a, b int) int { return cmp.Compare(trials[a].work, trials[b].work) })
	for done, n := range worse {
		progress(fmt.Sprintf("Finding causes in incident %d of %d", done+1, len(worse)))
		t, o := trials[n], outcomes[n]
		for i, f := range o.Worse {
			c := costNamed(f.Cost)
			if causes, found := s.causes(t, c, o.runs[1]); found {
				mended, _ := t.without(causes) // played already
				o.Worse[i].Causes, o.Worse[i].Mended = causesOf(causes), new(c.of(mended.Costs))
			}
		}
	}
}

// causes returns settings that, put back together, make a cost no worse than
// standard's. It reports false if the allowance ran out first.
func (s *search) causes(t *trial, c cost, standard incident.Result) ([]policies.Difference, bool) {
	spent := false
	mends := func(undone []policies.Difference) bool {
		if s.allowance <= 0 && !t.hasPlayed(undone) {
			spent = true
			return false
		}
		before := t.work
		r, err := t.without(undone)
		s.allowance -= t.work - before
		// An invalid mix proves nothing, nor does a run that was cut short.
		return err == nil && !r.CutShort && !c.exceeds(r, standard)
	}
	suspects := t.draft.Differences()
	if i := slices.IndexFunc(s.known, mends); i >= 0 {
		suspects = s.known[i]
	}
	needed := fewest(suspects, mends)
	if spent {
		return nil, false
	}
	if !slices.ContainsFunc(s.known, func(known []policies.Difference) bool { return slices.Equal(known, needed) }) {
		s.known = append(s.known, needed)
	}
	// Where a policy does harm only through two settings, as when one opens a
	// circuit and the other keeps it open, either would do, and both are named.
	causes := slices.DeleteFunc(t.draft.Differences(), func(d policies.Difference) bool {
		isNeighbour := len(needed) == 1 && d.Section == needed[0].Section
		return !slices.Contains(needed, d) && (!isNeighbour || !mends([]policies.Difference{d}))
	})
	if !mends(causes) {
		return needed, true
	}
	return causes, true
}

// fewest starts with every suspect undone, and lets the draft keep whatever
// does no harm: whole sections first, which saves runs, and then single settings.
func fewest(undone []policies.Difference, mends func([]policies.Difference) bool) []policies.Difference {
	acquit := func(matches func(policies.Difference) bool) {
		if rest := slices.DeleteFunc(slices.Clone(undone), matches); mends(rest) {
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
