package seawallgrpc_test

import (
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/seawall-go/seawall/adapters/seawallgrpc"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func TestOurOwnResendNeverTurnsAWriteIntoAConflict(t *testing.T) {
	for _, code := range []codes.Code{codes.AlreadyExists, codes.Aborted} {
		conflicts := fails(status.Error(code, "taken"))
		for name, c := range map[string]struct {
			handler handler
			own     bool
		}{
			"at once":             {conflicts, false},
			"after being shed":    {inTurn(pushesBack(errUnavailable, "1"), conflicts), false},
			"after a conflict":    {inTurn(pushesBack(status.Error(code, ""), "1"), conflicts), false},
			"after a lost answer": {inTurn(fails(errUnavailable), conflicts), true},
			"after a timeout":     {inTurn(hangs, conflicts), true},
			"again, after a loss": {inTurn(fails(errUnavailable), pushesBack(status.Error(code, ""), "1"), conflicts), true},
		} {
			t.Run(code.String()+" "+name, func(t *testing.T) {
				everyResendable(t, func(t *testing.T, send sender) {
					r := newRig(t, with(idempotent, seawallgrpc.WithBoundedSilence(wholeService)), c.handler)
					err := send(t.Context(), r)
					if !c.own {
						hasCode(t, err, code)
						return
					}
					hasCode(t, err, codes.Unknown)
					testkit.Is(t, err, seawallgrpc.ErrConflictAfterRetry)
					testkit.Equal(t, "an answer", pipeline.IsExpected(err), false)
					r.circuitIs(t, breaker.Closed)
				})
			})
		}
	}
}

func TestAResentReadGetsItsConflict(t *testing.T) {
	testkit.Is(t, registerStock())
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, setup{}, inTurn(hangs, fails(status.Error(codes.Aborted, ""))))
		hasCode(t, r.conn.Invoke(t.Context(), "/shop.Stock/Get", new(pb.Empty), new(pb.Empty)), codes.Aborted)
	})
}
