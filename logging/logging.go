// Package logging writes pipelines' changes of state to a [slog.Logger].
//
// It writes nothing about single calls, so an outage costs a few lines however
// many calls it refuses. The line for a circuit that closes says how many that was.
package logging

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/seawall-go/seawall/pipeline"
)

// An Observer logs changes of state. One can serve any number of pipelines.
type Observer struct {
	logger *slog.Logger
	level  func(policy, decision string) slog.Level
}

// An Option changes what [New] makes.
type Option func(*Observer)

// WithLevel chooses each line's level, in place of [DefaultLevel].
func WithLevel(level func(policy, decision string) slog.Level) Option {
	return func(o *Observer) { o.level = level }
}

// DefaultLevel is a warning for a circuit that opens or is overridden, a target
// that is set aside, or a bulkhead that begins to shed, and information for any
// other change.
func DefaultLevel(_, decision string) slog.Level {
	switch decision {
	case "opened", "forced_open", "forced_closed", "set_aside", "shedding":
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

// New returns an observer that writes to logger. With nil, it writes to
// whichever is the default at the time.
func New(logger *slog.Logger, opts ...Option) *Observer {
	o := &Observer{logger: logger}
	for _, opt := range opts {
		opt(o)
	}
	if o.level == nil {
		o.level = DefaultLevel
	}
	return o
}

// Wants implements [pipeline.SelectiveObserver].
func (o *Observer) Wants(context.Context) pipeline.EventType {
	return pipeline.Changed | pipeline.Updated
}

// Observe implements [pipeline.Observer].
func (o *Observer) Observe(ctx context.Context, e pipeline.Event) context.Context {
	logger := cmp.Or(o.logger, slog.Default())
	switch {
	case e.Type == pipeline.Changed:
		attrs := append(pipelineAttrs(e.Pipeline), slog.String("policy", e.Policy), slog.String("decision", e.Decision))
		logger.LogAttrs(ctx, o.level(e.Policy, e.Decision), "seawall: "+e.Policy+" "+e.Decision, append(attrs, e.Figures...)...)
	case e.Type == pipeline.Updated && logger.Enabled(ctx, slog.LevelDebug):
		logger.LogAttrs(ctx, slog.LevelDebug, "seawall: settings updated", append(pipelineAttrs(e.Pipeline), settingAttrs(e.Pipeline)...)...)
	}
	return ctx
}

func pipelineAttrs(p *pipeline.Pipeline) []slog.Attr {
	attrs := []slog.Attr{slog.String("pipeline", p.Name())}
	if p.Key() != "" {
		attrs = append(attrs, slog.String("key", p.Key()))
	}
	return attrs
}

// settingAttrs are flat rather than in groups, since two policies can share a name.
func settingAttrs(p *pipeline.Pipeline) []slog.Attr {
	var attrs []slog.Attr
	for _, policy := range p.Describe().Policies {
		for _, s := range policy.Settings {
			attrs = append(attrs, slog.Attr{Key: policy.Kind.Name + "." + s.Key, Value: s.Value})
		}
	}
	if !p.Idempotent() {
		attrs = append(attrs, slog.Bool("idempotent", false))
	}
	return attrs
}
