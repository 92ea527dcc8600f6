package policies_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/ratelimit"
	"github.com/seawall-go/seawall/retry"
)

// only is a file with the one pipeline p.
func only(settings string) string { return "pipelines: {p: {" + settings + "}}" }

// start returns p, and a function that reloads it with other settings.
func start(t *testing.T, settings string) (p *pipeline.Pipeline, edit func(string)) {
	t.Helper()
	d := newDisk(only(settings))
	r := d.load(t)
	p = get(t, r, "p")
	return p, func(settings string) {
		t.Helper()
		d.reload(t, r, only(settings))
		testkit.Equal(t, "pipeline", get(t, r, "p"), p)
	}
}

func TestAPipelineAlreadyHandedOutGainsAndLosesPolicies(t *testing.T) {
	p, edit := start(t, "retry: on, timeout: {attempt: 1s}")
	edit("breaker: on, timeout: {attempt: 2s}")
	contains(t, p.String(), "breaker", "!retry", "attempt=2s")
}

func TestAReloadThatOnlySwitchesGraceOffIsApplied(t *testing.T) {
	p, edit := start(t, "extends: standard, breaker: {failure_rate: 0.5}")
	edit("extends: standard, breaker: {failure_rate: 0.5, grace: off}")
	contains(t, p.String(), "no_grace=true")
	edit("extends: standard, breaker: {failure_rate: 0.5}")
	contains(t, p.String(), " grace=1s")
}

func TestACallInFlightFinishesNormallyThroughAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, edit := start(t, "extends: standard")
		call := testkit.Start(t.Context(), p)
		edit("timeout: {attempt: 1ms}")
		time.Sleep(time.Second)
		testkit.Is(t, call.End(nil))
	})
}

func TestAnOpenCircuitStaysOpenWithTheSameTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, edit := start(t, "breaker: {consecutive_failures: 2, open_for: 10s}")
		testkit.Repeat(t.Context(), p, 2, testkit.Fail)
		time.Sleep(4 * time.Second)
		edit("breaker: {consecutive_failures: 50, open_for: 1m}")
		time.Sleep(6*time.Second - 1)
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), breaker.ErrOpen)
		time.Sleep(time.Nanosecond)
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	})
}

func TestTheWindowCarriesOver(t *testing.T) {
	p, edit := start(t, "breaker: {window_calls: 20}")
	testkit.Repeat(t.Context(), p, 9, testkit.Fail)
	edit("breaker: {window_calls: 10, open_for: 1h}")
	testkit.Repeat(t.Context(), p, 1, testkit.Fail)
	testkit.Equal(t, "state", find[*breaker.Breaker](t, p).State(), breaker.Open)
}

func TestBudgetsAndTokensCarryOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rest = "budget: {burst: 2, per_second: 0.0001}}, ratelimit: {per_second: 0.0001, burst: 4"
		p, edit := start(t, "retry: {"+rest+"}")
		testkit.Repeat(t.Context(), p, 1, testkit.Fail)
		edit("retry: {max_attempts: 9, " + rest + ", max_wait: 1ms}")
		testkit.Equal(t, "budget", testkit.Level(t, find[*retry.Retry](t, p), "budget"), 0)
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), ratelimit.ErrLimited)
	})
}

func TestCallsInFlightCountAgainstASmallerBulkhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, edit := start(t, "bulkhead: {max_concurrent: 5}")
		first, second := testkit.Start(t.Context(), p), testkit.Start(t.Context(), p)
		edit("bulkhead: {max_concurrent: 1}")
		testkit.Is(t, first.End(nil))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed), bulkhead.ErrFull)
		testkit.Is(t, second.End(nil))
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	})
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	const edited = "policies: {hosts: {retry: {delay: 9s}}}\npipelines: {a: {retry: {delay: 9s}}, new: {}, "
	for text, want := range map[string]string{
		edited + "z: {retry: {delay: 1}}}": "pipelines.z.retry.delay: 1 has no unit",
		edited + "z: {":                    "not valid YAML",
		edited + "}":                       "pipelines.z: is no longer defined, but the program uses it",
		edited + "z: {}, coded: {}}":       "pipelines.coded: the program has registered a pipeline of this name",
		"pipelines: {a: {}, z: {}}":        "policies.hosts: is no longer defined",
		"pipelines: {a: {}, z: {}}\npolicies: {hosts: {ratelimit: on}}": "policies.hosts.ratelimit.per_second: must be set",
	} {
		var log journal
		d := newDisk("policies: {hosts: {retry: on}}\npipelines: {a: {retry: on}, idle: {}, z: {retry: on}}")
		r := d.load(t, log.option())
		get(t, r, "z")
		g, err := r.Group("hosts", keyed.Config{})
		testkit.Is(t, err)
		testkit.Is(t, r.Register(testkit.Build(t, pipeline.New("coded"))))
		state := func() string { return fmt.Sprint(describeAll(r), g.Describe(), r.Explain()) }
		before := state()

		d.write(text)
		problems(t, r.Reload(), "a.yaml:…"+want)
		testkit.Equal(t, "settings", state(), before)
		contains(t, log.String(), "level=ERROR", want)
	}
}

func TestAReloadAddsAndDropsPipelinesAndLeavesTheUnchangedAlone(t *testing.T) {
	var (
		log    journal
		events pipelinetest.Recorder
	)
	d := newDisk("pipelines: {same: {retry: on}, edited: {}, idle: {}}")
	r := d.load(t, log.option(), policies.WithObservers(&events))
	r.Pipelines() // looking on holds nothing
	d.reload(t, r, "\n\npipelines: {same: {retry: {}}, edited: {retry: on}, new: {}}")
	contains(t, describeAll(r), "new", "!idle")
	contains(t, log.String(), "policies reloaded", "changed=[edited] added=[new] removed=[idle]")
	testkit.Equal(t, "updates", len(events.Events(pipeline.Updated)), 1)
}

func TestAnObserverOfAReloadMayUseTheRegistry(t *testing.T) {
	var r *policies.Registry
	d, seen := newDisk(only("")), ""
	r = d.load(t, policies.WithObservers(pipeline.ObserverFunc(func(ctx context.Context, _ pipeline.Event) context.Context {
		seen = fmt.Sprint(get(t, r, "p"), r.Groups(), r.Register(testkit.Build(t, pipeline.New("q"))))
		return ctx
	})))
	d.reload(t, r, only("retry: on"))
	contains(t, seen, "retry", "<nil>")
}

func TestAReloadUnderLoadFailsNoCall(t *testing.T) {
	versions := []string{
		"extends: standard", "extends: background, bulkhead: {max_concurrent: 8}", "",
		"extends: write, breaker: {window_time: 1s}, shadow_breaker: on, ratelimit: {per_second: 1e9}, timeout: off",
	}
	d := newDisk(only(versions[0]))
	r := d.load(t)
	var (
		callers sync.WaitGroup
		calls   atomic.Int64
	)
	ctx, stop := context.WithCancel(t.Context())
	defer callers.Wait()
	defer stop()
	for i := range 4 {
		callers.Go(func() {
			for ctx.Err() == nil {
				p, err := r.Pipeline("p")
				if g, _ := r.Group("p", keyed.Config{}); i%2 == 0 {
					p, err = g.Pipeline(fmt.Sprint(calls.Load() % 5))
				}
				if err = errors.Join(err, p.Do(context.Background(), testkit.Succeed)); err != nil {
					t.Error(err)
					stop()
				}
				calls.Add(1)
				runtime.Gosched()
			}
		})
	}
	for i := 0; (i < 100 || calls.Load() < 2000) && ctx.Err() == nil; i++ {
		d.reload(t, r, only(versions[i%len(versions)]))
	}
}

// watch is for use under synctest. It returns half-way between two readings.
func watch(t *testing.T, r *policies.Registry) {
	go r.Watch(t.Context())
	time.Sleep(2500 * time.Millisecond)
}

func TestTheWatcherAppliesNothingUntilTwoReadsASecondApartAgree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log journal
		d := newDisk(only("retry: on, breaker: on"))
		r := d.load(t, log.option())
		p := get(t, r, "p")
		watch(t, r)
		for _, written := range []string{"retry: {max_attempts: 1}", "retry: {max_attempts: 12}", "retry: {max_attempts: 12}, breaker: on"} {
			d.write(only(written))
			time.Sleep(time.Second)
			contains(t, p.String(), "max_attempts=3", "breaker")
		}
		time.Sleep(time.Second)
		contains(t, p.String(), "max_attempts=12", "breaker")
		time.Sleep(time.Minute)
		testkit.Equal(t, "reloads", strings.Count(log.String(), "\n"), 1)
	})
}

func TestTheWatcherReportsABadEditOnceAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log journal
		d := newDisk(only("retry: on"))
		r := d.load(t, log.option())
		watch(t, r)
		d.write(only("retry: {delay: 5}"))
		time.Sleep(time.Minute)
		testkit.Equal(t, "errors", strings.Count(log.String(), "has no unit"), 1)
		d.write(only("retry: {delay: 5s}"), "pipelines: {from_a_new_file: {}}")
		time.Sleep(2 * time.Second)
		contains(t, describeAll(r), "delay=5s", "from_a_new_file")
	})
}

func TestTheWatcherFollowsFilesOnDisk(t *testing.T) {
	save := func(t *testing.T, path string, attempts int) {
		testkit.Is(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Is(t, os.WriteFile(path, fmt.Appendf(nil, v1+only("retry: {max_attempts: %d}"), attempts), 0o600))
		testkit.Is(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
	}
	for name, publish := range map[string]func(t *testing.T, dir string, attempts int){
		"written in place, with the same size and time": func(t *testing.T, dir string, attempts int) { save(t, dir+"/p.yaml", attempts) },
		"renamed by an editor": func(t *testing.T, dir string, attempts int) {
			save(t, dir+"/.p.yaml", attempts)
			testkit.Is(t, os.RemoveAll(dir+"/p.yaml"))
			time.Sleep(time.Second)
			testkit.Is(t, os.Rename(dir+"/.p.yaml", dir+"/p.yaml"))
		},
		"swapped as a ConfigMap is": func(t *testing.T, dir string, attempts int) {
			save(t, fmt.Sprintf("%s/..%d/p.yaml", dir, attempts), attempts)
			testkit.Is(t, os.Symlink(fmt.Sprint("..", attempts), dir+"/..data_tmp"))
			testkit.Is(t, os.Rename(dir+"/..data_tmp", dir+"/..data"))
			if attempts == 1 {
				testkit.Is(t, os.Symlink("..data/p.yaml", dir+"/p.yaml"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			synctest.Test(t, func(t *testing.T) {
				var log journal
				publish(t, dir, 1)
				r := mustNew(t, policies.WithFiles(dir+"/p.yaml"), log.option())
				watch(t, r)
				for attempts := 2; attempts < 4; attempts++ {
					publish(t, dir, attempts)
					time.Sleep(2 * time.Second)
					contains(t, describeAll(r), fmt.Sprint("max_attempts=", attempts))
				}
				contains(t, log.String(), "!ERROR")
			})
		})
	}
}

func TestAReloadDoesNotFollowTheWorkingDirectory(t *testing.T) {
	r, err := policies.Load(version1...)
	testkit.Is(t, err)
	t.Chdir(t.TempDir())
	testkit.Is(t, r.Reload())
}

func TestTheLastReloadSaysWhyItWasRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(only("retry: on"))
		r := d.load(t)
		testkit.Equal(t, "before any", r.LastReload(), policies.Reload{})
		go r.Watch(t.Context())
		d.write(only("retyr: on"))
		time.Sleep(3 * time.Second)
		refused := r.LastReload()
		problems(t, refused.Err, "a.yaml:2: pipelines.p.retyr: unknown key")
		d.write(only("retry: on"))
		time.Sleep(3 * time.Second)
		testkit.Is(t, r.LastReload().Err)
		testkit.Equal(t, "later", r.LastReload().At.After(refused.At), true)
	})
}
