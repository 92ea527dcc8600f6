package otel

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall/pipeline"
)

// A levelName is that of one instrument: seawall.<kind>.<level>.
type levelName struct{ kind, level string }

// discoverLevels makes an instrument for each of p's levels that has none.
func (m *metrics) discoverLevels(p *pipeline.Pipeline) {
	for _, policy := range p.Policies() {
		if l, ok := policy.(pipeline.Leveler); ok {
			m.addLevels(policy.Kind().Name, l.Levels())
		}
	}
}

func (m *metrics) addLevels(kind string, levels []pipeline.Level) {
	m.levelsMu.Lock()
	defer m.levelsMu.Unlock()
	var added map[string]metric.Observable
	for _, l := range levels {
		if m.levels[levelName{kind, l.Name}] {
			continue
		}
		m.levels[levelName{kind, l.Name}] = true
		instrument, err := m.meter.Int64ObservableUpDownCounter(prefix+kind+"."+l.Name,
			metric.WithDescription(fmt.Sprintf("The %s policy's level %q, summed over the pipelines of one name.", kind, l.Name)))
		if err != nil {
			reportErrors(err)
			continue
		}
		if added == nil {
			added = map[string]metric.Observable{}
		}
		added[l.Name] = instrument
	}
	if added != nil {
		_, err := m.meter.RegisterCallback(m.levelsCallback(kind, added), slices.Collect(maps.Values(added))...)
		reportErrors(err)
	}
}

// A levelSeries identifies one series of a kind's levels.
type levelSeries struct{ pipeline, level, state string }

func (m *metrics) levelsCallback(kind string, instruments map[string]metric.Observable) metric.Callback {
	return func(_ context.Context, o metric.Observer) error {
		sums := map[levelSeries]int64{}
		for id, l := range m.levelers(kind) {
			for _, level := range readLevels(kind, l) {
				sums[levelSeries{id.name, level.Name, level.State}] += level.Value
			}
		}
		for r, sum := range sums {
			if instrument, ok := instruments[r.level].(metric.Int64Observable); ok {
				attrs := []attribute.KeyValue{keyPipeline.String(r.pipeline)}
				if r.state != "" {
					attrs = append(attrs, keyState.String(validText(r.state)))
				}
				o.ObserveInt64(instrument, sum, metric.WithAttributes(attrs...))
			}
		}
		return nil
	}
}

// readLevels keeps a policy's panic from the SDK's goroutine, where it would
// end the process.
func readLevels(kind string, l pipeline.Leveler) []pipeline.Level {
	defer func() {
		if v := recover(); v != nil {
			reportErrors(fmt.Errorf("seawall: reading the levels of policy %s panicked: %v", kind, v))
		}
	}()
	return l.Levels()
}

// A levelerID is the same for each use of one policy under one pipeline name.
type levelerID struct {
	name   string
	policy pipeline.Leveler
	// A policy that is no pointer has no identity, and goes by where it is.
	pipeline *pipeline.Pipeline
	place    pipeline.Place
}

// levelers returns the policies of a kind that are m's to report.
func (m *metrics) levelers(kind string) map[levelerID]pipeline.Leveler {
	found := m.liveLevelers(kind)
	// The global delegate and the SDK that it forwards to are one provider to
	// the user, so what both know is left to the SDK's own callback.
	if m.state == sdkGlobal {
		if installed := findMetrics(global.GetMeterProvider()); installed != nil && installed != m {
			for id := range installed.liveLevelers(kind) {
				delete(found, id)
			}
		}
	}
	return found
}

func (m *metrics) liveLevelers(kind string) map[levelerID]pipeline.Leveler {
	found := map[levelerID]pipeline.Leveler{}
	for _, b := range m.livePipelines.Members() {
		p := b.pipeline
		for _, policy := range p.Policies() {
			l, ok := policy.(pipeline.Leveler)
			switch {
			case !ok || policy.Kind().Name != kind:
			case reflect.TypeOf(l).Kind() == reflect.Pointer:
				found[levelerID{name: p.Name(), policy: l}] = l
			default:
				found[levelerID{name: p.Name(), pipeline: p, place: policy.Kind().Place}] = l
			}
		}
	}
	return found
}
