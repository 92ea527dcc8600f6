package seawallgrpc_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// Every time is a whole second, so that ends of all sorts fall together.
func TestAStormOfWritesRepeatsNoneAndLeavesNothing(t *testing.T) {
	for name, options := range map[string][]seawallgrpc.Option{"quiet": nil, "bounded": {boundedSilence}} {
		testkit.Virtually(t, name, func(t *testing.T) {
			var effects [600]atomic.Int32
			outcomes := []handler{answers, hangs, fails(errUnavailable), sends(1, time.Second, fails(errUnavailable))}
			r := newRig(t, setup{options: options, policies: []pipeline.Policy{
				breaker.New(breaker.Config{ConsecutiveFailures: 2 * len(effects)}),
			}}, func(ss grpc.ServerStream, run int) error {
				if run%3 == 0 {
					return pushesBack(errUnavailable, "1000")(ss, run)
				}
				id, _ := strconv.Atoi(metadata.ValueFromIncomingContext(ss.Context(), "id")[0])
				effects[id].Add(1)
				return outcomes[id%len(outcomes)](ss, run)
			})

			var callers sync.WaitGroup
			for id := range effects {
				callers.Go(func() { r.callAtRandom(t, id) })
			}
			callers.Wait()
			r.slotsInUse(t, 0)
			for id := range effects {
				if n := effects[id].Load(); n > 1 {
					t.Errorf("write %d ran %d times", id, n)
				}
			}
		})
	}
}

func (r *rig) callAtRandom(t *testing.T, id int) {
	random := rand.New(rand.NewPCG(1, uint64(id)))
	seconds := func() time.Duration { return time.Duration(random.IntN(4)) * time.Second }
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(t.Context(), "id", strconv.Itoa(id)), time.Second+seconds())
	defer cancel()
	defer time.AfterFunc(2*seconds(), cancel).Stop()

	var got targets
	var err error
	if kind := []string{"unary", "server", "client", "two-way"}[random.IntN(4)]; kind == "unary" {
		err = r.call(ctx, got.options()...)
	} else if stream, openErr := r.open(ctx, kind, got.options()...); openErr != nil {
		err = openErr
	} else {
		if random.IntN(3) == 0 {
			go func() { _, _ = stream.Header() }()
		}
		time.Sleep(seconds())
		if random.IntN(4) > 0 {
			_, err = drain(stream)
		}
	}
	switch status.Code(err) {
	case codes.OK, codes.Unavailable, codes.Canceled, codes.DeadlineExceeded:
	default:
		t.Errorf("call %d: %v", id, err)
	}
}
