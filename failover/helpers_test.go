package failover_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const usual = 20 * time.Millisecond

type behaviour = func(context.Context) error

var (
	well = testkit.After(usual, nil)
	dead = testkit.After(time.Millisecond, testkit.ErrDown)
	hung = testkit.Hang
)

// A scene is a pipeline in front of targets that are each named by a letter.
type scene struct {
	t        *testing.T
	policy   *failover.Failover
	pipeline *pipeline.Pipeline
	traffic  *simulate.Traffic

	mu         sync.Mutex
	behaviours map[string]behaviour
	visits     strings.Builder
	decisions  map[string]int
}

func config(letters string, spread bool) failover.Config {
	return failover.Config{Targets: strings.Split(letters, ""), Spread: spread}
}

func newScene(t *testing.T, c failover.Config, others ...pipeline.Policy) *scene {
	s := &scene{t: t, policy: failover.New(c), traffic: simulate.NewTraffic(1), behaviours: map[string]behaviour{}, decisions: map[string]int{}}
	s.pipeline = testkit.Build(t, pipeline.New("dep").Use(s.policy).Use(others...).Observe(s))
	return s
}

// guarded returns the policies of the preset standard that bear on failover.
func guarded() []pipeline.Policy {
	return append(unretried(), retry.New(retry.Config{Adaptive: true, Budget: retry.Budget{Burst: 20, PerSecond: 1}}))
}

func unretried() []pipeline.Policy {
	return []pipeline.Policy{timeout.Total(35 * time.Second), breaker.New(breaker.Config{Adaptive: true}), timeout.Attempt(10 * time.Second)}
}

func (s *scene) Observe(ctx context.Context, e pipeline.Event) context.Context {
	if e.Type&(pipeline.Decided|pipeline.Changed) != 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.decisions[e.Policy+" "+e.Decision]++
	}
	return ctx
}

func (s *scene) decided(decision string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.decisions[decision]
}

func (s *scene) set(letters string, b behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, letter := range letters {
		s.behaviours[string(letter)] = b
	}
}

func (s *scene) serve(ctx context.Context) error {
	s.mu.Lock()
	s.visits.WriteString(failover.Target(ctx))
	b := s.behaviours[failover.Target(ctx)]
	s.mu.Unlock()
	if b == nil {
		b = well
	}
	return b(ctx)
}

func (s *scene) call() error { return s.pipeline.Do(s.t.Context(), s.serve) }

// visited returns where attempts have gone since it was last asked.
func (s *scene) visited() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.visits.Reset()
	return s.visits.String()
}

// calls makes n in turn, and returns where their attempts went.
func (s *scene) calls(n int) string {
	testkit.Repeat(s.t.Context(), s.pipeline, n, s.serve)
	return s.visited()
}

// offer sends traffic for a span, and returns where its attempts went.
func (s *scene) offer(perSecond float64, span time.Duration) (*simulate.Tally, string) {
	s.visited()
	tally := s.traffic.Offer(perSecond, span, s.call)
	return tally, s.visited()
}

func (s *scene) states() string {
	var states []string
	for _, target := range s.policy.Snapshot() {
		states = append(states, target.State.String())
	}
	return strings.Join(states, " ")
}

func share(visits, letter string) float64 {
	return float64(strings.Count(visits, letter)) / float64(len(visits))
}

var errBadKey = errors.New("this key fails everywhere")
