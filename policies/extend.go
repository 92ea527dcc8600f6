package policies

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// Extend starts a definition from a preset: "standard", "interactive",
// "background", "write" or "llm". Its methods change single settings and keep
// the rest, as a file does:
//
//	policies.Extend("standard").Retry(retry.Config{MaxAttempts: 2}).Builder("inventory").Build()
//
// A zero field keeps the preset's value. Each method returns a new definition,
// so one can be the base of many.
func Extend(preset string) Definition { return Definition{Extends: preset, needsParent: true} }

// AttemptTimeout returns d with another timeout for each attempt.
func (d Definition) AttemptTimeout(limit time.Duration) Definition {
	return with(d, "timeout", Timeout{Attempt: limit}, caller())
}

// TotalTimeout returns d with another timeout for the whole call.
func (d Definition) TotalTimeout(limit time.Duration) Definition {
	return with(d, "timeout", Timeout{Total: limit}, caller())
}

// IdleTimeout returns d with another timeout for an HTTP stream that stalls.
func (d Definition) IdleTimeout(limit time.Duration) Definition {
	return with(d, "timeout", Timeout{Idle: limit}, caller())
}

// Bulkhead returns d with the fields of c that are not zero.
func (d Definition) Bulkhead(c bulkhead.Config) Definition { return with(d, "bulkhead", c, caller()) }

// Breaker returns d with the fields of c that are not zero.
func (d Definition) Breaker(c breaker.Config) Definition { return with(d, "breaker", c, caller()) }

// Retry returns d with the fields of c that are not zero.
func (d Definition) Retry(c retry.Config) Definition { return with(d, "retry", c, caller()) }

// Unset returns d without policies, such as "retry", or fields, such as
// "timeout.total", whether the preset or an earlier method gave them. As with off
// in a file, a field goes back to its default.
func (d Definition) Unset(paths ...string) Definition {
	for _, path := range paths {
		d.Set = append(slices.Clip(d.Set), Settings{section: path, origin: caller(), off: true})
	}
	return d
}

func with[Config any](d Definition, section string, config Config, origin Origin) Definition {
	d.Set = append(slices.Clip(d.Set), Settings{section: section, config: reflect.ValueOf(&config).Elem(), origin: origin})
	return d
}

// Builder returns a builder with new policies, which reports as that of
// [Standard] does. d may extend only a preset; other parents need a [Registry].
// Build reports any mistake, such as an unknown preset.
func (d Definition) Builder(name string, o ...pipeline.Observer) *pipeline.Builder {
	c := newCompiler(builtin)
	c.rank = 1
	alone := &definition{id: id{name: name}}
	alone.layers = []*layer{c.layerOf(alone.id, d, place{Origin: caller(), rank: c.rank})}
	if preset := compiledPresets()[id{d.Extends, true}]; preset != nil {
		alone.parent = &definition{id: id{d.Extends, true}, resolved: preset, fresh: true}
	} else if d.Extends != "" {
		c.add(alone.layers[0].at, keyExtends, "no preset is named %s%s", shown(d.Extends), c.hint(keyExtends, d.Extends, presetNames))
	}
	alone.resolved = c.merge(alone)
	b := alone.resolved.builder(name)
	c.checkLimits(alone.resolved, true)
	c.checkShares(alone, alone.layers[0].shares)
	if len(c.problems) > 0 {
		b.Use(mistaken(c.problems))
	}
	return observed(b, o)
}

func observed(b *pipeline.Builder, o []pipeline.Observer) *pipeline.Builder {
	return b.Observe(defaultTelemetry{otel.New()}).Observe(o...)
}

// mistaken is a policy that only carries a definition's mistakes to Build.
type mistaken []Problem

func (mistaken) Kind() pipeline.Kind                           { return pipeline.Kind{Name: "policies"} }
func (mistaken) Enter(*pipeline.Call) (pipeline.Ticket, error) { return 0, nil }
func (mistaken) Exit(*pipeline.Call, pipeline.Ticket)          {}

func (m mistaken) Validate() []pipeline.Mistake {
	mistakes := make([]pipeline.Mistake, len(m))
	for i, p := range m {
		mistakes[i].Want = Problem{Key: strings.TrimPrefix(p.Key, keyPipelines+"."), Message: p.Message}.String()
	}
	return mistakes
}
