package incident_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

var bare = incident.TimeoutAlone(10 * time.Second)

func play(t *testing.T, name string, setup incident.Setup, c incident.Contender) incident.Result {
	t.Helper()
	i, ok := incident.Named(name)
	if !ok {
		t.Fatalf("no incident is named %s", name)
	}
	r, err := incident.Play(i, setup, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestABareClientLosesNothingWhenAllIsHarmlessOrHopeless(t *testing.T) {
	for _, i := range incident.All() {
		if i.Kind == incident.Harmless || i.Kind == incident.Total || i.Name == "bad-keys" {
			if r := play(t, i.Name, incident.Setup{Rate: 20, Seed: 1}, bare); r.Lost != 0 || !r.Recovered || r.Noticed != incident.Never {
				t.Errorf("%s: lost %v, recovered %v, noticed %v", i.Name, r.Lost, r.Recovered, r.Noticed)
			}
		}
	}
}

func TestCostsAreInSecondsOfTraffic(t *testing.T) {
	near := func(got, want float64) bool { return math.Abs(got-want) <= 0.15*want }
	if r := play(t, "restart", incident.Setup{Rate: 200, Lasts: 2 * time.Second}, bare); !near(r.Lost, 2) || !near(r.Wasted, 2) || r.Waited != 0 {
		t.Errorf("a restart of 2 s: %+v", r.Costs)
	}
	if r := play(t, "hung", incident.Setup{Rate: 50, Lasts: 8 * time.Second}, bare); !near(r.Waited, 80) || !near(r.Wasted, 8) || r.Load != 1 {
		t.Errorf("a hang of 8 s, with a 10 s timeout: %+v, load %v", r.Costs, r.Load)
	}
}

func TestTheSeedFixesTheRun(t *testing.T) {
	costs := func(seed uint64) incident.Costs {
		return play(t, "shrunk-deadline", incident.Setup{Rate: 20, Seed: seed}, bare).Costs
	}
	if a, again, b := costs(1), costs(1), costs(2); a != again || a == b || a.Lost == 0 {
		t.Errorf("seed 1 gave %v and %v, and seed 2 %v", a, again, b)
	}
}

func TestWritesThatRunTwiceAreCounted(t *testing.T) {
	careless := func(pipeline.Observer) (incident.Client, error) {
		return func(ctx context.Context, _ bool, attempt func(context.Context) error) error {
			if attempt(ctx) == nil {
				return nil
			}
			return attempt(ctx)
		}, nil
	}
	careful := incident.Pipeline(func() (*pipeline.Pipeline, error) {
		return pipeline.New("dep").Use(retry.New(retry.Config{NoBudget: true}), timeout.Attempt(time.Second)).Build()
	})
	for _, name := range []string{"restart-writes", "hung"} {
		setup := incident.Setup{Rate: 20, Lasts: 2 * time.Second}
		if bad, good := play(t, name, setup, careless), play(t, name, setup, careful); bad.RanTwice == 0 || good.RanTwice != 0 {
			t.Errorf("%s: %d ran twice with blind retries, and %d through a pipeline", name, bad.RanTwice, good.RanTwice)
		}
	}
}

func TestALongRefusalIsFollowedToItsEnd(t *testing.T) {
	r := play(t, "restart", incident.Setup{Rate: 20}, incident.Pipeline(func() (*pipeline.Pipeline, error) {
		return pipeline.New("dep").Use(breaker.New(breaker.Config{ConsecutiveFailures: 3, OpenFor: time.Minute})).Build()
	}))
	var refused int
	var opened bool
	for _, tally := range r.Timeline {
		refused += tally.Refused
		opened = opened || slices.ContainsFunc(tally.Decisions, func(d incident.Decision) bool { return d.Name == "opened" })
	}
	if !opened || !r.Recovered || r.Back < 45*time.Second || refused < 900 || r.Noticed > time.Second {
		t.Errorf("opened %v, recovered %v after %v, refused %d from %v", opened, r.Recovered, r.Back, refused, r.Noticed)
	}
}

func TestBadSetupsAndContendersAreErrors(t *testing.T) {
	if _, err := incident.Play(incident.All()[0], incident.Setup{Rate: math.NaN()}, bare); err == nil {
		t.Error("a rate that is no number was played")
	}
	broken := errors.New("broken")
	_, err := incident.Play(incident.All()[0], incident.Setup{Rate: 1}, func(pipeline.Observer) (incident.Client, error) { return nil, broken })
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want the contender's error", err)
	}
}
