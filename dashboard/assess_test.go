package dashboard_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestAFullBulkheadIsTroubleOnlyOnceItTurnsCallsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		p, h := register(t, r, "printer", bulkhead.New(bulkhead.Config{MaxConcurrent: 1})), dashboard.New(r)
		running := testkit.Start(t.Context(), p)
		stateOf(h).has(t, "summary", "printer is healthy")
		testkit.Repeat(t.Context(), p, 1, testkit.Succeed)
		stateOf(h).has(t, "summary", "printer has a full bulkhead (1 in use, 0 queued)")
		stateOf(h).first().has(t, "last_refusal.type", "bulkhead_full", "last_error", "")
		testkit.Is(t, running.End(nil))
	})
}

func TestAKeyWithNoRetryBudgetIsShownBetweenCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		g, err := keyed.New(func(string) *pipeline.Builder {
			return pipeline.New("hooks").Use(retry.New(retry.Config{Budget: retry.Budget{Burst: 1, PerSecond: 0.001}}))
		}, keyed.Config{})
		testkit.Is(t, errors.Join(err, r.RegisterGroup(g)))
		acme, err := g.Pipeline("acme")
		testkit.Is(t, err)
		testkit.Repeat(t.Context(), acme, 1, testkit.Fail)
		stateOf(dashboard.New(r)).has(t, "summary", "hooks has trouble with 1 of 1 key: acme has no retry budget left")
	})
}

func TestTheEmptyKeyHasAName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		testkit.Repeat(t.Context(), registerHooks(t, r, 1)(""), 1, testkit.Fail)
		stateOf(dashboard.New(r)).first().has(t, "keys.worst.0.key", "",
			"keys.worst.0.summary", "(empty) has been open for 0 s; 0 calls refused; next probe in 1 min")
	})
}

func TestACircuitThatNobodyCallsDoesNotHideAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		host := registerHooks(t, r, 10)
		testkit.Repeat(t.Context(), register(t, r, "archive", touchy()), 1, testkit.Fail)
		testkit.Repeat(t.Context(), host("gone"), 1, testkit.Fail)
		time.Sleep(time.Hour)
		testkit.Repeat(t.Context(), register(t, r, "payments", touchy()), 1, testkit.Fail)
		h := dashboard.New(r)
		stateOf(h).has(t, "pipelines.0.name", "payments", "pipelines.1.name", "archive", "pipelines.2.status", "down")

		testkit.Repeat(t.Context(), host("live"), 1, testkit.Fail)
		stateOf(h).has(t, "pipelines.0.keys.worst.0.key", "live", "pipelines.1.name", "payments")
	})
}

func TestAGroupWithOnlyAnOverrideSortsAfterAnOutage(t *testing.T) {
	r := newRegistry(t)
	forced := touchy()
	g, err := keyed.New(func(string) *pipeline.Builder { return pipeline.New("hooks").Use(forced) }, keyed.Config{})
	testkit.Is(t, errors.Join(err, r.RegisterGroup(g)))
	_, err = g.Pipeline("acme")
	testkit.Is(t, err)
	forced.ForceOpen()
	testkit.Repeat(t.Context(), register(t, r, "payments", touchy()), 1, testkit.Fail)
	stateOf(dashboard.New(r)).has(t, "pipelines.0.name", "payments", "pipelines.1.status", "down")
}
