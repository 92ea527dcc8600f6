package seawallgrpc

import (
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/seawall-go/seawall/adapters/internal/resend"
)

// An attempt is what gRPC reports about one try at a call.
type attempt struct {
	send            resend.Send
	header, trailer metadata.MD
	peer            peer.Peer
	finished        atomic.Bool
	room            [5]grpc.CallOption // for its options, to spare an allocation
}

// begin readies a to be sent, and returns the options to send it with. onFinish
// must set a.finished.
func (c *call) begin(a *attempt, onFinish func(error)) []grpc.CallOption {
	c.countRuns(1)
	a.send, a.peer.Addr = resend.Begin(c.ctx, c.idempotent), noPeer{}
	options := append(append(a.room[:0], c.options...), grpc.Peer(&a.peer), grpc.Trailer(&a.trailer), grpc.OnFinish(onFinish))
	if slices.ContainsFunc(c.targets, isA[grpc.HeaderCallOption]) {
		options = append(options, grpc.Header(&a.header))
	}
	return options
}

// opened reports whether gRPC opened a stream on a connection. It fills in the
// peer then and only then, even if a later retry of its own found no connection.
func (a *attempt) opened() bool { return a.peer.Addr != noPeer{} }

// neverLeft reports whether gRPC itself ended the attempt without opening a
// stream. The lack of a peer alone is no proof: an interceptor further in may
// have dropped our options, or have made the call in some other way.
func (a *attempt) neverLeft() bool { return a.finished.Load() && !a.opened() }

// noPeer is the address until gRPC gives one, which could be nil.
type noPeer struct{}

func (noPeer) Network() string { return "" }
func (noPeer) String() string  { return "" }
