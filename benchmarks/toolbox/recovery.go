package toolbox

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
	"github.com/seawall-go/seawall/timeout"
)

// RecoveryResult compares two breakers in front of a dependency that has just
// crashed. It restarts in 10 s, with a cold cache: able to serve 50 calls a
// second, and 600 once it has served 1,500. A backlog of a second crashes it
// again. Calls come at 400 a second for two minutes, with a 2 s timeout.
type RecoveryResult struct {
	// Abrupt has the default breaker, and Gentle adds a RampUp of 30 s.
	Abrupt, Gentle RecoveryRun
}

// A RecoveryRun is how one breaker fared.
type RecoveryRun struct {
	// Relapses is how often the dependency crashed again.
	Relapses int
	// Closings is how often the circuit closed.
	Closings int
	// Served is the share of all calls that succeeded.
	Served float64
	// Recovered is whether every call of the last 10 s succeeded, and
	// RecoveredAfter is then the time from the crash to the last that did not.
	Recovered      bool
	RecoveredAfter time.Duration
}

// Recovery simulates a cold dependency that full traffic would knock over.
func Recovery(t *testing.T) RecoveryResult {
	return RecoveryResult{Abrupt: recoveryRun(t, 0), Gentle: recoveryRun(t, 30*time.Second)}
}

func recoveryRun(t *testing.T, rampUp time.Duration) (run RecoveryRun) {
	const perSecond, span = 400, 2 * time.Minute
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var lastFailure time.Duration
		p := build(t, timeout.Attempt(2*time.Second), breaker.New(breaker.Config{RampUp: rampUp, OnChange: func(c breaker.Change) {
			if c.To == breaker.Closed {
				run.Closings++
			}
		}}))
		began, dependency, traffic := time.Now(), new(coldDependency), simulate.NewTraffic(seed)
		dependency.crash()
		tally := traffic.Offer(perSecond, span, func() error {
			err := p.Do(t.Context(), dependency.serve)
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				lastFailure = time.Since(began)
			}
			return err
		})
		traffic.Wait()
		run.Relapses = dependency.crashes - 1
		run.Served = 1 - float64(tally.Failed())/float64(tally.Calls())
		if run.Recovered = lastFailure < span-10*time.Second; run.Recovered {
			run.RecoveredAfter = lastFailure
		}
	})
	return run
}

var errCrashed = errors.New("connection refused")

// coldDependency is the one that RecoveryResult describes.
type coldDependency struct {
	mu      sync.Mutex
	server  *simulate.Server
	upAt    time.Time
	served  int // since the latest crash
	crashes int
}

const coldWorkers = 10

func (d *coldDependency) service() simulate.Service {
	const cold, warm, warmsAfter = 50, 600, 1500
	perSecond := cold + (warm-cold)*min(float64(d.served)/warmsAfter, 1)
	return simulate.LogNormal(time.Duration(coldWorkers/perSecond*float64(time.Second)), 0.25)
}

func (d *coldDependency) crash() {
	d.crashes++
	d.served, d.upAt = 0, time.Now().Add(10*time.Second)
	d.server = simulate.NewServer(seed, coldWorkers, d.service())
}

func (d *coldDependency) serve(ctx context.Context) error {
	server := d.accept()
	if server == nil {
		return errCrashed
	}
	err := server.Serve(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if server != d.server {
		return errCrashed
	}
	d.served++
	server.Change(coldWorkers, d.service())
	return err
}

// accept returns the running server, or nil.
func (d *coldDependency) accept() *simulate.Server {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.server.Backlog() > time.Second {
		d.crash()
	}
	if time.Now().Before(d.upAt) {
		return nil
	}
	return d.server
}
