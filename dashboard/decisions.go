package dashboard

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/seawall-go/seawall/internal/cow"
	"github.com/seawall-go/seawall/pipeline"
)

// maxDecisions bounds the sorts of decision that are counted for one pipeline,
// should a policy make up names as it goes.
const maxDecisions = 128

// A tally counts decisions of each sort. Counting takes no lock.
type tally struct{ counts cow.Table[*decisionCount] }

type decisionCount struct {
	policy, decision string
	count            atomic.Int64

	mu      sync.Mutex
	figures []slog.Attr // those of a recent one
}

func newDecisionCount(policy, decision string) *decisionCount {
	return &decisionCount{policy: policy, decision: decision}
}

func (t *tally) all() []*decisionCount {
	var all []*decisionCount
	for _, e := range t.counts.All() {
		all = append(all, e.Value)
	}
	return all
}

func (t *tally) count(policy, decision string) int64 {
	if c, ok := t.counts.Find(policy, decision); ok {
		return c.count.Load()
	}
	return 0
}

func (t *tally) add(e *pipeline.Event) {
	c, ok := t.counts.Get(e.Policy, e.Decision, maxDecisions, newDecisionCount)
	if !ok {
		return
	}
	c.count.Add(1)
	if len(e.Figures) > 0 && c.mu.TryLock() {
		defer c.mu.Unlock()
		c.figures = c.figures[:0]
		for _, f := range e.Figures {
			if isPlain(f.Value.Kind()) {
				c.figures = append(c.figures, f)
			}
		}
	}
}

// isPlain reports whether a figure is safe to keep. Any other sort may change
// once its event is over, or hold an error's text.
func isPlain(k slog.Kind) bool {
	return k != slog.KindAny && k != slog.KindGroup && k != slog.KindLogValuer
}

func (c *decisionCount) state() decision {
	c.mu.Lock()
	defer c.mu.Unlock()
	return decision{Name: c.decision, Count: c.count.Load(), Figures: pairs(c.figures)}
}
