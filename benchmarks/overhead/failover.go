package overhead

import (
	"context"
	"testing"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// NoFailover is the same pipeline without the policy.
const NoFailover = "no failover"

func init() {
	add(failoverRow("policies.Standard, four targets in order", false), failoverRow("policies.Standard, spread over four targets", true))
}

func failoverRow(name string, spread bool) Row {
	return Row{"failover", name, []Contender{
		{Seawall, func(tb testing.TB) Op {
			targets := failover.New(failover.Config{Targets: []string{"a", "b", "c", "d"}, Spread: spread})
			return seawallOp(testkit.Build(tb, policies.Standard("bench").Use(targets)), readsTarget)
		}},
		{NoFailover, func(tb testing.TB) Op {
			return seawallOp(testkit.Build(tb, policies.Standard("bench")), ignoresContext)
		}},
	}}
}

func readsTarget(ctx context.Context) (int, error) { return len(failover.Target(ctx)), nil }
