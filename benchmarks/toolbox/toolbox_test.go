package toolbox_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/seawall-go/seawall/benchmarks/toolbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func hedged(r toolbox.HedgingResult) map[string]toolbox.HedgingRun {
	return map[string]toolbox.HedgingRun{"fixed delay": r.Fixed, "quantile": r.Quantile}
}

func TestHedgingCutsTheTailFivefoldForUnderATenthMoreLoad(t *testing.T) {
	r := toolbox.HedgingTail(t)
	t.Logf("%+v", r)
	for name, run := range hedged(r) {
		if 5*run.P99 > r.Unhedged.P99 || run.ExtraLoad >= 0.10 {
			t.Errorf("%s: p99 went from %v to %v, for %.1f%% more load", name, r.Unhedged.P99, run.P99, 100*run.ExtraLoad)
		}
	}
}

func TestHedgingAddsUnderFifteenPercentWhenEveryCallIsSlow(t *testing.T) {
	r := toolbox.HedgingAllSlow(t)
	t.Logf("%+v", r)
	for name, run := range hedged(r) {
		if run.ExtraLoad <= 0 || run.ExtraLoad >= 0.15 {
			t.Errorf("%s: load rose by %.1f%%", name, 100*run.ExtraLoad)
		}
	}
}

func TestAdaptiveLimitKeepsGoodputAndLatencyUnderOverload(t *testing.T) {
	r := toolbox.Overload(t)
	t.Logf("%+v", r)
	for name, phase := range map[string]toolbox.OverloadPhase{"tripled": r.Tight.Tripled, "halved": r.Tight.Halved} {
		if phase.Goodput <= 0.9 || phase.P99 > 3*r.UnloadedP99 {
			t.Errorf("%s: goodput is %.1f%% of capacity, and p99 went from %v to %v", name, 100*phase.Goodput, r.UnloadedP99, phase.P99)
		}
	}
	if a := r.Adaptive; min(a.Tripled.Goodput, a.Halved.Goodput) <= 0.9 || a.Halved.P99 > r.FixedLoose.Halved.P99 {
		t.Errorf("with default settings: %+v", a)
	}
	if r.FixedLoose.Tripled.P99 <= 3*r.UnloadedP99 {
		t.Error("a loose fixed limit meets the target too, so the scenario shows nothing")
	}
}

func TestColdDependencyRecoversOnTheFirstTryWithRampUp(t *testing.T) {
	r := toolbox.Recovery(t)
	t.Logf("%+v", r)
	if g := r.Gentle; !g.Recovered || g.Relapses != 0 || g.Closings != 1 {
		t.Errorf("with RampUp: %+v", g)
	}
	if r.Abrupt.Relapses == 0 {
		t.Error("full traffic did not knock the dependency over, so the scenario shows nothing")
	}
}
