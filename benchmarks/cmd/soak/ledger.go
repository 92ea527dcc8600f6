package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// A ledger is a registry, with an observer's counts of what its pipelines did.
type ledger struct {
	*policies.Registry
	reloads, failedReloads                       atomic.Int64
	callsStarted, attemptsStarted, attemptsEnded atomic.Int64
	callsEnded                                   [pipeline.Cancelled + 1]atomic.Int64

	mu        sync.Mutex
	decisions map[decision]int
}

type decision struct{ policy, name string }

func newLedger(pipelines map[string]choices) (l *ledger, err error) {
	l = &ledger{decisions: map[decision]int{}}
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	l.Registry, err = policies.New(policies.WithFS(&policyFile{pipelines: pipelines}, fileName),
		policies.WithObservers(l, otel.New(otel.WithMeterProvider(meters))))
	return l, err
}

func (l *ledger) Observe(ctx context.Context, e pipeline.Event) context.Context {
	switch e.Type {
	case pipeline.CallStarted:
		if c, ok := ctx.Value(callKey{}).(*call); ok {
			c.counted = true
		}
		l.callsStarted.Add(1)
	case pipeline.CallEnded:
		l.callsEnded[e.Outcome].Add(1)
	case pipeline.AttemptStarted:
		l.attemptsStarted.Add(1)
	case pipeline.AttemptEnded:
		l.attemptsEnded.Add(1)
	case pipeline.Decided, pipeline.Changed:
		l.mu.Lock()
		defer l.mu.Unlock()
		l.decisions[decision{e.Policy, e.Decision}]++
	default:
	}
	return ctx
}

func (l *ledger) reload() {
	l.reloads.Add(1)
	if l.Reload() != nil {
		l.failedReloads.Add(1)
	}
}

func (l *ledger) summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d attempts; calls by outcome:", l.attemptsEnded.Load())
	for outcome := range pipeline.Cancelled + 1 {
		fmt.Fprintf(&text, " %v %d", outcome, l.callsEnded[outcome].Load())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var decisions []string
	for d, n := range l.decisions {
		decisions = append(decisions, fmt.Sprintf("%s.%s %d", d.policy, d.name, n))
	}
	slices.Sort(decisions)
	return text.String() + "\n  decisions: " + strings.Join(decisions, ", ")
}

// problems is whatever does not add up.
type problems []string

func (p *problems) unless(what string, got, want int64) {
	if got != want {
		*p = append(*p, fmt.Sprintf("%s: got %d, want %d", what, got, want))
	}
}

func inUse(l pipeline.Level) bool { return l.Name != "limit" && l.Value != 0 }

// audit holds the observer's counts to the pipelines', once no call is running.
func (l *ledger) audit() (found problems) {
	var ended int64
	for outcome := range pipeline.Cancelled + 1 {
		var counted int64
		for _, p := range l.Pipelines() {
			counted += p.Count(outcome)
		}
		found.unless("calls counted as "+outcome.String(), counted, l.callsEnded[outcome].Load())
		ended += counted
	}
	found.unless("calls ended", ended, l.callsStarted.Load())
	found.unless("attempts ended", l.attemptsEnded.Load(), l.attemptsStarted.Load())
	found.unless("failed reloads", l.failedReloads.Load(), 0)
	for _, p := range l.Pipelines() {
		if b, ok := pipeline.Find[*bulkhead.Bulkhead](p); !ok || slices.ContainsFunc(b.Levels(), inUse) {
			found = append(found, p.Name()+" has lost a slot")
		}
	}
	return found
}
