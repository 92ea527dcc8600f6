package dashboard

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seawall-go/seawall/policies"
)

const (
	maxProblems = 10
	// lossToldFor is how long a lost override stays at the top of the page.
	lossToldFor = time.Hour
)

// noticesOf returns what is wrong that no pipeline's status tells of.
func (v *survey) noticesOf(s *state) []notice {
	return slices.Concat(fleetNotice(s.Pipelines), v.reloadNotice(s.Reload), v.lostOverrideNotices(), fullGroupNotices(s.Pipelines))
}

func fleetNotice(entries []entry) []notice {
	for i := range entries {
		if l := entries[i].link(); l != nil && !l.Linked {
			n := notice{Kind: "fleet_down", Summary: "The link to the fleet is down" + aside(l.Reason) +
				", so this replica decides alone, and the fleet's orders do not reach it"}
			if l.Error != nil && l.Error.Text != "" {
				n.Details = []string{l.Error.Text}
			}
			return []notice{n}
		}
	}
	return nil
}

// link returns nil for what shares no circuit with a fleet.
func (e *entry) link() *link {
	switch {
	case e.Circuit != nil && e.Circuit.Fleet != nil:
		return &e.Circuit.Fleet.link
	case e.Keys != nil && e.Keys.Fleet != nil:
		return &e.Keys.Fleet.link
	}
	return nil
}

func reloadOf(r policies.Reload) *reload {
	if r.At.IsZero() {
		return nil
	}
	latest := &reload{At: r.At, Applied: r.Err == nil}
	if mistakes, ok := errors.AsType[*policies.Error](r.Err); ok {
		for _, p := range mistakes.Problems[:min(len(mistakes.Problems), maxProblems)] {
			latest.Problems = append(latest.Problems, p.String())
		}
		if more := len(mistakes.Problems) + mistakes.Omitted - len(latest.Problems); more > 0 {
			latest.Problems = append(latest.Problems, "and "+number(more)+" more")
		}
	} else if r.Err != nil {
		latest.Problems = []string{r.Err.Error()}
	}
	return latest
}

func (v *survey) reloadNotice(r *reload) []notice {
	if r == nil || r.Applied {
		return nil
	}
	return []notice{{
		Kind: "reload_refused", Details: r.Problems,
		Summary: fmt.Sprintf("A change to the policies was refused %s ago, so the earlier settings are still in force", span(v.now.Sub(r.At))),
	}}
}

func (v *survey) lostOverrideNotices() (notices []notice) {
	for _, l := range v.overrides.lostSince(v.now.Add(-lossToldFor)) {
		notices = append(notices, notice{Kind: "override_ended", Summary: fmt.Sprintf(
			"%s is no longer forced %s%s: a reload removed its breaker %s ago", l.label, l.state, by(l.operator), span(v.now.Sub(l.at)))})
	}
	return notices
}

func fullGroupNotices(entries []entry) (notices []notice) {
	for i := range entries {
		if k := entries[i].Keys; k != nil && k.Full {
			notices = append(notices, notice{Kind: "group_full", Summary: fmt.Sprintf(
				"%s is full, with %s, so trouble with other keys can go unseen: raise its MaxKeys", entries[i].Name, plural(k.Max, "key"))})
		}
	}
	return notices
}
