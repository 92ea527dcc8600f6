package main

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/codes"

	"github.com/seawall-go/seawall/policies"
)

const customersPerSecond = 12

var items = []string{"teapot", "kettle", "mug"}

// A stage is the shop, with its dependencies and its customers.
type stage struct {
	dependencies []*dependency
	transport    *http.Transport
	registry     *policies.Registry
	shop         *shop
	telemetry    *telemetry
	timeline     *timeline
}

func newStage(t *telemetry, line *timeline) (*stage, error) {
	registry, err := newRegistry(t.observer, line)
	if err != nil {
		return nil, err
	}
	s := &stage{
		dependencies: startDependencies(), transport: &http.Transport{MaxIdleConnsPerHost: 32},
		registry: registry, telemetry: t, timeline: line,
	}
	urls := map[string]string{}
	for _, d := range s.dependencies {
		urls[d.name] = "http://" + d.address
	}
	if s.shop, err = newShop(registry, urls, s.transport); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stage) close() {
	s.transport.CloseIdleConnections()
	for _, d := range s.dependencies {
		d.close()
	}
}

// dependency returns the one of that name, or nil.
func (s *stage) dependency(name string) *dependency {
	if i := slices.IndexFunc(s.dependencies, func(d *dependency) bool { return d.name == name }); i >= 0 {
		return s.dependencies[i]
	}
	return nil
}

func (s *stage) set(name string, c condition) {
	s.timeline.note(bold, "▸ "+name+" "+c.news())
	s.dependency(name).become(c)
}

// open lets customers in at a steady rate, however slowly they are served, as
// real ones come. shut stops that, and waits for those inside.
func (s *stage) open(ctx context.Context) (shut func()) {
	doors, stop := context.WithCancel(ctx)
	var inside sync.WaitGroup
	inside.Go(func() {
		arrivals := time.NewTicker(time.Second / customersPerSecond)
		defer arrivals.Stop()
		for n := 0; ; n++ {
			inside.Go(func() { s.serveCustomer(ctx, items[n%len(items)]) })
			select {
			case <-arrivals.C:
			case <-doors.Done():
				return
			}
		}
	})
	return func() {
		stop()
		inside.Wait()
	}
}

func (s *stage) serveCustomer(ctx context.Context, item string) {
	ctx, span := s.telemetry.tracer.Start(ctx, "checkout")
	defer span.End()
	began := time.Now()
	r, err := s.shop.checkOut(ctx, item)
	if err != nil {
		span.SetStatus(codes.Error, "no order")
	}
	s.timeline.customerLeft(r, time.Since(began))
}

// pause waits for d, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
