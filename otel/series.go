package otel

import (
	"math"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall/internal/cow"
	"github.com/seawall-go/seawall/pipeline"
)

// Past these limits a value is reported as other, so that memory stays bounded
// in a program that puts an ID in a name.
const (
	maxNames   = 10_000 // for each provider
	maxEntries = 100    // decisions, and error types, for each name
)

// series is the counts and attribute sets of the pipelines of one name. It
// outlasts them, since a counter must never fall.
type series struct {
	name      attribute.KeyValue
	success   []metric.RecordOption
	errors    cow.Table[[]metric.RecordOption] // by outcome and error type
	decisions cow.Table[*counter]              // by policy and decision
}

type counter struct {
	n     atomic.Int64
	attrs []metric.ObserveOption
	_     [32]byte // a cache line to itself
}

func newSeries(name string) *series {
	s := &series{name: keyPipeline.String(name)}
	s.success = []metric.RecordOption{s.with(keyOutcome.String(pipeline.Success.String()))}
	return s
}

func (s *series) with(attrs ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(append(attrs, s.name)...))
}

// outcomeAttributes returns the attributes of a call or attempt with that outcome and error.
func (s *series) outcomeAttributes(outcome pipeline.Outcome, err error) []metric.RecordOption {
	if outcome == pipeline.Success {
		return s.success
	}
	return entryFor(&s.errors, outcome.String(), pipeline.ErrorType(err), func(outcome, errorType string) []metric.RecordOption {
		return []metric.RecordOption{s.with(keyOutcome.String(outcome), keyErrorType.String(validText(errorType)))}
	})
}

func (s *series) count(policy, decision string) {
	c, ok := s.decisions.Find(policy, decision)
	if !ok {
		c = entryFor(&s.decisions, policy, decision, s.newCounter)
	}
	c.n.Add(1)
}

func (s *series) newCounter(policy, decision string) *counter {
	return &counter{attrs: []metric.ObserveOption{s.with(keyPolicy.String(policy), keyDecision.String(validText(decision)))}}
}

func (s *series) observeCounts(o metric.Observer, decisions metric.Int64Observable) {
	for _, e := range s.decisions.All() {
		o.ObserveInt64(decisions, e.Value.n.Load(), e.Value.attrs...)
	}
}

// entryFor returns the pair's value. In a full table, the new names of a group share one.
func entryFor[V any](t *cow.Table[V], group, name string, create func(group, name string) V) V {
	v, ok := t.Get(group, name, maxEntries, create)
	if !ok {
		v, _ = t.Get(group, other, math.MaxInt, create)
	}
	return v
}
