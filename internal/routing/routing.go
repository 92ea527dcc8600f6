// Package routing is what a policy that chooses among targets has to say to the
// other policies, and what the adapters have to say to it.
package routing

import (
	"context"
	"errors"

	"github.com/seawall-go/seawall/pipeline"
)

// A Router is a policy that sends each attempt to one of several targets.
type Router interface {
	// HasSpare reports whether the call could go to a target that has neither
	// failed nor fallen silent since its last success.
	HasSpare(*pipeline.Call) bool
	// Detour tells where the call's next attempt would go, if it may move.
	Detour(*pipeline.Call) Detour
	// MayMove reports whether the call may leave the target of its latest attempt.
	MayMove(*pipeline.Call) bool
}

// A Detour is how a call's next attempt would differ from those that failed.
type Detour uint8

const (
	// None means that it would go to the same place, or to no better one.
	None Detour = iota
	// Elsewhere means a target that is in use, and that the call has not tried.
	Elsewhere
	// AroundFault is Elsewhere, to a spare, from a target that is set aside.
	AroundFault
)

// HasSpare asks the Router further in, if there is one.
func HasSpare(c *pipeline.Call) (has bool) {
	pipeline.Ask(c, func(r Router) { has = r.HasSpare(c) })
	return has
}

// DetourOf asks the Router further in, if there is one.
func DetourOf(c *pipeline.Call) (d Detour) {
	pipeline.Ask(c, func(r Router) {
		if r.MayMove(c) {
			d = r.Detour(c)
		}
	})
	return d
}

// AtFaultyTarget reports whether the call's latest attempt went to a target that
// is set aside, while another is well.
func AtFaultyTarget(c *pipeline.Call) (at bool) {
	pipeline.Ask(c, func(r Router) { at = r.Detour(c) == AroundFault })
	return at
}

// ErrThrottled is matched by an adapter's error for an answer that says that the
// caller has sent too much.
var ErrThrottled = errors.New("throttled")

// A Hint is what an adapter knows of a call.
type Hint uint8

const (
	// Bypass marks a call that is for none of the targets.
	Bypass Hint = iota + 1
	// Write marks a call that a failed probe could lose.
	Write
	// Stay marks a Write that may have run, and that only the same target can
	// tell from a new one.
	Stay
)

// A Hinter is an adapter's call. Its hint may change from one attempt to the next.
type Hinter interface{ Hint() Hint }

// hintKey keeps a hint from the routers of other pipelines under one context.
type hintKey[R comparable] struct{ router R }

// WithHint returns a context whose calls carry a hint for r, a [Router].
func WithHint[R comparable](ctx context.Context, r R, h Hinter) context.Context {
	return context.WithValue(ctx, hintKey[R]{r}, h)
}

// HintFor returns the hint that ctx has for r, or zero.
func HintFor[R comparable](ctx context.Context, r R) Hint {
	if h, ok := ctx.Value(hintKey[R]{r}).(Hinter); ok {
		return h.Hint()
	}
	return 0
}
