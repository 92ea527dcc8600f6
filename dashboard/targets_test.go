package dashboard_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/retry"
)

func TestTargetsAreShownWithoutTheirCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		targets := failover.New(failover.Config{Targets: []string{"https://app:secret@eu.example/secret?key=secret", "https://us.example"}})
		p, h := register(t, r, "orders", targets, retry.New(retry.Config{})), dashboard.New(r, dashboard.WithErrorText())
		testkit.Repeat(t.Context(), p, 15, func(ctx context.Context) error {
			return map[bool]error{true: testkit.ErrDown}[strings.Contains(failover.Target(ctx), "eu.")]
		})
		state := stateOf(h)
		state.has(t, "summary", "orders has set aside https://eu.example (failing)")
		state.first().has(t, "status", "degraded", "targets.0.state", "set_aside", "targets.0.cause", "failing", "targets.1.state", "in_use")
		testkit.Equal(t, "a secret is shown", strings.Contains(string(state), "secret"), false)

		time.Sleep(time.Minute)
		testkit.Repeat(t.Context(), p, 1, testkit.Succeed)
		stateOf(h).has(t, "summary", "orders is bringing back https://eu.example")
		time.Sleep(time.Minute)
		stateOf(h).has(t, "summary", "orders is healthy")

		testkit.Repeat(t.Context(), p, 9, testkit.Fail)
		contains(t, get(h, "/state.json").Body, "orders has no target left that works")
	})
}
