package pipelinetest

import (
	"context"
	"regexp"
	"runtime"
	"strings"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// coreRules are those for every policy.
func coreRules() []rule {
	rules := []rule{
		{"keeps its Kind", keepsItsKind},
		{"lets a lone healthy call through", admitsAHealthyCall},
		{"gives up on a function that always fails", givesUp},
		{"stops waiting when the caller cancels", heedsCancellation},
		{"serves many calls at once", servesACrowd},
		{"reports decisions that are safe to publish", reportsSafely},
	}
	for _, e := range endings {
		rules = append(rules, rule{"gives back what it took after " + e.name, func(tr *trial) {
			for range crowd {
				tr.start(tr.ctx, e.through(tr.pipeline))
				tr.calls.Wait()
				time.Sleep(time.Minute)
			}
			tr.recovers()
		}})
	}
	return rules
}

// An ending is one way for a call to go.
type ending struct {
	name string
	call func(context.Context, *pipeline.Pipeline) error
}

func (e ending) through(p *pipeline.Pipeline) func(context.Context) error {
	return func(ctx context.Context) error { return e.call(ctx, p) }
}

func doing(fn func(context.Context) error) func(context.Context, *pipeline.Pipeline) error {
	return func(ctx context.Context, p *pipeline.Pipeline) error { return p.Do(ctx, fn) }
}

// dawdle ignores its context.
func dawdle(context.Context) (struct{}, error) {
	time.Sleep(2 * time.Second)
	return struct{}{}, nil
}

var endings = []ending{
	{"a success", doing(succeed)},
	{"a failure", doing(fail)},
	{"an expected error", doing(func(context.Context) error { return pipeline.Expected(errTrial) })},
	{"a panic", doing(func(context.Context) error { panic(deliberate{}) })},
	{"runtime.Goexit", doing(func(context.Context) error { runtime.Goexit(); return nil })},
	{"a refusal further in", func(ctx context.Context, p *pipeline.Pipeline) error {
		return p.Do(refuse.in(ctx), succeed)
	}},
	{"a retry further in", func(ctx context.Context, p *pipeline.Pipeline) error {
		return p.Do(retryOnce.in(ctx), fail)
	}},
	{"a cancellation", func(ctx context.Context, p *pipeline.Pipeline) error {
		ctx, cancel := context.WithCancel(ctx)
		defer time.AfterFunc(time.Second, cancel).Stop()
		return p.Do(ctx, hang)
	}},
	{"a deadline", func(ctx context.Context, p *pipeline.Pipeline) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return p.Do(ctx, hang)
	}},
	{"an opened result that fails", func(ctx context.Context, p *pipeline.Pipeline) error {
		_, done, err := pipeline.Open(ctx, p, dawdle)
		done(errTrial)
		return err
	}},
	{"a race", func(ctx context.Context, p *pipeline.Pipeline) error {
		_, err := pipeline.Race(ctx, p, dawdle, nil)
		return err
	}},
	{"a race for an opened result", func(ctx context.Context, p *pipeline.Pipeline) error {
		_, done, err := pipeline.RaceOpen(ctx, p, dawdle, nil)
		done(nil)
		return err
	}},
	{"abandoned work", func(ctx context.Context, p *pipeline.Pipeline) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := pipeline.Abandon(ctx, p, dawdle, nil)
		return err
	}},
}

// storm has a crowd make calls that end in every way, and runs meanwhile
// alongside them.
func (tr *trial) storm(meanwhile func()) {
	for i := range 4 * crowd {
		tr.start(tr.ctx, endings[i%len(endings)].through(tr.pipeline))
		meanwhile()
		if i%crowd == crowd-1 {
			time.Sleep(time.Minute)
		}
	}
	tr.calls.Wait()
}

func keepsItsKind(tr *trial) {
	kind := tr.policy.Kind()
	tr.storm(func() {})
	for _, other := range []pipeline.Kind{tr.policy.Kind(), tr.newPolicy().Kind()} {
		if other != kind {
			tr.failf("it was %v, and then %v", kind, other)
		}
	}
}

func admitsAHealthyCall(tr *trial) {
	runs := 0
	if err := tr.do(func(context.Context) error { runs++; return nil }); err != nil || runs != 1 {
		tr.failf("the function ran %d times, and the call returned: %v", runs, err)
	}
}

func givesUp(tr *trial) {
	const endless = 10_000
	runs, began := 0, time.Now()
	_ = tr.do(func(context.Context) error {
		if runs++; runs == endless {
			return pipeline.NoRetry(errTrial)
		}
		return errTrial
	})
	if runs >= endless || time.Since(began) >= ages {
		tr.failf("it was still trying after %d attempts", runs)
	}
}

func heedsCancellation(tr *trial) {
	// The first crowd holds whatever the policy has, so that the second must wait.
	tr.fill(tr.ctx, hang)
	tr.cancelsACrowd(tr.ctx, hang, 0)
	tr.cancel()
	tr.ctx = context.Background()
	tr.recovers()
}

// cancelsACrowd starts many calls of fn, cancels them after a while, and requires
// that they all return at once.
func (tr *trial) cancelsACrowd(ctx context.Context, fn func(context.Context) error, after time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	results := tr.fill(ctx, fn)
	time.Sleep(after)
	synctest.Wait()
	cancel()
	synctest.Wait()
	for _, result := range results {
		if len(result) == 0 {
			tr.failf("a cancelled call has not returned")
		}
	}
}

func servesACrowd(tr *trial) {
	tr.storm(func() {})
	tr.recovers()
}

// snakeCase allows dots, for nested settings.
var snakeCase = regexp.MustCompile(`^[a-z][a-z0-9_.]*$`)

func reportsSafely(tr *trial) {
	const few = 20
	tr.storm(func() {})
	for i := range crowd {
		time.Sleep(time.Minute)
		tr.start(tr.ctx, endings[i%len(endings)].through(tr.pipeline))
		tr.calls.Wait()
	}
	names := map[string]bool{}
	for _, e := range tr.recorder.Events(pipeline.AnyDecision) {
		if names[e.Decision] = true; !snakeCase.MatchString(e.Decision) {
			tr.failf("the decision %q is not in snake case", e.Decision)
		}
		for _, figure := range e.Figures {
			if strings.Contains(figure.String(), errTrial.Error()) {
				tr.failf("the figure %q holds an error's text", figure.Key)
			}
		}
	}
	if len(names) > few {
		tr.failf("its decisions have %d names, and each is a series in metrics", len(names))
	}
}
