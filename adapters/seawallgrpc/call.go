package seawallgrpc

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/seawall-go/seawall/pipeline"
)

// A call is what the attempts at one RPC share.
type call struct {
	*settings
	ctx        context.Context // the caller's, with the service config's timeout
	cancel     context.CancelFunc
	cc         *grpc.ClientConn
	method     string
	began      time.Time
	idempotent bool
	// mayHaveRun counts the attempts sent, less those known to have done nothing.
	mayHaveRun int32 //nolint:modernize // a call is copied before its first attempt, which atomic.Int32 forbids
	// options go to every attempt. targets are those through which the caller
	// hears how the call ended: they are kept back, and told once.
	options, targets []grpc.CallOption
}

// newCall returns a call that must be cancelled once it is over.
func (s *settings) newCall(ctx context.Context, cc *grpc.ClientConn, method string, options []grpc.CallOption) call {
	c := call{settings: s, cc: cc, method: method, began: time.Now(), options: options}
	c.ctx, c.cancel = c.withConfigDeadline(ctx)
	c.idempotent = slices.ContainsFunc(options, isA[idempotentCall]) ||
		s.idempotentMethods.has(method) || declaredLevel(method) != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
	if slices.ContainsFunc(options, isTarget) {
		c.options = slices.DeleteFunc(slices.Clone(options), isTarget)
		c.targets = slices.DeleteFunc(slices.Clone(options), func(o grpc.CallOption) bool { return !isTarget(o) })
	}
	return c
}

func isTarget(o grpc.CallOption) bool {
	switch o.(type) {
	case grpc.HeaderCallOption, grpc.TrailerCallOption, grpc.PeerCallOption, grpc.OnFinishCallOption:
		return true
	}
	return false
}

func isA[T grpc.CallOption](o grpc.CallOption) bool {
	_, ok := o.(T)
	return ok
}

// isCallersRetry reports whether an interceptor further out has tried this call
// before. go-grpc-middleware says so, by one key in version 2 and another in 1.
func (c *call) isCallersRetry() bool {
	md, _ := metadata.FromOutgoingContext(c.ctx)
	return len(md["x-retry-attempt"]) > 0 || len(md["x-retry-attempty"]) > 0
}

// finalError is a pipeline's error as the caller gets it. It keeps its marks,
// so that a pipeline further out does not repeat a write either.
func (c *call) finalError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, pipeline.ErrRejected) {
		redial(c.cc) // so that the circuit's next probe finds a connection
		if c.isCallersRetry() {
			err = pipeline.Ran(err)
		}
	}
	return &statusError{finalStatus(err), err}
}

// conclude tells the caller's targets of the call's error, and of the attempt
// that it ended with, which is nil if there was none. It returns err.
func (c *call) conclude(last *attempt, err error) error {
	for _, target := range c.targets {
		if last == nil || !last.opened() { // gRPC leaves them alone too
			break
		}
		switch t := target.(type) {
		case grpc.HeaderCallOption:
			*t.HeaderAddr = last.header
		case grpc.TrailerCallOption:
			*t.TrailerAddr = last.trailer
		case grpc.PeerCallOption:
			*t.PeerAddr = last.peer
		}
	}
	for _, target := range c.targets {
		if t, ok := target.(grpc.OnFinishCallOption); ok {
			t.OnFinish(err)
		}
	}
	return err
}
