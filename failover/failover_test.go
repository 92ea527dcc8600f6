package failover_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/hedge"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/logging"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
)

func TestConforms(t *testing.T) {
	for _, spread := range []bool{false, true} {
		pipelinetest.Conform(t, func() pipeline.Policy { return failover.New(config("abc", spread)) })
	}
}

func TestChoice(t *testing.T) {
	testkit.Virtually(t, "in order, the first serves until it has failed four times", func(t *testing.T) {
		s := newScene(t, config("abc", false))
		testkit.Equal(t, "healthy", s.calls(3), "aaa")
		s.set("a", dead)
		testkit.Equal(t, "dead", s.calls(8), "aaaabbbb")
		testkit.Equal(t, "states", s.states(), "set_aside in_use in_use")
		testkit.Equal(t, "outside an attempt", failover.Target(t.Context()), "")
	})
	testkit.Virtually(t, "spread, equals take turns and the busy are passed over", func(t *testing.T) {
		s := newScene(t, config("abc", true))
		testkit.Equal(t, "idle", s.calls(6), "abcabc")
		busy := testkit.Start(t.Context(), s.pipeline)
		testkit.Equal(t, "with a call at a", s.calls(4), "bcbc")
		testkit.Is(t, busy.End(nil))
	})
	testkit.Virtually(t, "an open result is in flight until it is done with", func(t *testing.T) {
		s := newScene(t, config("ab", true))
		_, done, _ := pipeline.Open(t.Context(), s.pipeline, func(context.Context) (int, error) { return 0, nil })
		testkit.Equal(t, "open", s.calls(3), "bbb")
		done(nil)
		testkit.Equal(t, "done", s.calls(2), "ab")
	})
	testkit.Virtually(t, "a retry goes to each in turn", func(t *testing.T) {
		s := newScene(t, config("abc", false), retry.New(retry.Config{MaxAttempts: 5}))
		s.set("abc", dead)
		testkit.Equal(t, "visits", s.calls(1), "abcab")
		testkit.Equal(t, "moves", s.decided("failover moved"), 2)
	})
	testkit.Virtually(t, "a retry spends no attempt on one that is set aside", func(t *testing.T) {
		s := newScene(t, config("ab", false), retry.New(retry.Config{MaxAttempts: 2}))
		s.set("a", dead)
		testkit.Equal(t, "a dies", s.calls(5), "ababababb")
		s.set("b", dead)
		testkit.Equal(t, "b fails too", s.calls(1), "bb")
	})
	testkit.Virtually(t, "a retry elsewhere does not wait as one target asked", func(t *testing.T) {
		s := newScene(t, config("ab", false), retry.New(retry.Config{}))
		s.set("a", testkit.After(0, pipeline.RetryAfter(pipeline.Uncounted(testkit.ErrDown), time.Hour)))
		testkit.Is(t, s.call())
		s.set("b", testkit.After(0, pipeline.RetryAfter(testkit.ErrDown, time.Hour)))
		testkit.Is(t, s.call(), retry.ErrExhausted)
		testkit.Equal(t, "visits", s.visited(), "abab")
	})
	testkit.Virtually(t, "each hedge goes to another", func(t *testing.T) {
		s := newScene(t, config("abc", false), hedge.New(hedge.Config{Delay: time.Millisecond, MaxAttempts: 3}))
		s.set("ab", hung)
		winner, err := hedge.Get(t.Context(), s.pipeline, func(ctx context.Context) (string, error) { return failover.Target(ctx), s.serve(ctx) })
		testkit.Is(t, err)
		testkit.Equal(t, "visits, and the winner", s.visited()+" "+winner, "abc c")
		synctest.Wait()
		for _, target := range s.policy.Snapshot() {
			testkit.Equal(t, "in flight at "+target.Name, target.InFlight, 0)
		}
	})
}

func TestEvidence(t *testing.T) {
	for name, err := range map[string]error{"an expected error": pipeline.Expected(errBadKey), "an uncounted one": pipeline.Uncounted(errBadKey)} {
		testkit.Virtually(t, name+" sets nothing aside", func(t *testing.T) {
			s := newScene(t, config("ab", false))
			s.set("a", testkit.After(usual, err))
			testkit.Equal(t, "visits", s.calls(9), "aaaaaaaaa")
		})
	}
	testkit.Virtually(t, "nor do callers who leave early", func(t *testing.T) {
		s := newScene(t, config("ab", false))
		s.calls(5)
		for range 9 {
			ctx, cancel := context.WithTimeout(t.Context(), usual/2)
			_ = s.pipeline.Do(ctx, s.serve)
			cancel()
		}
		testkit.Equal(t, "visits", s.visited(), "aaaaaaaaa")
	})
	testkit.Virtually(t, "bodies that are all cut short do", func(t *testing.T) {
		s := newScene(t, config("ab", false))
		for range 12 {
			target, done, _ := pipeline.Open(t.Context(), s.pipeline, func(ctx context.Context) (string, error) { return failover.Target(ctx), s.serve(ctx) })
			done(map[string]error{"a": testkit.ErrDown}[target])
		}
		testkit.Equal(t, "visits", s.visited(), "aaaaaabbbbbb")
	})
	testkit.Virtually(t, "one lucky probe does not bring a target back", func(t *testing.T) {
		s := newScene(t, config("ab", false))
		s.set("a", dead)
		s.calls(14)
		time.Sleep(time.Minute)
		s.set("a", well)
		testkit.Equal(t, "the probe", s.calls(1), "a")
		s.set("a", dead)
		testkit.Equal(t, "attempts at a", strings.Count(s.calls(50), "a"), 1)
		testkit.Equal(t, "states", s.states(), "set_aside in_use")
	})
	testkit.Virtually(t, "a standby gets no probes, and is pardoned in time", func(t *testing.T) {
		s := newScene(t, config("ab", false))
		s.set("ab", dead)
		s.calls(8)
		testkit.Equal(t, "states", s.states(), "set_aside set_aside")
		s.set("a", well)
		s.calls(50)
		testkit.Equal(t, "attempts at b", strings.Count(s.calls(3500), "b"), 0)
		testkit.Equal(t, "states", s.states(), "in_use in_use")
	})
}

func TestAReloadKeepsWhatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, config("abc", false))
		s.set("a", dead)
		s.calls(5)
		atB := testkit.Start(t.Context(), s.pipeline)
		reload := func(c failover.Config) { testkit.Is(t, s.pipeline.Update(pipeline.New("dep").Use(failover.New(c)))) }

		reload(config("bda", true))
		testkit.Equal(t, "states", s.states(), "in_use in_use set_aside")
		testkit.Equal(t, "with a call still at b", s.calls(3), "ddd")
		testkit.Is(t, atB.End(nil))
		testkit.Equal(t, "after it", s.calls(4), "bdbd")

		atB = testkit.Start(t.Context(), s.pipeline)
		reload(config("e", false))
		testkit.Is(t, atB.End(testkit.ErrDown), testkit.ErrDown)
		testkit.Equal(t, "the new target", s.policy.Snapshot()[0], failover.Status{Name: "e"})
	})
}

func TestMistakesNameTheTargetAndNoSecret(t *testing.T) {
	for want, targets := range map[string][]string{
		"at least one":                   nil,
		"at most 1000":                   make([]string, 1001),
		"target 2 must not be blank":     {"a", " "},
		"target 1 must not begin or end": {"a "},
		"target 3 must differ from":      {"https://u:secret@a", "b", "https://u:secret@a"},
		"target 1 must be a URL":         {"https://u:sec/ret@a"},
		"target 2 must be a URL":         {"http:80", "http:/secret"},
	} {
		err := pipeline.New("dep").Use(failover.New(failover.Config{Targets: targets})).Validate()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sec") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestNoCredentialsAreShown(t *testing.T) {
	for address, name := range map[string]string{
		"eu-west":                                "eu-west",
		"[::1]:6379":                             "[::1]:6379",
		"https://user:secret@eu.example:8443/v1": "https://eu.example:8443",
		"https://eu.example/v2/secret":           "https://eu.example",
		"https://eu.example?key=secret":          "https://eu.example",
		"https://eu.example?key=a@secret":        "#1",
		"redis://:a@secret@cache:6379/0":         "redis://cache:6379",
		"postgres://app:secret/1@db/shop":        "#1",
		"app:secret@tcp(db:3306)/shop":           "tcp(db:3306)",
		"host=db password=secret":                "#1",
	} {
		testkit.Virtually(t, name, func(t *testing.T) {
			var shown strings.Builder
			s := newScene(t, failover.Config{Targets: []string{address, "spare"}}, retry.New(retry.Config{}))
			s.pipeline.Attach(logging.New(slog.New(slog.NewJSONHandler(&shown, nil))))
			s.pipeline.Attach(pipeline.ObserverFunc(func(ctx context.Context, e pipeline.Event) context.Context {
				fmt.Fprintln(&shown, e.Figures, e.Err)
				return ctx
			}))
			s.behaviours[address] = func(ctx context.Context) error {
				fmt.Fprintln(&shown, ctx)
				return testkit.ErrDown
			}
			testkit.Equal(t, "the function's target", s.calls(4)[:len(address)], address)
			asJSON, _ := json.Marshal(s.policy.Settings()[0].Value.Any())
			fmt.Fprintf(&shown, "%v %s %#v %v", s.pipeline, asJSON, s.policy.Settings()[0].Value.Any(), s.policy.Snapshot())

			warning := fmt.Sprintf(`"level":"WARN","msg":"seawall: failover set_aside","pipeline":"dep","policy":"failover","decision":"set_aside","target":%q`, name)
			if text := shown.String(); strings.Contains(text, "secret") || !strings.Contains(text, warning) {
				t.Errorf("want %s, and no secret, in:\n%s", warning, text)
			}
		})
	}
	twins := failover.New(failover.Config{Targets: []string{"https://x/a", "https://x/b"}})
	testkit.Equal(t, "targets on one host", twins.Settings()[0].String(), "targets=[https://x#1 https://x#2]")
}

func TestAHealthyCallAllocatesOnlyItsContext(t *testing.T) {
	for _, spread := range []bool{false, true} {
		p := testkit.Build(t, pipeline.New("dep").Use(failover.New(config("abcd", spread))))
		testkit.Equal(t, "allocations", testkit.Allocs(func() { _ = p.Do(t.Context(), testkit.Succeed) }), 1)
	}
}
