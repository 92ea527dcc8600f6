package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/fallback"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// The shop's dependencies.
const (
	inventory       = "inventory"
	payments        = "payments"
	recommendations = "recommendations"
)

// newRegistry makes one pipeline for each dependency, so that none can use up
// another's slots or open another's circuit. Windows and waits are short, to
// suit a story of a few seconds.
func newRegistry(observers ...pipeline.Observer) (*policies.Registry, error) {
	circuit := breaker.Config{WindowCalls: 10, OpenFor: 2 * time.Second}
	builders := []*pipeline.Builder{
		// Reading the stock is safe to repeat.
		pipeline.New(inventory).Use(
			bulkhead.New(bulkhead.Config{MaxConcurrent: 32}),
			breaker.New(circuit),
			retry.New(retry.Config{MaxAttempts: 3, Delay: 20 * time.Millisecond}),
			timeout.Attempt(time.Second),
		),
		// The preset rides out a restart. A charge is sent again only if it never left.
		policies.Extend("standard").Retry(retry.Config{Delay: 200 * time.Millisecond}).Builder(payments),
		// Old suggestions are better than a customer kept waiting.
		pipeline.New(recommendations).Use(
			bulkhead.New(bulkhead.Config{MaxConcurrent: 8}),
			breaker.New(circuit),
			timeout.Attempt(200*time.Millisecond),
		),
	}

	registry, err := policies.New()
	if err != nil {
		return nil, err
	}
	for _, b := range builders {
		p, err := b.Observe(observers...).Build()
		if err != nil {
			return nil, err
		}
		if err := registry.Register(p); err != nil {
			return nil, err
		}
	}
	return registry, nil
}

// A shop takes orders.
type shop struct {
	clients     map[string]*http.Client
	urls        map[string]string
	recommender *pipeline.Pipeline
	suggested   *fallback.Cache[string, []string]
}

func newShop(registry *policies.Registry, urls map[string]string, base http.RoundTripper) (*shop, error) {
	s := &shop{clients: map[string]*http.Client{}, urls: urls}
	for _, p := range registry.Pipelines() {
		s.clients[p.Name()] = &http.Client{Transport: seawallhttp.NewTransport(p, base)}
	}
	var err error
	if s.recommender, err = registry.Pipeline(recommendations); err != nil {
		return nil, err
	}
	s.suggested, err = fallback.NewCache[string, []string](fallback.Config{MaxAge: 10 * time.Minute})
	return s, err
}

// A receipt is what a customer gets for an order.
type receipt struct {
	charge      string
	suggestions fallback.Result[[]string]
}

var errSoldOut = errors.New("sold out")

// checkOut sells one item. It needs inventory and payments, and can do without
// recommendations.
func (s *shop) checkOut(ctx context.Context, item string) (receipt, error) {
	stock, err := call[int](ctx, s, inventory, http.MethodGet, "/stock/"+item)
	if err != nil {
		return receipt{}, err
	}
	if stock == 0 {
		return receipt{}, errSoldOut
	}
	charge, err := call[string](ctx, s, payments, http.MethodPost, "/charges/"+item)
	if err != nil {
		return receipt{}, err
	}
	// The pipeline is in the client's transport, so the cache goes around it. With
	// nothing remembered either, the receipt goes out without suggestions.
	suggestions, _ := s.suggested.Around(ctx, s.recommender, item, func(ctx context.Context) ([]string, error) {
		return call[[]string](ctx, s, recommendations, http.MethodGet, "/similar/"+item)
	})
	return receipt{charge, suggestions}, nil
}

// call is plain net/http. The policies are all in the client's transport.
func call[T any](ctx context.Context, s *shop, dependency, method, path string) (T, error) {
	var answer T
	req, err := http.NewRequestWithContext(ctx, method, s.urls[dependency]+path, nil)
	if err != nil {
		return answer, err
	}
	resp, err := s.clients[dependency].Do(req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(resp.Body).Decode(&answer)
	case http.StatusNotFound: // an answer: the cache forgets the item
		err = pipeline.Expected(fmt.Errorf("%s has no %s", dependency, path))
	default:
		err = &seawallhttp.StatusError{Code: resp.StatusCode}
	}
	return answer, err
}
