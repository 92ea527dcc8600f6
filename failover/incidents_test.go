package failover_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// eachIncident runs a test in both modes, for both faults, at each rate.
func eachIncident(t *testing.T, rates []float64, test func(t *testing.T, spread bool, fault behaviour, rate float64)) {
	for name, fault := range map[string]behaviour{"dead": dead, "hung": hung} {
		for _, spread := range []bool{false, true} {
			for _, rate := range rates {
				testkit.Virtually(t, fmt.Sprintf("%s, spread %v, %v a second", name, spread, rate), func(t *testing.T) { test(t, spread, fault, rate) })
			}
		}
	}
}

func (s *scene) breakerKeptOut() {
	s.t.Helper()
	for _, decision := range []string{"held", "rejected", "opened", "probed"} {
		testkit.Equal(s.t, "breaker "+decision, s.decided("breaker "+decision), 0)
	}
}

func TestOneBadTargetOfFour(t *testing.T) {
	eachIncident(t, []float64{2, 20, 150}, func(t *testing.T, spread bool, fault behaviour, rate float64) {
		s := newScene(t, config("abcd", spread), guarded()...)
		s.offer(rate, 5*time.Second)
		s.set("a", fault)
		outage, visits := s.offer(rate, time.Minute)
		s.set("a", well)
		s.offer(rate, 20*time.Second)
		testkit.Equal(t, "states", s.states(), "in_use in_use in_use in_use")
		_, after := s.offer(rate, 10*time.Second)
		s.traffic.Wait()

		testkit.Equal(t, "lost", outage.Failed(), 0)
		s.breakerKeptOut()
		if got := strings.Count(visits, "a"); got > max(outage.Calls()/50, 10) {
			t.Errorf("it got %d of %d calls", got, outage.Calls())
		}
		if got := share(after, "a"); got < 0.2 || !spread && got < 1 {
			t.Errorf("20 s after its return it has %.2f of the calls", got)
		}
	})
}

func TestTheBreakerKeepsOutWhileOneTargetIsLeft(t *testing.T) {
	eachIncident(t, []float64{0.5, 5, 150}, func(t *testing.T, spread bool, fault behaviour, rate float64) {
		s := newScene(t, config("abcdef", spread), guarded()...)
		s.offer(rate, 10*time.Second)
		s.set("abcde", fault)
		s.offer(rate, 30*time.Second)
		settled, _ := s.offer(rate, 10*time.Second)
		s.traffic.Wait()
		s.breakerKeptOut()
		testkit.Equal(t, "lost, once they are known", settled.Failed(), 0)
	})
}

func TestWithNoneLeftTheBreakerOpensAndFindsTheFirstBack(t *testing.T) {
	eachIncident(t, []float64{2, 50}, func(t *testing.T, spread bool, fault behaviour, rate float64) {
		s := newScene(t, config("abc", spread), guarded()...)
		s.offer(rate, 5*time.Second)
		s.set("abc", fault)
		s.offer(rate, 30*time.Second)
		if b, _ := pipeline.Find[*breaker.Breaker](s.pipeline); b.State() == breaker.Closed {
			t.Error("the circuit is closed")
		}
		s.set("c", well)
		s.offer(rate, 20*time.Second)
		after, _ := s.offer(rate, 10*time.Second)
		s.traffic.Wait()
		testkit.Equal(t, "lost", after.Failed(), 0)
	})
}

func TestProbesThatLoseTheirCallsAreFew(t *testing.T) {
	eachIncident(t, []float64{100}, func(t *testing.T, spread bool, fault behaviour, rate float64) {
		s := newScene(t, config("ab", spread), unretried()...)
		s.offer(rate, time.Second)
		s.set("a", fault)
		s.offer(rate, time.Minute)
		s.traffic.Wait()
		if probes := s.decided("failover probed"); probes < 4 || probes > 7 {
			t.Errorf("%d probes in a minute", probes)
		}
	})
}

func TestTimeoutsAtOneTargetAreNoQueueAtAnother(t *testing.T) {
	for _, rate := range []float64{2, 20, 200} {
		testkit.Virtually(t, fmt.Sprint(rate, " a second"), func(t *testing.T) {
			s := newScene(t, config("ab", false), timeout.Total(2500*time.Millisecond), bulkhead.New(bulkhead.Config{Adaptive: true}),
				retry.New(retry.Config{Adaptive: true}), timeout.Attempt(time.Second))
			s.set("b", testkit.After(20*usual, nil))
			s.offer(rate, 5*time.Second)
			s.set("a", hung)
			outage, _ := s.offer(rate, 20*time.Second)
			s.traffic.Wait()
			testkit.Equal(t, "lost", outage.Failed(), 0)
		})
	}
}

func TestRareCallsAreNotAllProbes(t *testing.T) {
	testkit.Virtually(t, "one a minute, with no retry", func(t *testing.T) {
		s := newScene(t, config("ab", false), unretried()...)
		s.set("a", dead)
		s.calls(4)
		_, visits := s.offer(1.0/60, 5*time.Hour)
		s.traffic.Wait()
		if got := share(visits, "a"); got == 0 || got > 0.06 {
			t.Errorf("%.2f of the calls were probes", got)
		}
	})
}

func TestABreakersProbeGoesToTheBestTarget(t *testing.T) {
	testkit.Virtually(t, "though the worst is due one", func(t *testing.T) {
		s := newScene(t, config("ab", false))
		s.set("a", dead)
		s.calls(30)
		circuit := breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Minute, SuccessesToClose: 1})
		testkit.Is(t, s.pipeline.Update(pipeline.New("dep").Use(circuit, s.policy)))
		testkit.Repeat(t.Context(), s.pipeline, 1, testkit.Fail)
		time.Sleep(time.Minute)
		testkit.Equal(t, "the breaker's probe", s.calls(1), "b")
		testkit.Equal(t, "the circuit", circuit.State(), breaker.Closed)
		testkit.Equal(t, "the next call", s.calls(1), "a")
	})
}

func TestATargetComesBackGradually(t *testing.T) {
	for _, spread := range []bool{false, true} {
		testkit.Virtually(t, fmt.Sprint("spread ", spread), func(t *testing.T) {
			s := newScene(t, config("ab", spread), guarded()...)
			s.set("a", dead)
			s.offer(200, 10*time.Second)
			for s.set("a", well); s.decided("failover returning") == 0; {
				s.offer(200, 10*time.Millisecond)
			}
			var shares [6]float64
			for i := range shares {
				_, visits := s.offer(200, time.Second)
				shares[i] = share(visits, "a")
			}
			s.traffic.Wait()
			if full := shares[5]; shares[0] == 0 || shares[0] > full/4 || shares[2] < full/3 || shares[2] > full*2/3 {
				t.Errorf("its shares, by the second: %.2f", shares)
			}
			testkit.Equal(t, "changes", fmt.Sprint(s.decided("failover set_aside"), s.decided("failover returning"), s.decided("failover restored")), "1 1 1")
		})
	}
}

func TestRetriesThatWereFutileDoNotStopAMove(t *testing.T) {
	testkit.Virtually(t, "in order", func(t *testing.T) {
		s := newScene(t, config("ab", false), guarded()...)
		for range 40 {
			_ = s.pipeline.Do(t.Context(), testkit.After(usual, errBadKey))
			s.calls(30)
		}
		s.offer(100, 5*time.Second)
		s.set("a", dead)
		outage, _ := s.offer(100, 2*time.Second)
		s.traffic.Wait()
		testkit.Equal(t, "lost", outage.Failed(), 0)
	})
}

func TestASlowTargetIsLeftOutUntilItIsQuickAgain(t *testing.T) {
	for _, letters := range []string{"ab", "abcd"} {
		testkit.Virtually(t, letters, func(t *testing.T) {
			s := newScene(t, config(letters, true), guarded()...)
			s.offer(100, 2*time.Second)
			s.set("a", testkit.After(10*usual, nil))
			slow, _ := s.offer(100, 40*time.Second)
			testkit.Equal(t, "its state", s.policy.Snapshot()[0].State.String(), "slow")
			s.set("a", well)
			s.offer(100, 20*time.Second)
			s.traffic.Wait()
			testkit.Equal(t, "p99", slow.Quantile(0.99), usual)
			testkit.Equal(t, "its state", s.policy.Snapshot()[0].State.String(), "in_use")
		})
	}
}

func TestHarmlessTrafficSetsNothingAside(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) (time.Duration, error){
		"a heavy tail": func(r *rand.Rand) (time.Duration, error) {
			return time.Duration(float64(usual) * r.ExpFloat64() * r.ExpFloat64()), nil
		},
		"hits and misses": func(r *rand.Rand) (time.Duration, error) {
			return []time.Duration{time.Millisecond, time.Millisecond, time.Millisecond, 80 * time.Millisecond}[r.IntN(4)], nil
		},
		"always slow": func(*rand.Rand) (time.Duration, error) { return 3 * time.Second, nil },
		"one in fifty fails": func(r *rand.Rand) (time.Duration, error) {
			return usual, map[int]error{0: testkit.ErrDown}[r.IntN(50)]
		},
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			var mu sync.Mutex
			s, random := newScene(t, config("abcd", true), guarded()...), rand.New(rand.NewPCG(1, 2))
			s.set("abcd", func(ctx context.Context) error {
				mu.Lock()
				answer := testkit.After(draw(random))
				mu.Unlock()
				return answer(ctx)
			})
			s.offer(100, 40*time.Second)
			s.traffic.Wait()
			testkit.Equal(t, "set aside", s.decided("failover set_aside"), 0)
		})
	}
}

func TestARollingRestartLosesNoCall(t *testing.T) {
	for name, spread := range map[string]bool{"in order": false, "spread": true} {
		testkit.Virtually(t, name, func(t *testing.T) {
			s := newScene(t, config("abc", spread), guarded()...)
			s.calls(15)
			for _, restarting := range strings.Repeat("abc", 10) {
				s.set("abc", well)
				s.set(string(restarting), dead)
				for range 9 { // too few for a probe
					testkit.Is(t, s.call())
					time.Sleep(time.Second / 3)
				}
			}
		})
	}
}

func TestATargetThatAsksEveryCallToWaitIsSetAside(t *testing.T) {
	wait := pipeline.RetryAfter(pipeline.Uncounted(errBadKey), time.Minute)
	testkit.Virtually(t, "every call", func(t *testing.T) {
		s := newScene(t, config("ab", false), unretried()...)
		s.set("a", testkit.After(usual, wait))
		testkit.Equal(t, "visits", s.calls(9), "aaaabbbbb")
	})
	testkit.Virtually(t, "but not only some", func(t *testing.T) {
		s := newScene(t, config("ab", false), unretried()...)
		for range 20 {
			s.set("a", testkit.After(usual, wait))
			testkit.Equal(t, "visits", s.calls(2), "aa")
			s.set("a", well)
			testkit.Equal(t, "visits", s.calls(1), "a")
		}
	})
}
