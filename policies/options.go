package policies

import (
	"io/fs"
	"log/slog"
	"maps"

	"github.com/seawall-go/seawall/pipeline"
)

// An Option configures [New]. Sources apply in the order of their options, each
// over those before it.
type Option func(*options)

type options struct {
	sources   []source
	sections  []*Section
	observers []pipeline.Observer
	classify  func(error) pipeline.Class
	logger    *slog.Logger
}

// WithFiles adds YAML or JSON files as sources, each of at most 8 MB.
func WithFiles(paths ...string) Option {
	return func(o *options) {
		for _, path := range paths {
			o.sources = append(o.sources, fileSource(path))
		}
	}
}

// WithFS adds files from fsys as sources, such as those that a module embeds.
// Each pattern, as for [fs.Glob], must match a file, and its files apply in
// order of name. With no pattern, they are the .yaml, .yml and .json files at
// the top of fsys. A wildcard does not match a name that starts with a dot.
func WithFS(fsys fs.FS, patterns ...string) Option {
	return func(o *options) {
		if len(patterns) == 0 {
			o.sources = append(o.sources, globSource(fsys, "*.yaml", "*.yml", "*.json"))
		}
		for _, pattern := range patterns {
			o.sources = append(o.sources, globSource(fsys, pattern))
		}
	}
}

// WithValues adds definitions written in Go as a source.
func WithValues(v Values) Option {
	d := document{origin: caller(), values: &Values{maps.Clone(v.Policies), maps.Clone(v.Pipelines)}}
	return func(o *options) { o.sources = append(o.sources, func() []document { return []document{d} }) }
}

// WithEnv adds the environment variables that start with prefix and an
// underscore as a source. With "SHOP", SHOP_ORDER_API_RETRY_MAX_ATTEMPTS=2 sets
// retry.max_attempts for order-api, which another source must define. Locks and
// limits bind them as they do a file. A variable that has the prefix and names
// no setting, or could name two, is a mistake.
func WithEnv(prefix string) Option {
	return func(o *options) { o.sources = append(o.sources, envSource(prefix)) }
}

// WithSections lets definitions use policies of your own. See [NewSection].
func WithSections(s ...*Section) Option {
	return func(o *options) { o.sections = append(o.sections, s...) }
}

// WithObservers adds observers to the pipelines that the registry builds, which
// also report to the global OpenTelemetry providers. An observer from package
// otel replaces that, and [NoTelemetry] removes it.
func WithObservers(observers ...pipeline.Observer) Option {
	return func(o *options) { o.observers = append(o.observers, observers...) }
}

// WithClassifier gives the pipelines that the registry builds a classifier, as
// [pipeline.Builder.Classify] does.
func WithClassifier(classify func(error) pipeline.Class) Option {
	return func(o *options) { o.classify = classify }
}

// WithLogger logs reloads to l, in place of [slog.Default]. It also logs changes
// of state there, such as a circuit that opens, unless the registry has an
// observer from package logging.
func WithLogger(l *slog.Logger) Option { return func(o *options) { o.logger = l } }
