package breaker_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestDefaults(t *testing.T) {
	p, _ := testkit.Recorded(t, breaker.New(breaker.Config{}))
	testkit.Equal(t, "description", p.String(), "dep\n  breaker failure_rate=0.5 window_calls=100 min_calls=20 "+
		"open_for=5s max_open_for=5s probes=1 successes_to_close=2")
}

func TestWhatOpensTheCircuit(t *testing.T) {
	type config = breaker.Config
	repeat := strings.Repeat
	// In calls, F fails and s succeeds. The last one opens the circuit, or none does.
	for name, c := range map[string]struct {
		config config
		calls  string
		opens  bool
	}{
		"not before MinCalls":               {config{}, repeat("F", 20), true},
		"every other call fails":            {config{}, repeat("Fs", 10), true},
		"below the rate":                    {config{}, repeat("ssF", 200), false},
		"after a long healthy spell":        {config{}, repeat("s", 1000) + repeat("F", 50), true},
		"exactly at an awkward rate":        {config{FailureRate: 0.07}, repeat("s", 93) + repeat("F", 7), true},
		"old failures leave the window":     {config{WindowCalls: 4}, "sssF" + "sss" + "F" + "sss" + "FF", true},
		"MinCalls follows a small window":   {config{WindowCalls: 3}, "FFF", true},
		"consecutive":                       {config{ConsecutiveFailures: 3}, "FFsFFsFFF", true},
		"consecutive replaces the rate":     {config{ConsecutiveFailures: 3}, repeat("FFs", 100), false},
		"grace switches no rule on":         {config{ConsecutiveFailures: 3, Grace: time.Nanosecond}, repeat("FFs", 100), false},
		"grace does not delay consecutive":  {config{ConsecutiveFailures: 3, Grace: time.Hour}, "FFF", true},
		"consecutive or rate, by rate":      {config{ConsecutiveFailures: 3, FailureRate: 0.5}, repeat("Fs", 10), true},
		"consecutive or window, by rate":    {config{ConsecutiveFailures: 3, WindowCalls: 4}, "FsFs", true},
		"consecutive or rate, consecutive":  {config{ConsecutiveFailures: 3, FailureRate: 0.5}, "FFF", true},
		"a time window":                     {config{WindowTime: time.Minute}, repeat("s", 300) + repeat("F", 300), true},
		"a rate of one needs every call to": {config{FailureRate: 1, WindowCalls: 5}, "FFFFsFFFFF", true},
	} {
		t.Run(name, func(t *testing.T) {
			with(t, c.config, func(r rig) {
				for _, call := range c.calls {
					r.is(breaker.Closed)
					time.Sleep(time.Millisecond)
					if call == 'F' {
						r.fail(1)
					} else {
						r.succeed(1)
					}
				}
				testkit.Equal(r, "opened", r.b.State() == breaker.Open, c.opens)
			})
		})
	}
}

func TestATimeWindowForgets(t *testing.T) {
	with(t, breaker.Config{WindowTime: 10 * time.Second, MinCalls: 4}, func(r rig) {
		r.fail(3)
		time.Sleep(10 * time.Second)
		r.fail(3)
		r.is(breaker.Closed)
		time.Sleep(9 * time.Second)
		r.fail(1)
		r.is(breaker.Open)
	})
}

func TestGrace(t *testing.T) {
	config := breaker.Config{WindowCalls: 50, Grace: time.Second}
	failFor := func(r rig, d time.Duration) {
		for range d / time.Millisecond {
			r.fail(1)
			time.Sleep(time.Millisecond)
		}
	}
	t.Run("blips open nothing", func(t *testing.T) {
		with(t, config, func(r rig) {
			for range 10 {
				failFor(r, 300*time.Millisecond)
				r.succeed(50)
				time.Sleep(time.Second)
			}
			testkit.Equal(r, "openings", r.log.Count("breaker.opened"), 0)
		})
	})
	t.Run("nor does the success after a blip and a lull", func(t *testing.T) {
		with(t, config, func(r rig) {
			failFor(r, 300*time.Millisecond)
			time.Sleep(time.Minute)
			r.succeed(1)
			r.is(breaker.Closed)
		})
	})
	t.Run("a rate that holds opens", func(t *testing.T) {
		with(t, config, func(r rig) {
			r.fail(20)
			failFor(r, time.Second)
			r.is(breaker.Closed)
			r.fail(1)
			r.is(breaker.Open)
		})
	})
}

func TestSlowCalls(t *testing.T) {
	config := breaker.Config{SlowCall: time.Second, WindowCalls: 4}
	t.Run("open it though they succeed", func(t *testing.T) {
		with(t, config, func(r rig) {
			r.succeed(100)
			testkit.Repeat(r.Context(), r.p, 5, testkit.After(time.Second-1, nil))
			r.is(breaker.Closed)
			testkit.Repeat(r.Context(), r.p, 2, testkit.After(time.Second, nil))
			r.is(breaker.Open)
			testkit.Equal(r, "cause", r.b.Snapshot().Cause, breaker.CauseSlowRate)
		})
	})
	t.Run("count when cancelled", func(t *testing.T) {
		with(t, config, func(r rig) {
			for range 4 {
				r.hangUpAfter(time.Second)
			}
			r.is(breaker.Open)
		})
	})
	t.Run("leave out queueing and backoff", func(t *testing.T) {
		with(t, config, func(r rig) {
			for range 4 {
				first, queued := r.start(), r.start()
				time.Sleep(900 * time.Millisecond)
				testkit.Is(r, first.End(nil))
				time.Sleep(900 * time.Millisecond)
				testkit.Is(r, queued.End(nil))
				testkit.Is(r, r.do(failOnce()))
			}
			testkit.Equal(r, "slow calls", r.b.Snapshot().Slow, 0)
			r.is(breaker.Closed)
		}, bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueue: 1}), retry.New(retry.Config{Delay: 5 * time.Second}))
	})
	t.Run("fail a probe", func(t *testing.T) {
		with(t, breaker.Config{SlowCall: time.Second, ConsecutiveFailures: 1}, func(r rig) {
			r.halfOpen()
			testkit.Is(r, r.do(testkit.After(time.Second, nil)))
			r.is(breaker.Open)
		})
	})
}

func TestOneOutcomePerCallAfterItsRetries(t *testing.T) {
	with(t, breaker.Config{}, func(r rig) {
		testkit.Is(r, r.do(failOnce()))
		r.fail(1)
		s := r.b.Snapshot()
		testkit.Equal(r, "calls and failures", [2]int{s.Calls, s.Failures}, [2]int{2, 1})
	}, retry.New(retry.Config{}))
}

func TestBodiesThatAreAllCutShortOpenItUnderAnyRule(t *testing.T) {
	for name, config := range map[string]breaker.Config{
		"default":     {},
		"consecutive": {ConsecutiveFailures: 5},
		"high rate":   {FailureRate: 0.9},
		"time window": {FailureRate: 0.9, WindowTime: time.Minute},
		"grace":       {FailureRate: 1, WindowCalls: 10, Grace: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			with(t, config, func(r rig) {
				for i := 0; r.b.State() == breaker.Closed && i < 200; i++ {
					r.open()(testkit.ErrDown)
					time.Sleep(50 * time.Millisecond)
				}
				r.is(breaker.Open)
			})
		})
		t.Run(name+", overlapping", func(t *testing.T) {
			with(t, config, func(r rig) {
				earlier := r.open()
				for i := 0; r.b.State() == breaker.Closed && i < 200; i++ {
					done := r.open()
					earlier(testkit.ErrDown)
					earlier = done
					time.Sleep(50 * time.Millisecond)
				}
				r.is(breaker.Open)
			})
		})
	}
}

func TestWholeBodiesEndAStreak(t *testing.T) {
	with(t, breaker.Config{ConsecutiveFailures: 2}, func(r rig) {
		for range 10 {
			r.open()(testkit.ErrDown)
			r.open()(nil)
		}
		r.fail(1)
		flowing := r.open()
		r.fail(1)
		r.is(breaker.Closed)
		flowing(nil)
	})
}

func TestAProbeWhoseBodyIsCutShortReopens(t *testing.T) {
	with(t, touchy, func(r rig) {
		r.halfOpen()
		r.open()(testkit.ErrDown)
		r.is(breaker.Open)
	})
}

func TestEveryMistakeIsReported(t *testing.T) {
	type config = breaker.Config
	for want, c := range map[string]config{
		"FailureRate is NaN": {FailureRate: math.NaN()},
		"FailureRate is 50: must be a fraction between 0 and 1: for 50% write 0.5": {FailureRate: 50},
		"MinCalls is 11: must be at most WindowCalls, 10":                          {WindowCalls: 10, MinCalls: 11},
		"MinCalls is 101: must be at most WindowCalls, 100":                        {MinCalls: 101},
		"MinCalls is -1":    {MinCalls: -1},
		"WindowCalls is -1": {WindowCalls: -1},
		"WindowCalls is 9223372036854775807: must be at most": {WindowCalls: math.MaxInt},
		"WindowTime is 1s: cannot be used with WindowCalls":   {WindowCalls: 10, WindowTime: time.Second},
		"WindowTime is -1ns":                             {WindowTime: -1},
		"Grace is -1ns":                                  {Grace: -1},
		"ConsecutiveFailures is -1":                      {ConsecutiveFailures: -1},
		"SlowCall is -1ns":                               {SlowCall: -1},
		"SlowRate is 0.3: needs SlowCall":                {SlowRate: 0.3},
		"OpenFor is -1ns":                                {OpenFor: -1},
		"MaxOpenFor is 1s: must be at least OpenFor, 5s": {MaxOpenFor: time.Second},
		"OpenJitter is 2":                                {OpenJitter: 2},
		"Probes is -1":                                   {Probes: -1},
		"SuccessesToClose is -1":                         {SuccessesToClose: -1},
		"RampUp is -1ns":                                 {RampUp: -1},
	} {
		_, err := pipeline.New("dep").Use(breaker.New(c)).Build()
		built, ok := errors.AsType[*pipeline.BuildError](err)
		if !ok || len(built.Mistakes) != 1 || !strings.Contains(err.Error(), "breaker: "+want) {
			t.Errorf("got %v, want the one mistake %q", err, want)
		}
	}
}
