// Package standin lets a cache tell the pipelines under it whether it has a value
// to stand in for a call's, which decides whether that call is worth holding.
package standin

import "context"

type key struct{}

// With returns a context that says whether a stand-in is ready.
func With(ctx context.Context, ready bool) context.Context {
	return context.WithValue(ctx, key{}, ready)
}

// Ready returns what the innermost With said, or false if there was none.
func Ready(ctx context.Context) (ready, said bool) {
	ready, said = ctx.Value(key{}).(bool)
	return ready, said
}
