package dashboard

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

// news is what a tracker hears of every call, sampled or not.
const news = pipeline.Decided | pipeline.Changed | pipeline.Updated

var overrideDecisions = []string{"forced_open", "forced_closed", "reset"}

// hear takes in an event of the news.
func (t *tracker) hear(e *pipeline.Event) {
	if e.Type != pipeline.Updated {
		t.decisions.add(e)
	}
	if e.Type == pipeline.Updated || e.Type == pipeline.Changed && slices.Contains(overrideDecisions, e.Decision) {
		t.overrides.follow(e.Pipeline)
	}
}

// A pipelineObserver hears of the end of a call only if it is sampled.
type pipelineObserver struct{ *tracker }

func trackPipeline(p *pipeline.Pipeline, overrides *overrides) *tracker {
	t := newTracker(p.Count, overrides)
	p.Attach(pipelineObserver{t})
	t.refusals.start(p)
	overrides.follow(p)
	return t
}

func (o pipelineObserver) Wants(context.Context) pipeline.EventType {
	if o.sample() {
		return news | pipeline.CallEnded
	}
	return news
}

func (o pipelineObserver) Observe(ctx context.Context, e pipeline.Event) context.Context {
	if e.Type == pipeline.CallEnded {
		o.ended(&e)
	} else {
		o.hear(&e)
		o.refusals.observe(&e)
	}
	return ctx
}

// A groupObserver keeps its own totals, since those of a key go when it does.
type groupObserver struct {
	*tracker
	calls [retried]atomic.Int64
}

func trackGroup(g *keyed.Group, overrides *overrides) *tracker {
	o := new(groupObserver)
	for _, p := range g.Pipelines() {
		for outcome := range retried {
			o.calls[outcome].Add(p.Count(outcome))
		}
		overrides.follow(p)
	}
	o.tracker = newTracker(func(outcome pipeline.Outcome) int64 { return o.calls[outcome].Load() }, overrides)
	g.Attach(o)
	return o.tracker
}

func (*groupObserver) Wants(context.Context) pipeline.EventType {
	return news | pipeline.CallEnded
}

func (o *groupObserver) Observe(ctx context.Context, e pipeline.Event) context.Context {
	if e.Type != pipeline.CallEnded {
		o.hear(&e)
		return ctx
	}
	sampled := o.sample()
	o.calls[e.Outcome].Add(1)
	if sampled {
		o.ended(&e)
	}
	return ctx
}
