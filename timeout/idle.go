package timeout

import (
	"errors"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// IdleKind is the idle timeout's kind.
var IdleKind = pipeline.Kind{Name: "timeout", Place: pipeline.PlaceAttemptTimeout.Inside()}

var eachEvent = scope{IdleKind, "idle", "Idle"}

// An IdleTimeout is the policy that [Idle] returns. The adapter that reads the
// stream enforces it.
type IdleTimeout struct{ *Timeout }

// Idle bounds each wait for more of a stream that the HTTP transport returns:
// server-sent events, or gRPC or Connect messages. Without it they may be idle
// for ever. Any byte ends the wait, a keep-alive comment too, and time that the
// caller spends not reading is not counted. A stream that stalls is a failure.
func Idle(d time.Duration) IdleTimeout { return IdleTimeout{newTimeout(&eachEvent, d)} }

// Err returns the error of a stalled stream, which matches [ErrExceeded].
func (t IdleTimeout) Err() error { return t.limit.Reason }

// Enter implements [pipeline.Policy].
func (t IdleTimeout) Enter(*pipeline.Call) (pipeline.Ticket, error) { return 0, nil }

// Exit implements [pipeline.Policy].
func (t IdleTimeout) Exit(*pipeline.Call, pipeline.Ticket) {}

// Revise implements [pipeline.Reviser].
func (t IdleTimeout) Revise(c *pipeline.Call, _ pipeline.Ticket) {
	if errors.Is(c.Result().Err, t.Err()) {
		t.report(c)
	}
}
