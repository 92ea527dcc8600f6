// Package plain_test times the breaker beside gobreaker as a user would: default
// settings, and no harness between the loop and the call. The report runs it
// with -cpu 1.
package plain_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

var errDown = errors.New("down")

func BenchmarkSuccess(b *testing.B) { compare(b, nil, nil, nil) }

func BenchmarkRefusal(b *testing.B) { compare(b, errDown, breaker.ErrOpen, gobreaker.ErrOpenState) }

// compare times calls whose function returns result, and checks how they end.
func compare(b *testing.B, result, ours, theirs error) {
	const toOpen = 100
	b.Run("seawall", func(b *testing.B) {
		p, err := pipeline.New("bench").Use(breaker.New(breaker.Config{OpenFor: time.Hour})).Build()
		if err != nil {
			b.Fatal(err)
		}
		ctx, fn := context.Background(), func(context.Context) error { return result }
		for range toOpen {
			_ = p.Do(ctx, fn)
		}
		for b.Loop() {
			err = p.Do(ctx, fn)
		}
		if !errors.Is(err, ours) {
			b.Fatalf("got %v, want %v", err, ours)
		}
	})
	b.Run("gobreaker", func(b *testing.B) {
		cb := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{Timeout: time.Hour})
		fn := func() (struct{}, error) { return struct{}{}, result }
		for range toOpen {
			_, _ = cb.Execute(fn)
		}
		var err error
		for b.Loop() {
			_, err = cb.Execute(fn)
		}
		if !errors.Is(err, theirs) {
			b.Fatalf("got %v, want %v", err, theirs)
		}
	})
}
