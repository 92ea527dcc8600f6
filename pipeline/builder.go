package pipeline

import "slices"

// A Builder collects the parts of a [Pipeline]. Its methods change it and
// return it. It is not safe for concurrent use.
type Builder struct {
	name, key string
	policies  []Policy
	observers []Observer
	classify  func(error) Class
	// idempotent is nil until Idempotent is called.
	idempotent *bool
	afresh     []Kind
}

// New starts a pipeline. The name is that of the dependency, and appears in
// errors, logs and telemetry, so a program should have few.
func New(name string) *Builder { return &Builder{name: name} }

// Name returns the name given to [New].
func (b *Builder) Name() string { return b.name }

// Use adds policies, in any order. Two of one kind is an error from Build.
// A policy given to several builders shares its state among their pipelines.
func (b *Builder) Use(p ...Policy) *Builder {
	b.policies = append(b.policies, p...)
	return b
}

// Replace is Use, but drops any earlier policy of the same kind, with all its
// settings. To change one setting of a preset, use policies.Extend.
func (b *Builder) Replace(p ...Policy) *Builder {
	for _, policy := range p {
		if !isNil(policy) {
			b.Without(policy.Kind())
		}
	}
	return b.Use(p...)
}

// Without removes the policies of these kinds, as in Without(retry.Kind).
func (b *Builder) Without(k ...Kind) *Builder {
	for _, kind := range k {
		b.policies = slices.DeleteFunc(b.policies, isKind(kind))
	}
	return b
}

// Policies returns those given so far, outermost first.
func (b *Builder) Policies() []Policy { return b.ordered() }

// Afresh makes [Pipeline.Update] install the policies of these kinds as they
// are, and leave the running ones untouched. It is for a pipeline that starts
// or stops sharing a policy with another.
func (b *Builder) Afresh(k ...Kind) *Builder {
	b.afresh = append(b.afresh, k...)
	return b
}

// Observe adds observers. Each sees every event.
func (b *Builder) Observe(o ...Observer) *Builder {
	b.observers = append(b.observers, o...)
	return b
}

// Classify sets a function that says what errors mean, for code that cannot
// mark its own. It is asked after [Expected] and the caller's context, and
// before the other marks, though it cannot undo [NoRetry]. It never sees nil.
func (b *Builder) Classify(classify func(error) Class) *Builder {
	b.classify = classify
	return b
}

// Idempotent says whether the pipeline's functions are safe to run twice. If
// they are not, an error that shows that the answer was lost, such as a timeout
// or a reset, is retried only if it is marked with [Repeatable], or a classifier
// says so. It is true for [New], and false for the presets. [Pipeline.Update]
// changes it only if this method was called.
func (b *Builder) Idempotent(safe bool) *Builder {
	b.idempotent = &safe
	return b
}

// Key tells this pipeline from others of its name, such as one for each host.
// The key appears in errors and logs, and never in metrics.
func (b *Builder) Key(key string) *Builder {
	b.key = key
	return b
}

// Build returns the pipeline, or a [*BuildError] with every mistake. Changing
// the builder afterwards does not change the pipeline.
func (b *Builder) Build() (*Pipeline, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	p := &Pipeline{identity: identity{b.name, b.key}}
	p.plan.Store(&plan{pipeline: p, idempotent: true})
	p.install(b)
	for _, o := range b.observers {
		if d, ok := o.(DefaultObserver); !ok || !slices.ContainsFunc(b.observers, d.YieldsTo) {
			p.Attach(o)
		}
	}
	return p, nil
}

func (b *Builder) ordered() []Policy {
	policies := slices.DeleteFunc(slices.Clone(b.policies), isNil)
	slices.SortStableFunc(policies, func(x, y Policy) int { return x.Kind().compare(y.Kind()) })
	return policies
}

func isKind(k Kind) func(Policy) bool {
	return func(p Policy) bool { return !isNil(p) && p.Kind() == k }
}
