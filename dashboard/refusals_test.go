package dashboard_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestPipelinesThatShareABreakerEachCountTheirOwnRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, r := t.Context(), newRegistry(t)
		shared := breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Minute, RampUp: time.Minute})
		a, b, h := register(t, r, "a", shared), register(t, r, "b", shared), dashboard.New(r)
		testkit.Repeat(ctx, a, 1+100, testkit.Fail)
		testkit.Repeat(ctx, b, 7, testkit.Fail)
		late := dashboard.New(r)
		stateOf(h).has(t, "pipelines.0.circuit.outage.refused", "100", "pipelines.0.circuit.shared", `{"others":1,"names":["b"]}`,
			"pipelines.1.summary", "b has been open for 0 s; 7 calls refused; next probe in 1 min")
		stateOf(late).has(t, "summary", "a has been open for 0 s; 107 calls refused among all that share its circuit; next probe in 1 min")

		// Neither the last outage nor the ramp after it counts toward the next.
		time.Sleep(time.Minute)
		testkit.Repeat(ctx, a, 10, testkit.Succeed)
		for shared.State() == breaker.Closed {
			testkit.Repeat(ctx, a, 1, testkit.Fail)
		}
		testkit.Repeat(ctx, b, 2, testkit.Fail)
		stateOf(late).has(t, "pipelines.0.circuit.outage.refused", "0", "pipelines.1.circuit.outage.refused", "2")

		shared.ForceOpen()
		testkit.Repeat(ctx, a, 3, testkit.Fail)
		stateOf(h).has(t, "pipelines.0.circuit.override.refused", "3",
			"pipelines.1.circuit.override.refused", "0", "pipelines.1.circuit.outage.refused", "2")
		shared.ForceOpen()
		stateOf(h).has(t, "pipelines.0.circuit.override.refused", "0")

		shared.Reset()
		shared.ForceOpen()
		testkit.Repeat(ctx, a, 4, testkit.Fail)
		stateOf(h).has(t, "pipelines.0.circuit.outage.refused", "4", "pipelines.1.circuit.outage.refused", "0")
	})
}

func TestAnOverrideDoesNotClaimTheRefusalsOfAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := newRegistry(t), touchy()
		crm := register(t, r, "crm", b)
		testkit.Repeat(t.Context(), crm, 1+500, testkit.Fail)
		time.Sleep(time.Second)
		b.ForceOpen()
		testkit.Repeat(t.Context(), crm, 2, testkit.Fail)
		stateOf(dashboard.New(r)).first().has(t, "circuit.outage.refused", "500", "circuit.outage.cause", "consecutive_failures",
			"summary", "crm was forced open 0 s ago; 2 calls refused; no probes until it is reset")
	})
}
