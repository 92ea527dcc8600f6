// Package testkit holds what the tests of many packages need.
package testkit

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
)

// ErrDown is the error of a failing dependency.
var ErrDown = errors.New("down")

// Build builds b, or fails the test.
func Build(tb testing.TB, b *pipeline.Builder) *pipeline.Pipeline {
	tb.Helper()
	p, err := b.Build()
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// Recorded returns a pipeline named "dep", and a record of what it does.
func Recorded(tb testing.TB, policies ...pipeline.Policy) (*pipeline.Pipeline, *pipelinetest.Recorder) {
	tb.Helper()
	r := new(pipelinetest.Recorder)
	return Build(tb, pipeline.New("dep").Use(policies...).Observe(r)), r
}

// Succeed is a healthy dependency.
func Succeed(context.Context) error { return nil }

// Fail is a dependency that is down.
func Fail(context.Context) error { return ErrDown }

// Hang is a dependency that never answers.
func Hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// After is a dependency that answers with err after d, unless its context ends.
func After(d time.Duration, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Repeat makes n calls, whatever becomes of them.
func Repeat(ctx context.Context, p *pipeline.Pipeline, n int, fn func(context.Context) error) {
	for range n {
		_ = p.Do(ctx, fn)
	}
}

// A Pending is a call on another goroutine, whose function waits to be told
// how to end. It is for use under testing/synctest.
type Pending struct {
	answer, result chan error
	ran            chan struct{}
}

// Start begins a call, and returns once it is blocked or over.
func Start(ctx context.Context, p *pipeline.Pipeline) *Pending {
	c := &Pending{make(chan error, 1), make(chan error, 1), make(chan struct{}, 1)}
	go func() {
		c.result <- p.Do(ctx, func(ctx context.Context) error {
			select {
			case c.ran <- struct{}{}:
			default:
			}
			select {
			case err := <-c.answer:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	synctest.Wait()
	return c
}

// Ran reports whether the function has started.
func (c *Pending) Ran() bool { return len(c.ran) > 0 }

// Over reports whether the call has returned, and its error is yet to be taken.
func (c *Pending) Over() bool { return len(c.result) > 0 }

// End makes the function return err, and returns the call's error.
func (c *Pending) End(err error) error {
	c.answer <- err
	return c.Wait()
}

// Wait returns the call's error, once all that follows from it has settled.
func (c *Pending) Wait() error {
	defer synctest.Wait()
	return <-c.result
}

// Is fails the test unless err matches every target. With none, err must be nil.
func Is(tb testing.TB, err error, targets ...error) {
	tb.Helper()
	if len(targets) == 0 && err != nil {
		tb.Fatalf("got error %q, want none", err)
	}
	for _, target := range targets {
		if !errors.Is(err, target) {
			tb.Fatalf("got error %v, want one that matches %q", err, target)
		}
	}
}

// IsNot fails the test if err matches any target.
func IsNot(tb testing.TB, err error, targets ...error) {
	tb.Helper()
	for _, target := range targets {
		if errors.Is(err, target) {
			tb.Fatalf("got error %q, which must not match %q", err, target)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Level returns a policy's present level of a name.
func Level(tb testing.TB, l pipeline.Leveler, name string) int64 {
	tb.Helper()
	for _, level := range l.Levels() {
		if level.Name == name {
			return level.Value
		}
	}
	tb.Fatalf("no level named %q", name)
	return 0
}

// MistakenFields returns the fields that Build finds wrong in a policy, in
// order, with a space between each two. There must be some.
func MistakenFields(tb testing.TB, policy pipeline.Policy) string {
	tb.Helper()
	invalid, ok := errors.AsType[*pipeline.BuildError](pipeline.New("dep").Use(policy).Validate())
	if !ok {
		tb.Fatal("the policy has no mistake")
	}
	var fields []string
	for _, m := range invalid.Mistakes {
		fields = append(fields, m.Field)
	}
	return strings.Join(fields, " ")
}

// Panics runs f, and returns the value that it panicked with, or nil.
func Panics(f func()) (v any) {
	defer func() { v = recover() }()
	f()
	return nil
}
