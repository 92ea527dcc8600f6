package policies_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestAStoredFilesOwnLLMKeepsItsMeaning(t *testing.T) {
	const own = "{timeout: {attempt: 90s}}"
	for name, texts := range map[string][]string{
		"a shared definition": {"policies: {llm: " + own + "}\npipelines: {chat: {extends: llm}}"},
		"a pipeline":          {"pipelines: {llm: " + own + ", chat: {extends: llm}}"},
		"in a later file":     {"pipelines: {chat: {extends: llm}}", "policies: {llm: " + own + "}"},
		"both":                {"policies: {llm: " + own + "}\npipelines: {llm: {extends: standard}, chat: {extends: llm}}"},
	} {
		r, want := load(t, texts...), load(t, "pipelines: {chat: "+own+"}")
		testkit.Equal(t, name, get(t, r, "chat").String(), get(t, want, "chat").String())
		testkit.Equal(t, name+" is explained", r.Explain()[0].Name == "llm" || r.Explain()[1].Name == "llm", true)
	}
}

func TestAPipelineNamedLLMCanExtendThePreset(t *testing.T) {
	r := load(t, "pipelines: {llm: {extends: llm}}")
	testkit.Equal(t, "pipeline", get(t, r, "llm").String(), testkit.Build(t, policies.Extend("llm").Builder("llm")).String())
	testkit.Equal(t, "definitions", len(r.Explain()), 1)
}

// callEach starts a call of each fn, gap apart, and returns how many failed.
func callEach(ctx context.Context, p *pipeline.Pipeline, gap time.Duration, fns []func(context.Context) error) int32 {
	var failed atomic.Int32
	var calls sync.WaitGroup
	for _, fn := range fns {
		calls.Go(func() {
			if p.Do(ctx, fn) != nil {
				failed.Add(1)
			}
		})
		time.Sleep(gap)
	}
	calls.Wait()
	return failed.Load()
}

func TestLLMTakesLongAnswersAfterShortOnesForNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		var answers []func(context.Context) error
		for _, usual := range []time.Duration{time.Second, 3 * time.Minute, time.Second, time.Minute} {
			for range 200 {
				answers = append(answers, testkit.After(usual+time.Duration(random.Int64N(int64(usual))), nil))
			}
		}
		p := testkit.Build(t, policies.Extend("llm").Builder("model"))
		testkit.Equal(t, "calls lost", callEach(t.Context(), p, 200*time.Millisecond, answers), 0)
	})
}

func TestLLMWaitsOutAnOverloadForAWholeBatchAndOpensInAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testkit.Build(t, policies.Extend("llm").Builder("model"))
		downFor := func(d time.Duration) []func(context.Context) error {
			back, calls := time.Now().Add(d), make([]func(context.Context) error, 300)
			for i := range calls {
				calls[i] = func(context.Context) error {
					if time.Now().Before(back) {
						return testkit.ErrDown
					}
					return nil
				}
			}
			return calls
		}
		testkit.Equal(t, "calls lost", callEach(t.Context(), p, 0, downFor(30*time.Second)), 0)

		callEach(t.Context(), p, 200*time.Millisecond, downFor(time.Hour))
		circuit := find[*breaker.Breaker](t, p)
		testkit.Equal(t, "still closed", circuit.State() == breaker.Closed, false)
		time.Sleep(5 * time.Second)
		testkit.Is(t, p.Do(t.Context(), testkit.After(time.Minute, nil)))
		testkit.Equal(t, "circuit", circuit.State(), breaker.Closed)
	})
}
