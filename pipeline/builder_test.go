package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func names(p *pipeline.Pipeline) string {
	var names []string
	for _, policy := range p.Policies() {
		names = append(names, policy.Kind().Name)
	}
	return strings.Join(names, " ")
}

func TestTheOrderIsFixedWhateverTheOrderOfUse(t *testing.T) {
	total := timeout.Total(time.Minute)
	policies := []pipeline.Policy{
		total, slots(1), opensAfter(1), threeTries(), lonePacer(), &custom{name: "rate", place: pipeline.PlaceRateLimit},
		timeout.Attempt(time.Second), &custom{name: "chaos", place: pipeline.PlaceChaos},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		random.Shuffle(len(policies), func(i, j int) { policies[i], policies[j] = policies[j], policies[i] })
		p := build(t, policies...)
		testkit.Equal(t, "order", names(p), "timeout bulkhead breaker retry pacer rate timeout chaos")
		testkit.Equal[pipeline.Policy](t, "outermost", p.Policies()[0], total)
	}
}

func TestAUsersPolicyNamesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		p := build(t, journalled(&j, "in_b", pipeline.PlaceRetry.Inside()), retry.New(retry.Config{MaxAttempts: 2}),
			journalled(&j, "out", pipeline.PlaceRetry.Outside()), journalled(&j, "in_a", pipeline.PlaceRetry.Inside()))
		_ = p.Do(t.Context(), func(context.Context) error { j.Add("fn"); return errDown })
		j.want(t, ">out >in_a >in_b fn <in_b <in_a >in_a >in_b fn <in_b <in_a <out")
	})
}

func TestAPolicyGivenToTwoBuildersSharesItsState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := opensAfter(1)
		a, b, apart := build(t, shared), build(t, shared), build(t, opensAfter(1))
		_ = a.Do(t.Context(), testkit.Fail)
		testkit.Is(t, b.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		testkit.Is(t, apart.Do(t.Context(), testkit.Succeed))
	})
}

func TestBuildNamesEveryInvalidFieldAtOnce(t *testing.T) {
	p, err := pipeline.New("dep").Use(
		retry.New(retry.Config{MaxAttempts: -1}),
		breaker.New(breaker.Config{FailureRate: math.NaN(), SlowCall: time.Second, SlowRate: 50, WindowCalls: 10, MinCalls: 11}),
		bulkhead.New(bulkhead.Config{MaxQueue: -2}),
		timeout.Attempt(-time.Second),
	).Build()
	invalid, ok := errors.AsType[*pipeline.BuildError](err)
	if p != nil || !ok {
		t.Fatalf("got %v, %v, want only a BuildError", p, err)
	}
	testkit.Equal(t, "mistakes", len(invalid.Mistakes), 6)
	for _, want := range []string{
		`"dep"`, "retry: MaxAttempts is -1", "breaker: FailureRate is NaN", "breaker: SlowRate is 50",
		"breaker: MinCalls is 11", "bulkhead: MaxQueue is -2", "timeout: Attempt is -1s",
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from:\n%v", want, err)
		}
	}
}

func TestBuildRefusesWhatCannotWork(t *testing.T) {
	for want, b := range map[string]*pipeline.Builder{
		"needs a name":       pipeline.New(""),
		"must be UTF-8":      pipeline.New("\xff"),
		"retry: given twice": pipeline.New("dep").Use(threeTries(), slots(1), threeTries()),
		"FailureRate is 50":  pipeline.New("dep").Use(breaker.New(breaker.Config{FailureRate: 50})),
		"a policy is nil":    pipeline.New("dep").Use(nil).Without(retry.Kind),
		"policy is nil":      pipeline.New("dep").Replace((*breaker.Breaker)(nil)),
		"an observer is nil": pipeline.New("dep").Observe(nil),
		"observer is nil":    pipeline.New("dep").Observe(pipeline.ObserverFunc(nil)),
		`Name is "My Own"`:   pipeline.New("dep").Use(&custom{name: "My Own"}),
		`Name is ""`:         pipeline.New("dep").Use(&custom{}),
	} {
		if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestReplaceAndWithoutGoByKind(t *testing.T) {
	mine, total := threeTries(), timeout.Total(time.Minute)
	p := testkit.Build(t, pipeline.New("dep").Use(retry.New(retry.Config{}), slots(1), total, timeout.Attempt(time.Second)).
		Replace(mine, opensAfter(1)).Without(bulkhead.Kind, timeout.AttemptKind, pipeline.Kind{Name: "absent"}))
	testkit.Equal(t, "policies", names(p), "timeout breaker retry")
	gotRetry, _ := pipeline.Find[*retry.Retry](p)
	testkit.Equal(t, "retry", gotRetry, mine)
	gotTimeout, _ := pipeline.Find[*timeout.Timeout](p)
	testkit.Equal(t, "timeout", gotTimeout, total)
	_, found := pipeline.Find[*bulkhead.Bulkhead](p)
	testkit.Equal(t, "found a bulkhead", found, false)
}

func TestChangingABuilderAfterBuildLeavesThePipelineAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var late pipelinetest.Recorder
		b := pipeline.New("dep").Use(threeTries(), slots(1))
		p := testkit.Build(t, b)
		b.Without(retry.Kind).Use(forcedOpen()).Observe(&late).Key("k").
			Classify(func(error) pipeline.Class { return pipeline.ClassExpected })
		p.Policies()[0] = nil

		attempts := 0
		testkit.Is(t, p.Do(t.Context(), counted(&attempts, testkit.Fail)), retry.ErrExhausted)
		testkit.Equal(t, "attempts", attempts, 3)
		testkit.Equal(t, "key", p.Key(), "")
		testkit.Equal(t, "late events", len(late.Events(pipeline.AnyEvent)), 0)
	})
}

func TestDescribeListsThePoliciesInOrderWithTheSettingsInForce(t *testing.T) {
	p := build(t, timeout.Attempt(time.Second), &custom{name: "mine", place: pipeline.PlaceBreaker},
		bulkhead.New(bulkhead.Config{}), timeout.Total(time.Minute))
	testkit.Equal(t, "text", fmt.Sprint(p),
		"dep\n  timeout total=1m0s\n  bulkhead max_concurrent=1000\n  mine\n  timeout attempt=1s")
	d := p.Describe()
	testkit.Equal(t, "name", d.Name, p.Name())
	testkit.Equal(t, "kind", d.Policies[3].Kind, timeout.AttemptKind)
	testkit.Equal(t, "setting", d.Policies[3].Settings[0].Value.Duration(), time.Second)
}

func TestDescribeSaysWhenAPipelineIsNotIdempotent(t *testing.T) {
	p := testkit.Build(t, pipeline.New("dep").Use(timeout.Total(time.Minute)).Idempotent(false))
	testkit.Equal(t, "text", fmt.Sprint(p), "dep\n  timeout total=1m0s\n  not idempotent")
	testkit.Is(t, p.Update(pipeline.New("dep").Idempotent(true)))
	testkit.Equal(t, "idempotent", p.Describe().Idempotent, true)
}

func TestAPipelineIsIdleOnlyWhileItHoldsNothingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, slots(1), opensAfter(1), timeout.Total(time.Hour))
		testkit.Equal(t, "idle when new", p.Idle(), true)
		call := testkit.Start(t.Context(), p)
		testkit.Equal(t, "idle during a call", p.Idle(), false)
		_ = call.End(errDown)
		testkit.Equal(t, "idle while open", p.Idle(), false)
	})
}
