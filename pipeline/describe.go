package pipeline

import (
	"fmt"
	"log/slog"
	"strings"
)

// A Description is a pipeline's policies, outermost first, with the settings
// in force.
type Description struct {
	Name     string
	Policies []PolicyDescription
	// Idempotent is as [Pipeline.Idempotent] reports.
	Idempotent bool
}

// A PolicyDescription is one policy in a [Description].
type PolicyDescription struct {
	Kind Kind
	// Settings is empty unless the policy is a [Describer].
	Settings []slog.Attr
}

// Describe returns the pipeline as it is now.
func (p *Pipeline) Describe() Description {
	d := Description{Name: p.name, Idempotent: p.Idempotent()}
	for _, policy := range p.Policies() {
		entry := PolicyDescription{Kind: policy.Kind()}
		if describer, ok := policy.(Describer); ok {
			entry.Settings = describer.Settings()
		}
		d.Policies = append(d.Policies, entry)
	}
	return d
}

// Idempotent reports whether p takes its functions to be safe to run twice: see
// [Builder.Idempotent].
func (p *Pipeline) Idempotent() bool { return p.plan.Load().idempotent }

// StatesIdempotent reports whether [Builder.Idempotent] has been called.
func (b *Builder) StatesIdempotent() bool { return b.idempotent != nil }

// String returns the name, a line for each policy, and one more if the pipeline
// is not idempotent.
func (d Description) String() string {
	var text strings.Builder
	text.WriteString(d.Name)
	for _, p := range d.Policies {
		fmt.Fprintf(&text, "\n  %s", p.Kind.Name)
		for _, s := range p.Settings {
			fmt.Fprintf(&text, " %v", s)
		}
	}
	if !d.Idempotent {
		text.WriteString("\n  not idempotent")
	}
	return text.String()
}

// String returns the pipeline's [Description] as text.
func (p *Pipeline) String() string { return p.Describe().String() }
