package breaker_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// A model is the breaker's rules, written as plainly as they can be.
type model struct {
	breaker.Config
	state     breaker.State
	period    int
	until     time.Time
	wait      time.Duration
	failed    []bool
	streak    int
	successes int
	inFlight  []*modelCall
}

type modelCall struct {
	*testkit.Pending
	period int
	began  time.Time
}

func (m *model) moveTo(s breaker.State) {
	m.state, m.period, m.failed, m.streak, m.successes = s, m.period+1, nil, 0, 0
	m.until = time.Now().Add(m.wait)
}

func (m *model) now() breaker.State {
	if m.state == breaker.Open && !time.Now().Before(m.until) {
		m.moveTo(breaker.HalfOpen)
	}
	return m.state
}

func (m *model) admits() bool {
	state, probes := m.now(), 0
	for _, c := range m.inFlight {
		if c.period == m.period && time.Since(c.began) < m.OpenFor {
			probes++
		}
	}
	return state == breaker.Closed || state == breaker.HalfOpen && probes < m.Probes
}

func (m *model) record(failed bool) {
	if m.state == breaker.HalfOpen {
		if m.successes++; failed {
			m.wait = min(2*m.wait, m.MaxOpenFor)
			m.moveTo(breaker.Open)
		} else if m.successes == m.SuccessesToClose {
			m.moveTo(breaker.Closed)
		}
		return
	}
	if m.streak++; !failed {
		m.streak = 0
	}
	m.failed = append(m.failed, failed)
	window, failures := m.failed[max(0, len(m.failed)-m.WindowCalls):], 0.0
	for _, f := range window {
		if f {
			failures++
		}
	}
	if len(window) >= m.MinCalls && failures/float64(len(window)) >= m.FailureRate ||
		m.ConsecutiveFailures > 0 && m.streak >= m.ConsecutiveFailures {
		m.wait = m.OpenFor
		m.moveTo(breaker.Open)
	}
}

func TestItAgreesWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		window := rapid.IntRange(1, 6).Draw(t, "window")
		m := &model{Config: breaker.Config{
			FailureRate:         rapid.SampledFrom([]float64{0.25, 0.5, 1}).Draw(t, "rate"),
			WindowCalls:         window,
			MinCalls:            rapid.IntRange(1, window).Draw(t, "min"),
			ConsecutiveFailures: rapid.IntRange(0, 3).Draw(t, "consecutive"),
			OpenFor:             2 * time.Second,
			MaxOpenFor:          time.Duration(rapid.IntRange(2, 5).Draw(t, "max")) * time.Second,
			Probes:              rapid.IntRange(1, 3).Draw(t, "probes"),
			SuccessesToClose:    rapid.IntRange(1, 3).Draw(t, "successes"),
		}}
		rapid.SyncTest(t, func(t *rapid.T) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			b := breaker.New(m.Config)
			p, _ := pipeline.New("dep").Use(b).Build()
			for range 150 {
				m.step(ctx, t, p)
				// Looking makes a change of state, so do not always look.
				if rapid.Bool().Draw(t, "look") && b.State() != m.now() {
					t.Fatalf("state is %v, want %v", b.State(), m.now())
				}
			}
		})
	})
}

func (m *model) step(ctx context.Context, t *rapid.T, p *pipeline.Pipeline) {
	switch action := rapid.IntRange(0, 6).Draw(t, "action"); {
	case action == 6:
		time.Sleep(time.Duration(rapid.IntRange(1, 3).Draw(t, "seconds")) * time.Second)
	case action%2 == 0 || len(m.inFlight) == 0:
		want, call := m.admits(), testkit.Start(ctx, p)
		if call.Ran() != want {
			t.Fatalf("admitted is %v, want %v", call.Ran(), want)
		}
		if want {
			m.inFlight = append(m.inFlight, &modelCall{call, m.period, time.Now()})
		}
	default:
		i, how := rapid.IntRange(0, len(m.inFlight)-1).Draw(t, "call"), rapid.IntRange(0, 2).Draw(t, "how")
		call := m.inFlight[i]
		m.inFlight = slices.Delete(m.inFlight, i, i+1)
		_ = call.End([]error{nil, testkit.ErrDown, pipeline.Uncounted(testkit.ErrDown)}[how])
		if call.period == m.period && how != 2 {
			m.record(how == 1)
		}
	}
}
