package pipelinetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

const (
	// crowd is enough calls to reach the limits of a policy under trial.
	crowd = 64
	// ages is longer than a policy has reason to wait, or to bear a grudge.
	ages = 24 * time.Hour
)

var errTrial = errors.New("failure with a secret in its text")

// A trial is one policy in a pipeline, among its neighbours.
type trial struct {
	newPolicy func() pipeline.Policy
	policy    pipeline.Policy
	pipeline  *pipeline.Pipeline
	recorder  Recorder
	ctx       context.Context
	cancel    context.CancelFunc
	calls     sync.WaitGroup
	// timesFollowers is off for most rules, because following a call measures it,
	// which would hide that the policy forgot to.
	timesFollowers bool

	mu    sync.Mutex
	fault string
}

func (tr *trial) begin() {
	tr.ctx, tr.cancel = context.WithCancel(context.Background())
	tr.policy = tr.newPolicy()
	var err error
	if tr.pipeline, err = tr.builder(tr.policy).Observe(&tr.recorder).Build(); err != nil {
		panic(err)
	}
}

func (tr *trial) builder(p pipeline.Policy) *pipeline.Builder {
	b := pipeline.New("conformance").Use(p, outermost{}, innermost{tr})
	if _, races := p.(pipeline.Racer); !races {
		b = b.Use(hedger{})
	}
	return b
}

func (tr *trial) end() {
	tr.cancel()
	tr.calls.Wait()
	time.Sleep(time.Minute) // for work that outlives its call
}

func (tr *trial) failf(format string, args ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.fault == "" {
		tr.fault = fmt.Sprintf(format, args...)
	}
}

func (tr *trial) firstFault() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.fault
}

// deliberate is what the check's own functions panic with.
type deliberate struct{}

// catch, deferred, makes a fault of any other panic.
func (tr *trial) catch() {
	if v := recover(); v != nil && v != (deliberate{}) {
		tr.failf("it panicked: %v", v)
	}
}

// start makes a call on a goroutine of its own. The channel gets its error, or
// errTrial if it does not return.
func (tr *trial) start(ctx context.Context, call func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	tr.calls.Go(func() {
		err := errTrial
		defer func() { result <- err }()
		defer tr.catch()
		ctx, cancel := context.WithTimeout(ctx, ages)
		defer cancel()
		err = call(ctx)
	})
	return result
}

// through returns a call of fn through the pipeline.
func (tr *trial) through(fn func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error { return tr.pipeline.Do(ctx, fn) }
}

func (tr *trial) do(fn func(context.Context) error) error { return <-tr.start(tr.ctx, tr.through(fn)) }

// fill starts a crowd of calls of fn, and lets them go as far as they can.
func (tr *trial) fill(ctx context.Context, fn func(context.Context) error) []<-chan error {
	results := make([]<-chan error, crowd)
	for i := range results {
		results[i] = tr.start(ctx, tr.through(fn))
	}
	synctest.Wait()
	return results
}

// recovers requires that time and healthy calls bring the policy back to rest.
func (tr *trial) recovers() {
	tr.calls.Wait()
	idler, isIdler := tr.policy.(pipeline.Idler)
	var err error
	for range 4 * crowd {
		time.Sleep(ages)
		err = tr.do(succeed)
		time.Sleep(ages)
		if err == nil && (!isIdler || idler.Idle()) {
			return
		}
	}
	if err != nil {
		tr.failf("days later a healthy call still gets: %v", err)
	} else {
		tr.failf("days later it is still not Idle")
	}
}

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errTrial }

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
