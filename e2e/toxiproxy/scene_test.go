package toxiproxy_test

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

const failuresToOpen = 3

var cachedAnswer = []byte("as we last heard")

// A scene is a client with four policies and a fallback, Toxiproxy, and a server.
type scene struct {
	t *testing.T
	proxy
	client
	ledger   ledger
	dialer   dialer
	recorder pipelinetest.Recorder
	breaker  *breaker.Breaker
	bulkhead *bulkhead.Bulkhead
	page     *pipeline.Pipeline // around the whole fetch, body included, for the fallback

	requests int
	// mostRuns is, for each write and refused request, how often it may have run.
	mostRuns map[string]int
}

func newScene(t *testing.T, over protocol, attemptTimeout time.Duration) *scene {
	s := &scene{
		t: t, ledger: ledger{runs: map[string]int{}}, mostRuns: map[string]int{},
		breaker:  breaker.New(breaker.Config{ConsecutiveFailures: failuresToOpen, OpenFor: 500 * time.Millisecond}),
		bulkhead: bulkhead.New(bulkhead.Config{}),
	}
	p, err := pipeline.New("stock").Observe(&s.recorder).Use(s.bulkhead, s.breaker,
		retry.New(retry.Config{MaxAttempts: 2, Delay: 10 * time.Millisecond}), timeout.Attempt(attemptTimeout)).Build()
	must(t, err)
	s.page, err = pipeline.New("page").Build()
	must(t, err)
	s.proxy = startProxy(t, over.serve(t, &s.ledger))
	s.client = over.connect(t, s.Listen, p, &s.dialer)

	testkit.Eventually(t, "a healthy call is answered", func() bool { return s.call(false) == nil && s.breaker.State() == breaker.Closed })
	s.recorder.Reset()
	return s
}

// call makes one call, which must be answered whole, by the server or else by
// the fallback. It returns why the fallback was needed.
func (s *scene) call(write bool) (cause error) {
	s.t.Helper()
	s.requests++
	r := request{strconv.Itoa(s.requests), write}
	got, err := pipeline.GetOr(s.t.Context(), s.page,
		func(ctx context.Context) ([]byte, error) { return s.fetch(ctx, r) },
		func(_ context.Context, err error) ([]byte, error) {
			cause = err
			return cachedAnswer, nil
		})
	must(s.t, err)
	want := answer
	if cause != nil {
		want = cachedAnswer
	}
	if !bytes.Equal(got, want) {
		s.t.Fatalf("got an answer of %d bytes, want %d", len(got), len(want))
	}
	if errors.Is(cause, breaker.ErrOpen) {
		s.mostRuns[r.id] = 0
	} else if write {
		s.mostRuns[r.id] = 1
	}
	return cause
}

// changes returns the circuit's changes of state so far.
func (s *scene) changes() (states []string) {
	for _, decision := range s.recorder.Decisions() {
		switch decision {
		case "breaker.opened", "breaker.half_opened", "breaker.closed":
			states = append(states, decision[len("breaker."):])
		}
	}
	return states
}

// finish checks that nothing is left behind, and that nothing ran too often.
// TestMain looks for goroutines.
func (s *scene) finish() {
	s.t.Helper()
	testkit.Eventually(s.t, "every slot is free", s.bulkhead.Idle)
	testkit.Eventually(s.t, "every connection is closed", func() bool {
		s.release()
		return s.dialer.open.Load() == 0
	})
	for id, most := range s.mostRuns {
		if got := s.ledger.count(id); got > most {
			s.t.Errorf("request %s ran %d times, want at most %d", id, got, most)
		}
	}
}

// overEveryProtocol runs all of its subtests at once, since they mostly wait,
// and t.Parallel would run only one for each core.
func overEveryProtocol[C any](t *testing.T, cases map[string]C, test func(*testing.T, protocol, C)) {
	var all sync.WaitGroup
	for name, c := range cases {
		for _, over := range protocols {
			all.Go(func() { t.Run(name+"/"+over.name, func(t *testing.T) { test(t, over, c) }) })
		}
	}
	all.Wait()
}
