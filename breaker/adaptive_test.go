package breaker_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

const (
	ms    = time.Millisecond
	usual = 20 * ms
)

var adaptive = breaker.Config{Adaptive: true}

// warm runs a test on a breaker that has learnt the usual answer.
func warm(t *testing.T, c breaker.Config, test func(rig), others ...pipeline.Policy) {
	with(t, c, func(r rig) {
		testkit.Repeat(r.Context(), r.p, 100, testkit.After(usual, nil))
		test(r)
	}, others...)
}

// An offered is what became of steady traffic.
type offered struct{ calls, failed, refused, attempts atomic.Int64 }

// offer starts a call every so often for a while, and waits for them all.
func (r rig) offer(every, lasting time.Duration, fn func(context.Context) error) *offered {
	var o offered
	var calls sync.WaitGroup
	for end := time.Now().Add(lasting); time.Now().Before(end); time.Sleep(every) {
		o.calls.Add(1)
		calls.Go(func() {
			err := r.do(func(ctx context.Context) error { o.attempts.Add(1); return fn(ctx) })
			if errors.Is(err, pipeline.ErrRejected) {
				o.refused.Add(1)
			} else if err != nil {
				o.failed.Add(1)
			}
		})
	}
	calls.Wait()
	return &o
}

// forThen is a dependency that is one thing for a while, and then well.
func forThen(d time.Duration, first func(context.Context) error) func(context.Context) error {
	end := time.Now().Add(d)
	return func(ctx context.Context) error {
		if time.Now().Before(end) {
			return first(ctx)
		}
		return testkit.After(usual, nil)(ctx)
	}
}

func (r rig) decisions(of string) int {
	return len(slices.DeleteFunc(r.log.Events(pipeline.AnyDecision), func(e pipeline.Event) bool { return e.Policy+"."+e.Decision != of }))
}

func (r rig) atMost(what string, got, most int64) {
	r.Helper()
	if got > most {
		r.Errorf("%s: got %d, want at most %d", what, got, most)
	}
}

func TestARestartCostsAWaitAndNoCall(t *testing.T) {
	for _, down := range []time.Duration{300 * ms, 1500 * ms, 1990 * ms} {
		warm(t, adaptive, func(r rig) {
			o := r.offer(5*ms, 4*time.Second, forThen(down, testkit.Fail))
			testkit.Equal(r, "lost", o.failed.Load()+o.refused.Load(), 0)
			r.atMost("extra attempts", o.attempts.Load()-o.calls.Load(), int64(down/(100*ms))+6)
			testkit.Equal(r, "changes", len(r.b.Snapshot().History), 0)
			held, released := r.decisions("breaker.held"), r.decisions("breaker.released")
			if held < int(down/(10*ms)) || released > held || held-released > r.decisions("breaker.probed") {
				r.Errorf("%d calls were held, and %d released", held, released)
			}
			testkit.Equal(r, "still held", testkit.Level(r, r.b, "held"), 0)
		}, retry.New(retry.Config{}))
	}
}

func TestFewerThanFourBadAttemptsHoldNothing(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		r.fail(3)
		testkit.Equal(r, "suspicion", r.b.Snapshot().Suspicion, nil)
		r.fail(2) // the fifth is a trial
		held := r.start()
		testkit.Equal(r, "ran", held.Ran(), false)
		time.Sleep(ms)
		s := r.b.Snapshot()
		testkit.Equal(r, "snapshot", [3]int{int(s.State), s.Held, s.Suspicion.Failed}, [3]int{int(breaker.Closed), 1, 5})
		testkit.Equal(r, "learnt", *s.Learnt, breaker.Learnt{Answer: usual, Overdue: 100 * ms})
		testkit.Equal(r, "idle", r.b.Idle(), false)
		testkit.Is(r, held.End(nil))
	})
}

func TestAnOutageThatOutlastsTheHoldOpensTheCircuitOnce(t *testing.T) {
	for cause, fault := range map[breaker.Cause]func(context.Context) error{
		breaker.CauseAllFailing: testkit.Fail, breaker.CauseNoAnswer: testkit.Hang,
	} {
		warm(t, adaptive, func(r rig) {
			began := time.Now()
			o := r.offer(50*ms, 70*time.Second, forThen(time.Minute, fault))
			history := r.b.Snapshot().History
			opened, closed := history[0], history[len(history)-1]
			testkit.Equal(r, "cause", opened.Cause, cause)
			if after := opened.At.Sub(began); after < 2*time.Second || after > 2300*ms {
				r.Errorf("opened after %v", after)
			}
			r.atMost("milliseconds to close", (closed.At.Sub(began) - time.Minute).Milliseconds(), 2200)
			r.atMost("attempts in the outage", o.failed.Load(), 60)
			r.atMost("history", int64(len(history)), 5) // however many probes it took
			testkit.Equal(r, "changes announced", len(r.log.Events(pipeline.Changed)), 2)
		}, timeout.Attempt(10*time.Second))
	}
}

func TestAHangIsNoticedWhileItsAttemptsAreInFlight(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		var hung []*testkit.Pending
		for range 4 {
			hung = append(hung, r.start())
		}
		time.Sleep(99 * ms)
		testkit.Equal(r, "suspicion", r.b.Snapshot().Suspicion, nil)
		time.Sleep(2 * ms)
		trial, held := r.start(), r.start()
		testkit.Equal(r, "ran", [2]bool{trial.Ran(), held.Ran()}, [2]bool{true, false})
		testkit.Is(r, hung[0].End(nil))
		testkit.Equal(r, "released by any success", held.Ran(), true)
		for _, call := range append(hung[1:], trial, held) {
			testkit.Is(r, call.End(nil))
		}
	})
}

func TestAHangOpensTheCircuitForOneCallAtATime(t *testing.T) {
	for _, answers := range []int{0, 100} {
		with(t, adaptive, func(r rig) {
			testkit.Repeat(r.Context(), r.p, answers, testkit.After(usual, nil))
			testkit.Repeat(r.Context(), r.p, 6, testkit.Hang)
			testkit.Equal(r, "cause", r.b.Snapshot().Outage.Cause, breaker.CauseNoAnswer)
		}, timeout.Attempt(10*time.Second))
	}
}

func TestADependencyThatServesSomeCallersIsNeverCutOff(t *testing.T) {
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(1, 2))
	sometimes := func(share float64, fault func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			mu.Lock()
			bad := dice.Float64() < share
			mu.Unlock()
			if bad {
				return fault(ctx)
			}
			return testkit.After(usual, nil)(ctx)
		}
	}
	for name, fn := range map[string]func(context.Context) error{
		"most fail":       sometimes(0.7, testkit.Fail),
		"half hang":       sometimes(0.5, testkit.Hang),
		"slow misses":     sometimes(0.3, testkit.After(3*time.Second, nil)),
		"a hundred times": testkit.After(100*usual, nil),
		"all are told no": testkit.After(ms, pipeline.Uncounted(testkit.ErrDown)),
	} {
		t.Run(name, func(t *testing.T) {
			warm(t, adaptive, func(r rig) {
				testkit.Equal(r, "refused", r.offer(20*ms, 30*time.Second, fn).refused.Load(), 0)
			}, timeout.Attempt(10*time.Second))
		})
	}
}

func TestSilenceProvesNothingBeforeTheFirstAnswer(t *testing.T) {
	with(t, adaptive, func(r rig) {
		r.offer(10*ms, time.Minute, testkit.After(30*time.Second, nil))
		testkit.Equal(r, "held", r.decisions("breaker.held"), 0)
	})
}

func TestHastyCallersAreNoEvidence(t *testing.T) {
	with(t, adaptive, func(r rig) {
		slow := testkit.After(3*time.Second, nil)
		testkit.Repeat(r.Context(), r.p, 20, slow)
		for range 100 {
			testkit.Is(r, r.within(time.Second, slow), context.DeadlineExceeded)
		}
		testkit.Is(r, r.do(slow))
		testkit.Equal(r, "held", r.decisions("breaker.held"), 0)
	})
}

func TestACallIsHeldForHalfItsTimeAndNotAtAllWithAFallback(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		r.fail(5)
		began := time.Now()
		err := r.within(100*ms, testkit.Succeed)
		testkit.Is(r, err, breaker.ErrOpen, pipeline.ErrRejected)
		testkit.Equal(r, "says why", strings.Contains(err.Error(), "outage is suspected"), true)
		testkit.Equal(r, "wait", time.Since(began), 50*ms)

		v, err := pipeline.GetOr(r.Context(), r.p, func(context.Context) (string, error) { return "fresh", nil },
			func(context.Context, error) (string, error) { return "stale", nil })
		testkit.Is(r, err)
		testkit.Equal(r, "value", v, "stale")
		testkit.Equal(r, "wait", time.Since(began), 50*ms)

		ctx, cancel := context.WithCancel(r.Context())
		held := testkit.Start(ctx, r.p)
		cancel()
		testkit.Is(r, held.Wait(), context.Canceled)
	})
}

func TestAnOverrideOrAReloadEndsAHold(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(rig)
		runs bool
	}{
		"forced open":   {func(r rig) { r.b.ForceOpen() }, false},
		"forced closed": {func(r rig) { r.b.ForceClosed() }, true},
		"reset":         {func(r rig) { r.b.Reset() }, true},
		"made classic":  {func(r rig) { r.update(breaker.Config{}) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			warm(t, adaptive, func(r rig) {
				r.fail(5)
				held := r.start()
				c.act(r)
				synctest.Wait()
				testkit.Equal(r, "ran", held.Ran(), c.runs)
				testkit.Equal(r, "refused", errors.Is(held.End(nil), breaker.ErrOpen), !c.runs)
			})
		})
	}
}

func TestAReloadKeepsWhatWasLearnt(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		r.update(breaker.Config{Adaptive: true, Hold: time.Second})
		testkit.Equal(r, "answer", r.b.Snapshot().Learnt.Answer, usual)
	})
}

func TestAfterALongQuietCallsWaitForTheProbe(t *testing.T) {
	for name, failing := range map[string]time.Duration{"suspected": 200 * ms, "open": 3 * time.Second} {
		t.Run(name, func(t *testing.T) {
			warm(t, adaptive, func(r rig) {
				r.offer(50*ms, failing, testkit.Fail)
				time.Sleep(time.Hour)
				o := r.offer(time.Microsecond, 100*time.Microsecond, testkit.After(usual, nil))
				testkit.Equal(r, "refused", o.refused.Load(), 0)
			})
		})
	}
}

func TestALoneCallWithLongDelaysIsNotHeldOnOldNews(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		began := time.Now()
		testkit.Is(r, r.do(forThen(30*time.Second, testkit.Fail)))
		testkit.Equal(r, "time", time.Since(began), 31*time.Second+usual)
	}, retry.New(retry.Config{MaxAttempts: 6, Delay: time.Second, MaxDelay: time.Minute, NoJitter: true}), timeout.Total(10*time.Minute))
}

func TestOneCallerOpensTheCircuitUnderALongHold(t *testing.T) {
	warm(t, breaker.Config{Adaptive: true, Hold: 10 * time.Second}, func(r rig) {
		r.fail(3)
		testkit.Equal(r, "cause", r.b.Snapshot().Outage.Cause, breaker.CauseAllFailing)
	}, retry.New(retry.Config{}))
}

func TestAStatedRuleHoldsAsWell(t *testing.T) {
	warm(t, breaker.Config{Adaptive: true, ConsecutiveFailures: 2, OpenFor: time.Minute}, func(r rig) {
		straggler := r.start()
		r.fail(2)
		testkit.Is(r, straggler.End(nil))
		time.Sleep(time.Minute - ms)
		r.is(breaker.Open)
	})
	warm(t, breaker.Config{Adaptive: true, FailureRate: 0.3}, func(r rig) {
		c := r.b.Config()
		testkit.Equal(r, "defaults", [2]int64{int64(c.WindowCalls), int64(c.Grace)}, [2]int64{50, int64(time.Second)})
		for range 100 {
			_ = r.do(testkit.After(usual, nil))
			_ = r.do(testkit.After(usual, testkit.ErrDown))
		}
		testkit.Equal(r, "cause", r.b.Snapshot().History[0].Cause, breaker.CauseFailureRate)
	})
	testkit.Equal(t, "mistakes", testkit.MistakenFields(t, breaker.New(breaker.Config{Hold: time.Second, Grace: 1, NoGrace: true})), "Hold NoGrace")
}

// streams opens one every 100 ms for a while, and returns how many got through.
// Each lasts life, and ends with the error that end gives then.
func (r rig) streams(lasting, life time.Duration, end func() error) (opened int64) {
	var n atomic.Int64
	for stop := time.Now().Add(lasting); time.Now().Before(stop); time.Sleep(100 * ms) {
		go func() {
			if _, done, err := pipeline.Open(r.Context(), r.p, func(context.Context) (int, error) { return 1, nil }); err == nil {
				n.Add(1)
				time.AfterFunc(life, func() { done(end()) })
			}
		}()
	}
	return n.Load()
}

func TestWhileEveryStreamBreaksTheCircuitStaysOpen(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		cut := func() error { return testkit.ErrDown }
		r.streams(50*time.Second, 20*time.Second, cut)
		r.atMost("streams, of 3000", r.streams(5*time.Minute, 20*time.Second, cut), 150)

		r.streams(55*time.Second, time.Hour, cut) // those from now on stay up
		r.is(breaker.Closed)
		time.Sleep(2 * time.Hour)
	})
}

func TestOneRestartThatCutsEveryStreamHoldsNoNewOne(t *testing.T) {
	warm(t, adaptive, func(r rig) {
		var streams []func(error)
		for range 50 {
			streams = append(streams, r.open())
		}
		time.Sleep(10 * time.Second)
		for _, done := range streams {
			done(testkit.ErrDown)
		}
		r.streams(10*time.Second, time.Minute, func() error { return nil })
		time.Sleep(time.Hour)
		testkit.Equal(r, "held", r.decisions("breaker.held"), 0)
	})
}

func TestAnAdaptiveShadowHoldsAndRefusesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shadow := breaker.NewShadow(adaptive)
		p, log := testkit.Recorded(t, shadow, retry.New(retry.Config{NoBudget: true, Delay: ms}))
		r := rig{T: t, p: p, log: log}
		r.succeed(10)
		began := time.Now()
		o := r.offer(10*ms, 3*time.Second, testkit.Fail)
		testkit.Equal(t, "attempts", o.attempts.Load(), 3*o.calls.Load())
		testkit.Equal(t, "time", time.Since(began), 3*time.Second)
		testkit.Equal(t, "cause", shadow.Snapshot().Outage.Cause, breaker.CauseAllFailing)
		if r.decisions("shadow_breaker.would_hold") == 0 || r.decisions("shadow_breaker.would_reject") == 0 {
			t.Error("it did not say what it would have done")
		}
	})
}
