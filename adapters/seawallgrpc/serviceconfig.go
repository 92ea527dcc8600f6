package seawallgrpc

import (
	"context"
	"reflect"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// retriesExhausted begins an error of gRPC's that has no type to tell it by.
const retriesExhausted = "max retries exhausted"

// configDeadline is when the service config's timeout for the method passes.
// It covers the whole call, yet gRPC would start it anew for each attempt.
func (c *call) configDeadline() (time.Time, bool) {
	if c.cc == nil {
		return time.Time{}, false
	}
	timeout := c.cc.GetMethodConfig(c.method).Timeout
	if timeout == nil || *timeout < 0 {
		return time.Time{}, false
	}
	return c.began.Add(*timeout), true
}

// withConfigDeadline bounds the call, and also each attempt, because a channel
// has no service config until its first attempt has resolved the target.
func (c *call) withConfigDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := c.configDeadline(); ok {
		return context.WithDeadline(ctx, deadline)
	}
	return ctx, func() {}
}

// configForbidsRetry reports whether another attempt, after wait, would go
// beyond the service config's timeout or its retry policy.
func (c *call) configForbidsRetry(err error, code codes.Code, wait time.Duration) bool {
	if deadline, ok := c.configDeadline(); ok && time.Until(deadline) <= wait {
		return true
	}
	// The text is the only sign of a policy from xDS, which the config does not show.
	return c.grpcRetries(code) || strings.HasPrefix(err.Error(), retriesExhausted)
}

// grpcRetries reports whether gRPC retries code by itself. It has then made
// every attempt that its policy and retryThrottling allow.
func (c *call) grpcRetries(code codes.Code) bool {
	if c.cc == nil {
		return false
	}
	policy := c.cc.GetMethodConfig(c.method).RetryPolicy
	return policy != nil && policy.RetryableStatusCodes[code] && !retryDisabled(c.cc)
}

// retryDisabled reports whether cc was made with [grpc.WithDisableRetry]. gRPC
// has no way to ask, and a throttled call looks just the same. Should the field
// move, the answer is no, which errs toward fewer attempts.
func retryDisabled(cc *grpc.ClientConn) bool {
	options := reflect.ValueOf(cc).Elem().FieldByName("dopts")
	if options.Kind() != reflect.Struct {
		return false
	}
	disabled := options.FieldByName("disableRetry")
	return disabled.Kind() == reflect.Bool && disabled.Bool()
}
