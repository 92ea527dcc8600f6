package policies

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
)

// A journal logs and counts reloads.
type journal struct {
	logger   *slog.Logger // or nil, for the default of the moment
	counters []metric.Int64Counter
}

func newJournal(observers []pipeline.Observer, logger *slog.Logger) journal {
	j := journal{logger: logger}
	for _, o := range observers {
		if o, ok := o.(*otel.Observer); ok && o != nil {
			counter, err := o.Meter().Int64Counter("seawall.reloads", metric.WithUnit("{reload}"),
				metric.WithDescription("Reloads of policy files, applied or refused."))
			if err != nil {
				global.Handle(err)
				continue
			}
			j.counters = append(j.counters, counter)
		}
	}
	return j
}

func (j journal) record(ctx context.Context, c changes, err error) {
	logger, outcome := cmp.Or(j.logger, slog.Default()), "success"
	if err != nil {
		outcome = "failure"
		logger.ErrorContext(ctx, "seawall: policies not reloaded; the old settings stay", "problems", err.Error())
	} else {
		logger.LogAttrs(ctx, slog.LevelInfo, "seawall: policies reloaded", c.attrs()...)
	}
	for _, counter := range j.counters {
		counter.Add(ctx, 1, metric.WithAttributes(attribute.String("seawall.outcome", outcome)))
	}
}

// attrs names, for a log, the first few pipelines of each sort.
func (c changes) attrs() []slog.Attr {
	const mostNamed = 50
	var added []string
	for _, e := range c.added {
		added = append(added, e.name)
	}
	list := func(key string, names []string) slog.Attr {
		if len(names) > mostNamed {
			names = append(names[:mostNamed:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
		}
		return slog.Any(key, append([]string{}, names...))
	}
	return []slog.Attr{list("changed", c.changed), list("added", added), list("removed", c.removed)}
}
