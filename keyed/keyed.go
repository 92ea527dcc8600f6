// Package keyed keeps one pipeline for each host, tenant or endpoint, so that
// trouble with one leaves the others alone.
package keyed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/pipeline"
)

// Config is a group's settings. A zero field means its default.
type Config struct {
	// MaxKeys is the most pipelines that the group keeps. The default is 1000.
	MaxKeys int
}

// OverflowKey is the key of the pipeline that new keys share while every one
// that the group keeps is busy or has an open circuit.
const OverflowKey = "(overflow)"

// A Recipe returns a new builder for a key. The policies that it makes are that
// key's own; any that it hands out again, such as one bulkhead for all, are
// shared. Every builder has the same name, so that keys add no metric series.
// It must not use the group.
type Recipe func(key string) *pipeline.Builder

// A Group makes pipelines on demand, and keeps a bounded number of them. To
// make room it drops one that has not been asked for lately, and only one whose
// own policies are idle (see [pipeline.Idler]): making room never hands out
// fresh slots or closes a circuit. Keys that are failing go last. It is safe
// for concurrent use.
type Group struct {
	name    string
	maxKeys int
	members sync.Map // key to *member

	mu         sync.Mutex
	recipe     Recipe
	standIns   map[pipeline.Policy]pipeline.Policy // running ones, for those that recipe shares
	cautious   bool                                // keys are not idempotent, unless recipe says so
	observers  []pipeline.Observer
	ring       []*member
	hand       int  // the next in ring to be considered for dropping
	crowded    bool // the last search for room found none
	failing    int  // members that were, when last considered
	drops      int64
	lastDrop   time.Time
	overflow   *pipeline.Pipeline
	overflowed bool // overflow has been handed out
	dropped    *dropped
}

// New returns an empty group. It tries the recipe once, with [OverflowKey], and
// reports any mistake in that or in c.
func New(recipe Recipe, c Config) (*Group, error) {
	b := recipe(OverflowKey).Key(OverflowKey)
	overflow, err := b.Build()
	if err != nil {
		return nil, err
	}
	var mistakes check.Mistakes
	if check.NotNegative(&mistakes, "MaxKeys", c.MaxKeys); mistakes != nil {
		return nil, &pipeline.BuildError{Pipeline: overflow.Name(), Mistakes: mistakes}
	}
	return &Group{
		name: overflow.Name(), maxKeys: cmp.Or(c.MaxKeys, 1000), recipe: recipe, overflow: overflow,
		dropped: &dropped{changed: map[string]*pipeline.Pipeline{}},
	}, nil
}

// Name returns the name that the group's pipelines share.
func (g *Group) Name() string { return g.name }

// Pipeline returns the pipeline for key. Ask for each call; it is cheap. It
// fails only if the recipe has a mistake for this key.
func (g *Group) Pipeline(key string) (*pipeline.Pipeline, error) {
	if p := g.find(key); p != nil {
		return p, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.takeBack()
	if p := g.find(key); p != nil {
		return p, nil
	}
	p := g.dropped.find(key)
	at, ok := g.vacancy()
	switch {
	case !ok || key == OverflowKey:
		g.overflowed = g.overflowed || p == nil
		return cmp.Or(p, g.overflow), nil
	case p == nil:
		var err error
		if p, err = g.build(strings.Clone(key)); err != nil { // key may be part of something large
			return nil, err
		}
	}
	g.keep(p, at)
	return p, nil
}

// Lookup returns the pipeline that key has, if it has one. It is for looking
// on: it makes none, and does not count as use.
func (g *Group) Lookup(key string) (*pipeline.Pipeline, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if key == OverflowKey && g.overflowed {
		return g.overflow, true
	}
	found, _ := g.members.Load(key)
	if m, ok := found.(*member); ok {
		return m.pipeline, true
	}
	p := g.dropped.find(key)
	return p, p != nil
}

func (g *Group) find(key string) *pipeline.Pipeline {
	found, _ := g.members.Load(key)
	m, ok := found.(*member)
	if !ok {
		return nil
	}
	if !m.asked.Load() {
		m.asked.Store(true)
	}
	return m.pipeline
}

func (g *Group) build(key string) (*pipeline.Pipeline, error) {
	b := g.builder(key)
	if err := g.checkName(b); err != nil {
		return nil, err
	}
	return b.Key(key).Observe(g.observers...).Build()
}

func (g *Group) checkName(b *pipeline.Builder) error {
	if b.Name() != g.name {
		return fmt.Errorf("keyed: the recipe of group %q made a pipeline named %q: use one name for every key", g.name, b.Name())
	}
	return nil
}

// Pipelines returns those that the group keeps, in order of key. The one for
// [OverflowKey] is among them once it has been handed out.
func (g *Group) Pipelines() []*pipeline.Pipeline {
	g.mu.Lock()
	g.takeBack()
	all := append(g.kept(), g.dropped.held()...)
	if g.overflowed {
		all = append(all, g.overflow)
	}
	g.mu.Unlock()
	slices.SortFunc(all, func(a, b *pipeline.Pipeline) int { return cmp.Compare(a.Key(), b.Key()) })
	return all
}

// Describe returns the policies and settings that the recipe gives [OverflowKey].
func (g *Group) Describe() pipeline.Description { return g.overflow.Describe() }

// Policies returns the policies that the recipe gave [OverflowKey]. Any of them
// that another key has too is shared by the group.
func (g *Group) Policies() []pipeline.Policy { return g.overflow.Policies() }

func (g *Group) kept() []*pipeline.Pipeline {
	kept := make([]*pipeline.Pipeline, len(g.ring), len(g.ring)+1)
	for i, m := range g.ring {
		kept[i] = m.pipeline
	}
	return kept
}

// alive returns every pipeline that a caller could be using.
func (g *Group) alive() []*pipeline.Pipeline {
	return append(append(g.kept(), g.overflow), g.dropped.all()...)
}

// Attach adds an observer to every pipeline of the group, present and future.
func (g *Group) Attach(o pipeline.Observer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.observers = append(g.observers, o)
	for _, p := range g.alive() {
		p.Attach(o)
	}
}
