package dashboard_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
)

// A dependency is simulated: it has traffic and latency, and fails for a time.
type dependency struct {
	perSecond    float64
	latency      time.Duration
	failFrom, to time.Duration
	failShare    float64
}

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

func (d dependency) drive(ctx context.Context, calls *sync.WaitGroup, p *pipeline.Pipeline, seed uint64) {
	random, began := rand.New(rand.NewPCG(seed, 1)), time.Now()
	for ctx.Err() == nil {
		at := time.Since(began)
		latency := time.Duration(float64(d.latency) * math.Exp(random.NormFloat64()/2))
		var err error
		if at >= d.failFrom && at < d.to && random.Float64() < d.failShare {
			err = errRefused
		}
		calls.Go(func() { _ = p.Do(ctx, testkit.After(latency, err)) })
		rate := d.perSecond * (1 + math.Sin(at.Seconds()/40+float64(seed))/6)
		time.Sleep(time.Duration(random.ExpFloat64() / rate * float64(time.Second)))
	}
}

// incident plays five minutes of a shop's bad afternoon in virtual time. It
// returns /state.json as it was before the trouble, and at the end.
func incident(t *testing.T) (calm, outage []byte) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(14 * time.Hour)
		registry := newRegistry(t)
		h := dashboard.New(registry, dashboard.WithTitle("checkout"), dashboard.WithOverrides(asDana))
		ctx, stop := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		var seed uint64
		drive := func(p *pipeline.Pipeline, d dependency) {
			seed++
			own := seed
			calls.Go(func() { d.drive(ctx, &calls, p, own) })
		}
		add := func(b *pipeline.Builder, d dependency) *pipeline.Pipeline {
			p := register(t, registry, b)
			drive(p, d)
			return p
		}
		const ms, never = time.Millisecond, time.Hour
		crm := add(policies.Standard("crm"), dependency{22, 45 * ms, 110 * time.Second, never, 1})
		add(policies.Standard("search"), dependency{16, 80 * ms, 200 * time.Second, never, 0.18})
		add(policies.Standard("inventory"), dependency{30, 12 * ms, 70 * time.Second, 105 * time.Second, 1})
		add(policies.Standard("payments").Without(retry.Kind).Replace(
			bulkhead.New(bulkhead.Config{MaxConcurrent: 20}), breaker.New(breaker.Config{ConsecutiveFailures: 5}),
		), dependency{perSecond: 12, latency: 420 * ms})
		add(policies.Standard("sessions").Without(breaker.Kind), dependency{perSecond: 20, latency: ms / 2})
		add(policies.Standard("shipping"), dependency{perSecond: 6, latency: 130 * ms})
		join(t, crm, breaker.PeerView{Linked: true, Open: 11, HalfOpen: 1, Votes: 9, Quorum: 7, OpenForAll: true})

		hooks, err := keyed.New(func(string) *pipeline.Builder { return policies.Standard("webhooks") }, keyed.Config{})
		testkit.Is(t, errors.Join(err, registry.RegisterGroup(hooks)))
		for i, host := range []string{"hooks.acme.example", "api.globex.example", "in.initech.example", "umbrella.example"} {
			p, err := hooks.Pipeline(host)
			testkit.Is(t, err)
			drive(p, dependency{3, 200 * ms, 230 * time.Second, never, float64(max(1-i, 0))})
		}

		time.Sleep(67 * time.Second)
		calm = stateOf(h)
		time.Sleep(236 * time.Second)
		outage = stateOf(h)
		stop()
		calls.Wait()
	})
	return calm, outage
}

// hang returns /state.json while an adaptive breaker holds calls to a
// dependency that has hung, and once it has opened.
func hang(t *testing.T) (holding, outage []byte) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		registry := newRegistry(t)
		orders, h := register(t, registry, pipeline.New("orders").Use(breaker.New(breaker.Config{Adaptive: true}))), dashboard.New(registry)
		ctx, stop := context.WithCancel(t.Context())
		testkit.Repeat(ctx, orders, 1000, testkit.After(31*time.Millisecond, nil))
		var calls sync.WaitGroup
		offer := func(lasting time.Duration) []byte {
			for end := time.Now().Add(lasting); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
				calls.Go(func() { _ = orders.Do(ctx, testkit.Hang) })
			}
			return stateOf(h)
		}
		holding, outage = offer(time.Second/2), offer(3*time.Second)
		stop()
		calls.Wait()
	})
	return holding, outage
}

func stateOf(h http.Handler) []byte {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/state.json", nil))
	return w.Body.Bytes()
}

// replay serves the page with a state that was recorded, or with a 503 for nil.
func replay(t *testing.T, state func() []byte) http.Handler {
	t.Helper()
	page := dashboard.New(newRegistry(t))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body := state(); {
		case r.URL.Query().Get("file") != "state.json":
			page.ServeHTTP(w, r)
		case body == nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = w.Write(body)
		}
	})
}
