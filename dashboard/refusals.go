package dashboard

import (
	"sync/atomic"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

// ownRefusals is one pipeline's part in what its circuit has refused since it
// was last closed. A breaker knows only the sum for all that share it.
type ownRefusals struct {
	breaker          atomic.Pointer[breaker.Breaker]
	outage, override atomic.Int64
	forcedOpen       atomic.Bool
	// partial is set if counting began in the middle of the present outage.
	partial atomic.Bool
}

func (r *ownRefusals) start(p *pipeline.Pipeline) {
	if b, ok := pipeline.Find[*breaker.Breaker](p); ok {
		r.breaker.Store(b)
		r.partial.Store(b.State() != breaker.Closed && p.Count(pipeline.Rejected) > 0)
	}
}

func (r *ownRefusals) observe(e *pipeline.Event) {
	if e.Type == pipeline.Updated {
		if b, _ := pipeline.Find[*breaker.Breaker](e.Pipeline); r.breaker.Swap(b) != b {
			r.clear()
		}
	}
	if e.Policy != breaker.Kind.Name {
		return
	}
	switch e.Decision {
	case "rejected":
		r.count(e)
	case "forced_open":
		// A first override starts from zero already, and may have refused calls by now.
		if r.forcedOpen.Swap(true) {
			r.override.Store(0)
		}
	case "closed", "forced_closed", "reset":
		r.clear()
	}
}

func (r *ownRefusals) count(e *pipeline.Event) {
	count := &r.outage
	for _, f := range e.Figures {
		switch {
		case f.Key == "state" && f.Value.String() == breaker.Closed.String(): // it is ramping up, or only suspects an outage
			return
		case f.Key == "forced":
			count = &r.override
		}
	}
	count.Add(1)
}

func (r *ownRefusals) clear() {
	r.outage.Store(0)
	r.override.Store(0)
	r.forcedOpen.Store(false)
	r.partial.Store(false)
}
