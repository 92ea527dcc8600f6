package pipelinetest

import (
	"context"
	"math"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
	"github.com/seawall-go/seawall/pipeline"
)

// This file has the policies that stand beside the one under trial.

// A cue, in a call's context, tells a neighbour to act.
type cue int

const (
	askAhead  cue = iota // for a refusal, as a full bulkhead does
	refuse               // every try
	retryOnce            // after a failure
)

func (q cue) in(ctx context.Context) context.Context { return context.WithValue(ctx, q, true) }
func (q cue) given(c *pipeline.Call) bool            { return c.Context().Value(q) != nil }

type outermost struct{}

func (outermost) Kind() pipeline.Kind                  { return pipeline.Kind{Name: "outermost", Place: math.MinInt} }
func (outermost) Exit(*pipeline.Call, pipeline.Ticket) {}

func (outermost) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if askAhead.given(c) {
		return 0, c.Refusal()
	}
	return 0, nil
}

// innermost is the last follower to hear of an attempt, so it can tell whether
// another has waited.
type innermost struct{ *trial }

func (innermost) Kind() pipeline.Kind { return pipeline.Kind{Name: "innermost", Place: math.MaxInt} }

func (i innermost) Enter(c *pipeline.Call) (pipeline.Ticket, error) {
	if refuse.given(c) {
		return 0, errTrial
	}
	if i.timesFollowers {
		c.Follow(i)
	}
	return 0, nil
}

func (innermost) Exit(c *pipeline.Call, _ pipeline.Ticket) {
	if retryOnce.given(c) && c.Attempts() == 1 && c.MayRepeat() {
		c.Again(0)
	}
}

func (i innermost) AttemptStarted(_ *pipeline.Call, at time.Duration) pipeline.Ticket {
	if waited := clock.Now() - at; waited > 0 {
		i.failf("it held an attempt up for %v", waited)
	}
	return 0
}

func (innermost) AttemptEnded(*pipeline.Call, pipeline.Ticket)        {}
func (innermost) BeforeNextTry(*pipeline.Call, pipeline.Ticket) error { return nil }

// hedger starts a second attempt a second into a race.
type hedger struct{}

func (hedger) Kind() pipeline.Kind { return pipeline.Kind{Name: "hedger", Place: pipeline.PlaceHedge} }

func (hedger) Enter(*pipeline.Call) (pipeline.Ticket, error) { return 0, nil }
func (hedger) Exit(*pipeline.Call, pipeline.Ticket)          {}
func (hedger) Launch(c *pipeline.Call, _ int) bool           { return c.MayRepeat() }
func (hedger) Won(*pipeline.Call, int, time.Duration)        {}

func (hedger) Stagger(_ *pipeline.Call, started int) (time.Duration, bool) {
	return time.Second, started < 2
}
