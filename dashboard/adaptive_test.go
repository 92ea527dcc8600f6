package dashboard_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
)

func adaptive() *breaker.Breaker { return breaker.New(breaker.Config{Adaptive: true}) }

func TestAHoldIsToldInASentence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, r := t.Context(), newRegistry(t)
		orders, h := register(t, r, "orders", adaptive()), dashboard.New(r)
		stateOf(h).first().has(t, "circuit.learnt", "")
		testkit.Repeat(ctx, orders, 100, testkit.After(31*time.Millisecond, nil))
		stateOf(h).first().has(t, "status", "healthy", "circuit.learnt.answer", "0.031")

		var calls []*testkit.Pending
		start := func(n int) {
			for range n {
				calls = append(calls, testkit.Start(ctx, orders))
			}
		}
		start(4)
		time.Sleep(500 * time.Millisecond)
		start(1 + 158) // the first is a trial
		stateOf(h).first().has(t, "status", "degraded", "state", "closed", "circuit.suspicion.overdue", "4",
			"summary", "orders usually answers in 31 ms; nothing has come back for 0.4 s; holding 158 calls")

		for _, call := range calls {
			testkit.Is(t, call.End(nil))
		}
		stateOf(h).first().has(t, "summary", "orders is healthy", "circuit.held", "")
	})
}

func TestAKeyIsShownFromASuspicionToItsOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		g, err := keyed.New(func(string) *pipeline.Builder { return pipeline.New("hooks").Use(adaptive()) }, keyed.Config{})
		testkit.Is(t, errors.Join(err, r.RegisterGroup(g)))
		acme, err := g.Pipeline("acme")
		testkit.Is(t, err)
		h := dashboard.New(r)
		testkit.Repeat(t.Context(), acme, 100, testkit.After(1200*time.Millisecond, nil))
		testkit.Repeat(t.Context(), acme, 4, testkit.Fail)
		time.Sleep(time.Second)
		stateOf(h).has(t, "summary",
			"hooks has trouble with 1 of 1 key: acme usually answers in 1.2 s; no attempt has succeeded for 1.0 s; an outage is suspected")

		time.Sleep(time.Second)
		testkit.Repeat(t.Context(), acme, 1, testkit.Fail)
		document(stateOf(h).at("pipelines.0.keys.worst.0")).has(t, "status", "down", "circuit.suspicion", "",
			"circuit.outage.cause", "all_failing", "circuit.outage.suspicion.failed", "5")
	})
}
