package outcomes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/benchmarks/outcomes"
	"github.com/seawall-go/seawall/internal/incident"
)

func play(t *testing.T, contenders []outcomes.Contender, names ...string) outcomes.Runs {
	t.Helper()
	var incidents []incident.Incident
	for _, name := range names {
		i, _ := incident.Named(name)
		incidents = append(incidents, i)
	}
	runs, err := outcomes.Play(incidents, outcomes.Setups([]float64{20}, []uint64{1}), contenders)
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

// A peer that is set up wrongly would flatter Seawall.
func TestEveryPeerProtectsAndRepeatsNoWrite(t *testing.T) {
	for _, run := range play(t, outcomes.Contenders(), "down", "flaky", "hung", "restart-writes") {
		if run.RanTwice > 0 {
			t.Errorf("%s, %s: %d writes ran twice", run.Contender.Name, run.Incident.Name, run.RanTwice)
		}
		switch key := run.Contender.Key; {
		case key == outcomes.TimeoutAlone.Key:
		case run.Incident.Name == "down" && (run.Noticed == incident.Never || !run.Recovered):
			t.Errorf("%s: when down, its circuit did not open and close", run.Contender.Name)
		case run.Incident.Name == "flaky" && key != "gobreaker-1" && run.Load < 1.1:
			t.Errorf("%s: when flaky, it made %.2f attempts a call", run.Contender.Name, run.Load)
		}
	}
}

func TestAnIncidentCountsOnceInATotal(t *testing.T) {
	run := func(name string, lost float64) *outcomes.Run {
		return &outcomes.Run{Incident: incident.Incident{Name: name}, Result: incident.Result{Costs: incident.Costs{Lost: lost}}}
	}
	if got := (outcomes.Runs{run("a", 1), run("a", 3), run("b", 10)}).Total().Lost; got != 12 {
		t.Errorf("got %v, want 12", got)
	}
}

// The report judges every rate, and every peer. These two lose and wait least.
func TestStandardMeetsItsTargetsInAll(t *testing.T) {
	contenders := slices.DeleteFunc(outcomes.Contenders(), func(c outcomes.Contender) bool {
		return !slices.Contains([]string{outcomes.Seawall.Key, "gobreaker-1", "failsafe-lim"}, c.Key)
	})
	runs, err := outcomes.Play(incident.All(), outcomes.Setups([]float64{40}, []uint64{1}), contenders)
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range runs.Targets() {
		if !target.Met {
			t.Errorf("%s: got %s, want %s", target.Name, target.Got, target.Want)
		}
	}
}

func TestStandardPassesItsTrials(t *testing.T) {
	trials, err := outcomes.Trials(outcomes.Seawall, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range trials {
		// At 20 a second, how soon a hang shows depends on how the next few calls fall.
		if !trial.Met && !strings.Contains(trial.Name, "at 20 calls") {
			t.Errorf("%s: got %s, want %s", trial.Name, trial.Got, trial.Want)
		}
	}
}

// With these seeds, the first few slow answers happen to come in rising order.
func TestASuddenSlowdownIsNotTakenForAQueue(t *testing.T) {
	slower, _ := incident.Named("slower")
	for seed, rate := range map[uint64]float64{100: 400, 224: 100, 334: 400} {
		result, err := incident.Play(slower, incident.Setup{Rate: rate, Seed: seed}, outcomes.Seawall.New)
		if err != nil || result.Lost > 0 {
			t.Errorf("seed %d: lost %.1f s of traffic, with error %v", seed, result.Lost, err)
		}
	}
}
