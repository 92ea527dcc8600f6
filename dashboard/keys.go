package dashboard

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// maxKeys is how many of a group's keys are listed for each reason: being in
// trouble, matching a search, and being open on other replicas.
const maxKeys = 50

// fewKeys is the size of a group whose keys are all listed.
const fewKeys = 10

// fullFor is how long a group counts as full after it has dropped a key.
const fullFor = 5 * time.Minute

// A search is the keys of one group that a viewer asks for, healthy or not.
type search struct {
	text string   // a part of a key, in lower case
	keep []string // whole keys
}

func searchOf(query url.Values, group string) search {
	return search{strings.ToLower(query.Get("find")), query["keep."+group]}
}

func (s search) matches(key string) bool {
	return s.text != "" && strings.Contains(strings.ToLower(keyName(key)), s.text)
}

// names reports whether key is asked for whole, and so listed past any limit.
func (s search) names(key string) bool {
	return strings.EqualFold(keyName(key), s.text) || slices.Contains(s.keep, key)
}

func (v *survey) keysOf(g *keyed.Group) *keys {
	members, stats, wanted := v.members[g], g.Stats(), searchOf(v.query, g.Name())
	all := &keys{
		Total: len(members), Worst: []key{}, Max: stats.MaxKeys, Dropped: stats.Dropped,
		Full: stats.Dropped > 0 && v.now.Sub(stats.LastDropped) < fullFor,
	}
	var notable []key
	for _, p := range members {
		all.Full = all.Full || p.Key() == keyed.OverflowKey && stats.Keys >= stats.MaxKeys
		k := key{Key: p.Key(), pipeline: p, wanted: len(members) <= fewKeys || wanted.names(p.Key())}
		if wanted.matches(k.Key) {
			all.Matches++
			k.wanted = k.wanted || all.Matches <= maxKeys
		}
		plain, peers := glanceAt(p)
		if peers != nil && all.Fleet == nil {
			all.Fleet = &groupFleet{link: v.linkOf(peers), Replicas: peers.Closed + peers.Open + peers.HalfOpen}
		}
		if plain && peers != nil && peers.Linked && peers.Open+peers.HalfOpen > 0 {
			all.Fleet.OpenElsewhere++
			k.wanted = k.wanted || all.Fleet.OpenElsewhere <= maxKeys
		}
		if strains := strainsOfLevels(p, p.Count(pipeline.Rejected)); k.wanted || !plain || len(strains) > 0 {
			k.condition = v.conditionOf(p, nil)
			k.assess(keyName(k.Key), v.now, strains...)
			notable = append(notable, k)
		}
	}
	all.list(notable)
	return all
}

// glanceAt reports whether p's circuit, if it has one, is simply closed.
func glanceAt(p *pipeline.Pipeline) (plain bool, peers *breaker.PeerView) {
	b, ok := pipeline.Find[*breaker.Breaker](p)
	if !ok {
		return true, nil
	}
	s := b.Snapshot()
	return s.State == breaker.Closed && s.Suspicion == nil && b.Idle(), s.Peers
}

// list takes in the worst keys, every override, and the keys that are wanted.
// An override of a circuit that keys share needs only one of them to show it.
func (all *keys) list(notable []key) {
	slices.SortStableFunc(notable, func(a, b key) int { return a.compare(b.condition) })
	shown := map[*breaker.Breaker]bool{}
	for _, k := range notable {
		newOverride := k.Circuit != nil && k.Circuit.Override != nil && !shown[k.Circuit.breaker]
		if newOverride {
			shown[k.Circuit.breaker] = true
		}
		if k.Status != healthy {
			all.Troubled++
		}
		switch {
		case k.Status != healthy && all.Troubled <= maxKeys, newOverride:
			all.Worst = append(all.Worst, k.inFull())
		case k.wanted:
			all.Others = append(all.Others, k.inFull())
		}
	}
}

func (k key) inFull() key {
	k.Calls, k.Policies = callsOf(countsOf(k.pipeline.Count)), policiesOf(k.pipeline)
	return k
}
