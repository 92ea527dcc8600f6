package pipelinetest

import (
	"context"
	"errors"
	"slices"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// abilityRules are those for the optional interfaces.
func abilityRules() []rule {
	return []rule{
		{"names its Settings in snake case", ifIt(namesItsSettings)},
		{"has the same Levels each time", ifIt(keepsItsLevels)},
		{"can be reconfigured while it is in use", ifIt(survivesUpdates)},
		{"is Idle only if a new one could take its place", ifIt(idlesHonestly)},
		{"refuses ahead of time only what Enter would", ifIt(refusesHonestly)},
		{"is Blocked whenever it would refuse a call", ifIt(blocksHonestly)},
		{"lets Wait return once it would admit a call", ifIt(wakesWaiters)},
		// Any policy may have a Follower, which need not be the policy itself.
		{"does not wait in AttemptStarted", followsWithoutWaiting},
		{"stops waiting in BeforeNextTry when the caller cancels", heedsCancellationBetweenTries},
	}
}

// ifIt runs check if the policy has the ability.
func ifIt[Ability any](check func(*trial, Ability)) func(*trial) {
	return func(tr *trial) {
		if able, ok := tr.policy.(Ability); ok {
			check(tr, able)
		}
	}
}

func namesItsSettings(tr *trial, d pipeline.Describer) {
	tr.storm(func() {
		for _, setting := range d.Settings() {
			if !snakeCase.MatchString(setting.Key) {
				tr.failf("one is %q", setting.Key)
			}
		}
	})
}

func keepsItsLevels(tr *trial, l pipeline.Leveler) {
	names := func() (names []string) {
		for _, level := range l.Levels() {
			names = append(names, level.Name)
		}
		return names
	}
	first := names()
	compare := func() {
		if now := names(); !slices.Equal(first, now) {
			tr.failf("they were %q, and then %q", first, now)
		}
	}
	tr.storm(compare)
	tr.fill(tr.ctx, hang)
	compare()
}

func survivesUpdates(tr *trial, _ pipeline.Reconfigurer) {
	update := func() {
		if err := tr.pipeline.Update(tr.builder(tr.newPolicy())); err != nil {
			tr.failf("Update returned: %v", err)
		}
	}
	ctx, cancel := context.WithCancel(tr.ctx)
	tr.fill(ctx, hang)
	update()
	cancel()
	tr.recovers()
	tr.storm(update)
	tr.recovers()
}

// strain brings the policy to refuse calls, if failures or a crowd will, and
// runs probe at each step on the way.
func (tr *trial) strain(probe func()) {
	for _, fn := range []func(context.Context) error{fail, hang} {
		for range crowd {
			tr.start(tr.ctx, tr.through(fn))
			synctest.Wait()
			probe()
		}
	}
}

// refuses reports whether a healthy call is refused at once.
func (tr *trial) refuses(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer synctest.Wait()
	defer cancel()
	// Uncounted, so that probing does not undo the strain.
	result := tr.start(ctx, tr.through(func(context.Context) error { return pipeline.NoRetry(pipeline.Uncounted(errTrial)) }))
	synctest.Wait()
	return len(result) > 0 && errors.Is(<-result, pipeline.ErrRejected)
}

func idlesHonestly(tr *trial, i pipeline.Idler) {
	if !i.Idle() {
		tr.failf("a new one is not Idle")
	}
	tr.strain(func() {
		if i.Idle() && tr.refuses(tr.ctx) {
			tr.failf("it refused a call while it was Idle")
		}
	})
}

func refusesHonestly(tr *trial, _ pipeline.Refuser) {
	tr.strain(func() {
		if tr.refuses(askAhead.in(tr.ctx)) && !tr.refuses(tr.ctx) {
			tr.failf("Enter admitted a call just after Refuse had refused one")
		}
	})
}

func blocksHonestly(tr *trial, b pipeline.Blocker) {
	tr.strain(func() {
		if _, longest := b.Blocked(false); longest <= 0 && tr.refuses(tr.ctx) {
			tr.failf("it refused a call just after Blocked had returned zero")
		}
	})
}

func wakesWaiters(tr *trial, _ pipeline.Blocker) {
	for _, fn := range []func(context.Context) error{hang, fail} {
		ctx, cancel := context.WithCancel(tr.ctx)
		for range crowd {
			tr.start(ctx, tr.through(fn))
			synctest.Wait()
		}
		waiter := tr.start(tr.ctx, tr.pipeline.Wait)
		synctest.Wait()
		cancel()
		if <-waiter != nil && tr.do(succeed) == nil {
			tr.failf("Wait was still asleep a day later")
		}
	}
}

func followsWithoutWaiting(tr *trial) {
	tr.timesFollowers = true
	tr.storm(func() {})
}

func heedsCancellationBetweenTries(tr *trial) {
	// A crowd that fails together gives a follower its reason to delay retries.
	tr.cancelsACrowd(retryOnce.in(tr.ctx), func(ctx context.Context) error {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
		}
		return errTrial
	}, time.Millisecond)
}
