package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/seawall-go/seawall/internal/clock"
)

// Race is [Get] with concurrent attempts, each on a goroutine of its own, paced
// by the pipeline's [Racer]. Without one it is Get. It is the engine of
// hedge.Get, whose documentation has the rules.
//
// The value of each attempt that succeeds and loses goes to discard, which may
// be nil.
func Race[T any](ctx context.Context, p *Pipeline, fn func(context.Context) (T, error), discard func(T)) (T, error) {
	var v T
	if err := ctx.Err(); err != nil {
		return v, err
	}
	c := p.plan.Load().begin(ctx)
	defer c.finish()
	v = runRaces(c, fn, discard)
	return v, c.result.Err
}

// RaceOpen is to [Open] what [Race] is to [Get].
func RaceOpen[T any](ctx context.Context, p *Pipeline, fn func(context.Context) (T, error),
	discard func(T),
) (v T, done func(error), err error) {
	done, err = p.plan.Load().open(ctx, func(c *Call) { v = runRaces(c, fn, discard) })
	return v, done, err
}

// Races reports whether the pipeline has a [Racer], so that an adapter can
// skip preparing for concurrent attempts when there will be none.
func (p *Pipeline) Races() bool { return p.plan.Load().racer != nil }

// runRaces is Call.run with a race in place of the policies inside the Racer.
func runRaces[T any](c *Call, fn func(context.Context) (T, error), discard func(T)) (v T) {
	c.idempotent = true // whoever races attempts has said so
	if c.plan.racer == nil {
		c.run(func(ctx context.Context) (err error) {
			v, err = fn(ctx)
			return err
		})
		return v
	}
	for again := true; again; again = c.exit() {
		if c.enter(c.plan.racerAt + 1) {
			r := race[T]{call: c, scope: &countingContext{Context: c.ctx}, fn: fn, discard: discard, health: c.result.Health}
			c.position.visit(c.plan.racerAt, r.run)
			if r.best.ran {
				v = r.best.value
			}
		}
	}
	return v
}

// A race is one try at a call, made of concurrent attempts.
type race[T any] struct {
	call    *Call
	scope   *countingContext // counts the writes of all its attempts
	fn      func(context.Context) (T, error)
	discard func(T)

	runners workers[*runner[T]]
	// cancels has an entry for each runner, nil once it has reported.
	cancels []context.CancelFunc
	running int
	stagger *time.Timer
	due     <-chan time.Time // when to launch the next, or nil for never

	best   *runner[T] // the one whose result the race would end with
	health Health     // what all the attempts so far say of the dependency
}

// run ends at the first success, or when every attempt has failed.
func (r *race[T]) run() {
	c, racer, began := r.call, r.call.plan.racer, clock.Now()
	r.runners = newWorkers[*runner[T]](c)
	defer r.stop()

	for r.launch(); r.running > 0; {
		select {
		case <-r.due:
			r.due = nil
			if c.ctx.Err() == nil && r.scope.writes.Load() == 0 && racer.Launch(c, len(r.cancels)) {
				r.launch()
			}
		case report := <-r.runners.reports:
			if r.weigh(report) {
				r.running = 0
			}
		}
	}
	r.conclude() // before the Racer can panic, so that what the winner holds is freed
	if c.Succeeded() {
		racer.Won(c, r.best.number, clock.Now()-began)
	}
}

// conclude gives the call the best result, and what the other attempts add to it.
func (r *race[T]) conclude() {
	c, attempts := r.call, r.call.attempts
	c.adopt(r.best.call)
	c.attempts, c.result.Health = attempts, r.health
	if c.result.Retryable {
		c.latest.ctx = r.scope // a write of any attempt counts
		c.forbidIfWritten()
	}
}

func (r *race[T]) launch() {
	c := r.call
	ctx, cancel := context.WithCancel(r.scope)
	r.cancels = append(r.cancels, cancel)
	r.running++
	r.runners.start(&runner[T]{
		invocation: invocation[T]{fn: r.fn, discard: r.discard},
		call:       c.branch(ctx, c.plan.racerAt+1),
		cancel:     cancel,
		number:     len(r.cancels),
		before:     c.attempts,
	})
	c.attempts++

	if wait, ok := c.plan.racer.Stagger(c, len(r.cancels)); ok {
		r.stagger = time.NewTimer(wait)
		r.due = r.stagger.C
	}
}

// weigh takes in a runner's report, and tells whether it has won.
func (r *race[T]) weigh(report report[*runner[T]]) bool {
	if !report.returned {
		r.call.result.Health = Unhealthy // as for any function that panics
	}
	finished := r.runners.take(report)
	r.cancels[finished.number-1] = nil
	r.running--
	r.call.lifetime.later = append(r.call.lifetime.later, finished.call.lifetime.takeLater()...)

	result := finished.call.result
	if result.End == Returned {
		r.health = result.Health
	} else {
		r.health = max(r.health, min(result.Health, Unanswered))
	}
	// It was counted as one attempt, but may have been turned away, or repeated.
	r.call.attempts += finished.call.attempts - finished.before - 1
	if !result.Retryable || result.askedDelay() > 0 {
		r.due = nil
	}
	if r.best == nil || !r.best.call.result.outranks(result) {
		r.best = finished
	}
	return result.Outcome() == Success
}

func (r *race[T]) stop() {
	if r.stagger != nil {
		r.stagger.Stop()
	}
	for _, cancel := range r.cancels {
		if cancel != nil {
			cancel()
		}
	}
	r.runners.leave()
}

// outranks reports whether a race should end with r rather than other. A tie goes
// to the one that asks for the longer wait, which the next try must honour.
func (r Result) outranks(other Result) bool {
	return cmp.Or(cmp.Compare(r.precedence(), other.precedence()), cmp.Compare(r.askedDelay(), other.askedDelay())) > 0
}

func (r Result) askedDelay() time.Duration {
	delay, _ := RetryDelay(r.Err)
	return delay
}

// precedence ranks results. An error that forbids a retry beats one that allows
// it. A refusal comes last, because it promises that nothing ran.
func (r Result) precedence() int {
	switch {
	case r.Outcome() == Success:
		return 3
	case r.End == Refused:
		return 0
	case r.Retryable:
		return 1
	}
	return 2
}
