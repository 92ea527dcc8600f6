//go:build linux

package restart_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/incident"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

const rate = 100 // calls a second, of which every fifth is a write

// A caller offers steady traffic through one client.
type caller struct {
	name   string
	client *http.Client
	// sent counts what reached the base transport.
	sent  atomic.Int64
	calls sync.WaitGroup

	mu      sync.Mutex
	results []result
}

type result struct {
	id    string // of a write
	began time.Time
	err   error
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// newCallers returns a bare client, and one under the standard preset.
func newCallers(t *testing.T) (bare, guarded *caller, circuit *breaker.Breaker) {
	t.Helper()
	p := testkit.Build(t, policies.Standard("shop"))
	circuit, _ = pipeline.Find[*breaker.Breaker](p)
	bare, guarded = &caller{name: "bare"}, &caller{name: "guarded"}
	for _, c := range []*caller{bare, guarded} {
		base := &http.Transport{MaxIdleConnsPerHost: 200}
		t.Cleanup(base.CloseIdleConnections)
		c.client = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			c.sent.Add(1)
			return base.RoundTrip(r)
		})}
	}
	guarded.client.Transport = seawallhttp.NewTransport(p, guarded.client.Transport)
	return bare, guarded, circuit
}

// offer calls until stop, which waits for the calls to end.
func offer(s *site, callers ...*caller) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	for _, c := range callers {
		c.calls.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				c.calls.Go(func() { c.call(s, n) })
				time.Sleep(time.Second / rate)
			}
		})
	}
	return func() {
		cancel()
		for _, c := range callers {
			c.calls.Wait()
		}
	}
}

func (c *caller) call(s *site, n int) {
	r, method := result{began: time.Now()}, http.MethodGet
	if n%5 == 0 {
		r.id, method = fmt.Sprint(c.name, n), http.MethodPost
	}
	req, _ := http.NewRequestWithContext(context.Background(), method, "http://"+s.address, strings.NewReader(r.id))
	resp, err := c.client.Do(req)
	if err == nil {
		_, err = io.Copy(io.Discard, resp.Body)
		err = errors.Join(err, resp.Body.Close())
	}
	r.err = err
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results = append(c.results, r)
}

func (c *caller) count(match func(result) bool) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.results {
		if match(r) {
			n++
		}
	}
	return n
}

func failed(r result) bool { return r.err != nil }

// awaitSuccesses waits for 50 of the calls that begin from now on.
func (c *caller) awaitSuccesses(t *testing.T) {
	t.Helper()
	now := time.Now()
	testkit.Eventually(t, "successes", func() bool {
		return c.count(func(r result) bool { return r.err == nil && r.began.After(now) }) >= 50
	})
}

func wantEachWriteAsItsCallerWasTold(t *testing.T, s *site, c *caller) {
	t.Helper()
	runs := s.runs(t)
	for _, r := range c.results {
		if n := runs[r.id]; r.id != "" && (n > 1 || n == 0 && r.err == nil || n == 1 && errors.Is(r.err, pipeline.ErrRejected)) {
			t.Errorf("write %s ran %d times, and its caller got %v", r.id, n, r.err)
		}
	}
}

func simulate(t *testing.T, name string, lasts time.Duration) incident.Result {
	t.Helper()
	i, _ := incident.Named(name)
	result, err := incident.Play(i, incident.Setup{Rate: rate, Latency: latency, Lasts: lasts, Seed: 1},
		incident.Pipeline(func() (*pipeline.Pipeline, error) { return policies.Standard("shop").Build() }))
	testkit.Is(t, err)
	return result
}

func TestAKilledServerThatIsBackInASecondCostsOnlyTheWritesInFlight(t *testing.T) {
	s, first := newSite(t, 1)
	second := s.load(t)
	bare, guarded, circuit := newCallers(t)
	stop := offer(s, bare, guarded)
	guarded.awaitSuccesses(t)

	testkit.Is(t, first.Kill())
	_, _ = first.Wait()
	testkit.Eventually(t, "the outage is noticed", func() bool { return circuit.Snapshot().Suspicion != nil })
	noticed := time.Now()
	time.Sleep(time.Second)
	second.listen()
	guarded.awaitSuccesses(t)
	stop()

	simulated := simulate(t, "restart", time.Second)
	t.Logf("of about %d calls, a bare client lost %d and the preset %d", len(bare.results), bare.count(failed), guarded.count(failed))
	testkit.Equal(t, "reads lost, as in the simulation", guarded.count(func(r result) bool { return failed(r) && r.id == "" }), simulated.FailedReads)
	testkit.Equal(t, "later writes lost, likewise", guarded.count(func(r result) bool { return failed(r) && r.began.After(noticed) }), simulated.FailedWrites)
	testkit.Equal(t, "lost in the simulation", simulated.Lost, 0)
	testkit.Equal(t, "changes of state", len(circuit.Snapshot().History), 0)
	if guarded.count(failed)*5 > bare.count(failed) {
		t.Error("that is not far better than the bare client")
	}
	wantEachWriteAsItsCallerWasTold(t, s, guarded)
}

func TestAFrozenServerIsSparedItsTrafficAndServesAgainAtOnce(t *testing.T) {
	s, server := newSite(t, 2)
	bare, guarded, circuit := newCallers(t)
	stop := offer(s, bare, guarded)
	guarded.awaitSuccesses(t)

	testkit.Is(t, server.Signal(syscall.SIGSTOP))
	froze, bareSent, guardedSent := time.Now(), bare.sent.Load(), guarded.sent.Load()
	testkit.Eventually(t, "the circuit opens", func() bool { return circuit.State() != breaker.Closed })
	outage := circuit.Snapshot().Outage
	time.Sleep(time.Second)
	lasted, bareSent, guardedSent := time.Since(froze), bare.sent.Load()-bareSent, guarded.sent.Load()-guardedSent
	testkit.Is(t, server.Signal(syscall.SIGCONT))
	testkit.Eventually(t, "the circuit closes", func() bool { return circuit.State() == breaker.Closed })
	closed := time.Now()
	guarded.awaitSuccesses(t)
	stop()

	load, simulated := float64(guardedSent)/float64(bareSent), simulate(t, "hung", lasted)
	t.Logf("frozen for %v, and open after %v: %.0f%% of the load reached it, and %.0f%% in the simulation",
		lasted, outage.Since.Sub(froze), 100*load, 100*simulated.Load)
	testkit.Equal(t, "cause", outage.Cause, breaker.CauseNoAnswer)
	if load > simulated.Load+0.25 { // a busy machine makes answers slower, and so overdue later
		t.Error("that is far more than in the simulation")
	}
	testkit.Equal(t, "errors other than refusals", guarded.count(func(r result) bool { return failed(r) && !errors.Is(r.err, pipeline.ErrRejected) }), 0)
	testkit.Equal(t, "lost after it closed", guarded.count(func(r result) bool { return failed(r) && r.began.After(closed) }), 0)
	wantEachWriteAsItsCallerWasTold(t, s, guarded)
}
