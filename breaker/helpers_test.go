package breaker_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A rig is a breaker in a pipeline.
type rig struct {
	*testing.T
	b   *breaker.Breaker
	p   *pipeline.Pipeline
	log *pipelinetest.Recorder
}

func newRig(t *testing.T, c breaker.Config, others ...pipeline.Policy) rig {
	b := breaker.New(c)
	p, log := testkit.Recorded(t, append(others, b)...)
	return rig{t, b, p, log}
}

// with runs a test on a rig, in virtual time.
func with(t *testing.T, c breaker.Config, test func(rig), others ...pipeline.Policy) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t, c, others...)) })
}

var touchy = breaker.Config{ConsecutiveFailures: 1}

func (r rig) do(fn func(context.Context) error) error { return r.p.Do(r.Context(), fn) }
func (r rig) fail(n int)                              { testkit.Repeat(r.Context(), r.p, n, testkit.Fail) }
func (r rig) succeed(n int)                           { testkit.Repeat(r.Context(), r.p, n, testkit.Succeed) }
func (r rig) start() *testkit.Pending                 { return testkit.Start(r.Context(), r.p) }

func (r rig) is(want breaker.State) {
	r.Helper()
	testkit.Equal(r, "state", r.b.State(), want)
}

// halfOpen takes a touchy breaker to half-open.
func (r rig) halfOpen() {
	r.Helper()
	r.fail(1)
	time.Sleep(r.b.Config().OpenFor)
	r.is(breaker.HalfOpen)
}

// within makes a call whose caller has a deadline.
func (r rig) within(d time.Duration, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), d)
	defer cancel()
	return r.p.Do(ctx, fn)
}

// hangUpAfter makes a call that is never answered, and cancels it.
func (r rig) hangUpAfter(d time.Duration) {
	ctx, cancel := context.WithCancel(r.Context())
	defer time.AfterFunc(d, cancel).Stop()
	defer cancel()
	_ = r.p.Do(ctx, testkit.Hang)
}

// open begins a stream. Its done does nothing if the call was refused.
func (r rig) open() func(error) {
	_, done, _ := pipeline.Open(r.Context(), r.p, func(context.Context) (int, error) { return 1, nil })
	return done
}

func (r rig) update(c breaker.Config) {
	r.Helper()
	testkit.Is(r, r.p.Update(pipeline.New("dep").Use(breaker.New(c))))
}

func failOnce() func(context.Context) error {
	err := testkit.ErrDown
	return func(context.Context) error {
		defer func() { err = nil }()
		return err
	}
}

func changesTo(heard *[]string) pipeline.Observer {
	return pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
		if e.Type == pipeline.Changed {
			*heard = append(*heard, e.Decision)
		}
		return ctx
	})
}
