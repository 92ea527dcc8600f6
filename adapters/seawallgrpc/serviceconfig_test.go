package seawallgrpc_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func grpcRetries(attempts int) grpc.DialOption {
	return grpc.WithDefaultServiceConfig(fmt.Sprintf(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": %d,
		"initialBackoff": "0.01s", "maxBackoff": "0.01s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`, attempts))
}

func TestGRPCsOwnRetriesDoNotMultiplyWithOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := with(idempotent)
		s.dial = []grpc.DialOption{grpcRetries(4)}
		r := newRig(t, s, fails(errUnavailable))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.ran(t, 4)
	})
}

// throttled lets gRPC retry until it has lost five tokens.
var throttled = grpc.WithDefaultServiceConfig(`{
	"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 3, "retryableStatusCodes": ["UNAVAILABLE"],
		"initialBackoff": "0.01s", "maxBackoff": "0.01s", "backoffMultiplier": 1}}],
	"retryThrottling": {"maxTokens": 10, "tokenRatio": 0.1}}`)

func idempotentOver(dial ...grpc.DialOption) setup {
	s := with(idempotent)
	s.dial, s.policies = dial, []pipeline.Policy{neverOpens()}
	return s
}

func TestRetryThrottlingHolds(t *testing.T) {
	everyResendable(t, func(t *testing.T, send sender) {
		bare := serve(t, fails(errUnavailable))
		client, r := pb.NewTestServiceClient(bare.dial(t, throttled)), newRig(t, idempotentOver(throttled), fails(errUnavailable))
		for range 6 {
			_, _ = client.EmptyCall(t.Context(), new(pb.Empty))
			hasCode(t, send(t.Context(), r), codes.Unavailable)
		}
		bare.ran(t, 9)
		r.ran(t, 9)
	})
}

func TestWeRetryWhatGRPCDoesNot(t *testing.T) {
	testkit.Virtually(t, "a code that its policy leaves out", func(t *testing.T) {
		r := newRig(t, idempotentOver(throttled), fails(status.Error(codes.Internal, "")))
		hasCode(t, r.call(t.Context()), codes.Internal)
		r.retried(t, 2)
	})
	testkit.Virtually(t, "with its retries disabled", func(t *testing.T) {
		r := newRig(t, idempotentOver(throttled, grpc.WithDisableRetry()), fails(errUnavailable))
		hasCode(t, r.call(t.Context()), codes.Unavailable)
		r.retried(t, 2)
		r.ran(t, 3)
	})
}

func TestTheServiceConfigsTimeoutBoundsTheWholeCall(t *testing.T) {
	const limit = 300 * time.Millisecond
	config := grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "timeout": "0.3s"}]}`)
	for name, c := range map[string]struct {
		first handler
		want  codes.Code
		took  time.Duration
		runs  int
	}{
		"a hung server":    {hangs, codes.DeadlineExceeded, limit, 1},
		"a hung retry":     {fails(errUnavailable), codes.DeadlineExceeded, limit, 2},
		"too long to wait": {pushesBack(errUnavailable, "400"), codes.Unavailable, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			everyResendable(t, func(t *testing.T, send sender) {
				r := newRig(t, idempotentOver(config), inTurn(c.first, hangs))
				for _, which := range []string{"the call that resolves the config", "a later call"} {
					r.runs.Store(0)
					began := time.Now()
					hasCode(t, send(t.Context(), r), c.want)
					testkit.Equal(t, which, time.Since(began), c.took)
					r.ran(t, c.runs)
					r.slotsInUse(t, 0)
				}
			})
		})
	}
	testkit.Virtually(t, "under a hedge", func(t *testing.T) {
		s := idempotentOver(config)
		s.policies = append(s.policies, hedge.New(hedge.Config{Delay: limit / 2}))
		r, began := newRig(t, s, hangs), time.Now()
		hasCode(t, r.call(t.Context()), codes.DeadlineExceeded)
		testkit.Equal(t, "time", time.Since(began), limit)
	})
	testkit.Virtually(t, "unless the caller's is sooner", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), limit/2)
		defer cancel()
		r, began := newRig(t, idempotentOver(config), hangs), time.Now()
		hasCode(t, r.call(ctx), codes.DeadlineExceeded)
		testkit.Equal(t, "time", time.Since(began), limit/2)
	})
}
