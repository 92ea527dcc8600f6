package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

// leastPause is the wait after a failure, unless the receiver asks for longer.
const leastPause = 250 * time.Millisecond

// A relay delivers a store's items, in order. An item leaves the store only
// after the receiver has taken it, so a crash can repeat a delivery but never
// lose one; the idempotency key lets the receiver drop the repeat.
type relay struct {
	store    *store
	url      string
	pipeline *pipeline.Pipeline
	client   *http.Client
	log      *log.Logger
}

func newRelay(s *store, url string, logger *log.Logger) (*relay, error) {
	p, err := pipeline.New("receiver").Use(
		breaker.New(breaker.Config{
			ConsecutiveFailures: 2, OpenFor: time.Second, MaxOpenFor: 30 * time.Second,
			OnChange: func(c breaker.Change) { logger.Printf("circuit is %v", c.To) },
		}),
		retry.New(retry.Config{MaxAttempts: 2}),
		timeout.Attempt(10*time.Second),
	).Build()
	if err != nil {
		return nil, err
	}
	return &relay{s, url, p, &http.Client{
		Transport: seawallhttp.NewTransport(p, nil),
		// A redirect can turn a POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, logger}, nil
}

// run drains the store, and again after each signal on added. It returns once
// that is closed and the store is empty.
func (r *relay) run(ctx context.Context, added <-chan struct{}) error {
	for more := true; ; {
		if err := r.drain(ctx); err != nil || !more {
			return err
		}
		select {
		case _, more = <-added:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// drain empties the store. While the circuit is open it sleeps until a probe is
// due: the oldest item is that probe, and the rest follow as the circuit closes.
func (r *relay) drain(ctx context.Context) error {
	for {
		it, err := r.store.oldest(ctx)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if err := r.pipeline.Wait(ctx); err != nil {
			return err
		}
		switch status, failure := r.send(ctx, it); {
		case failure == nil:
			err = r.store.remove(ctx, it)
			r.log.Printf("delivered %q", it.body)
		case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
			err = r.store.setAside(ctx, it, failure.Error())
			r.log.Printf("set aside %q: %v", it.body, failure)
		default: // even a 401 or a 404 is not the item's fault
			r.log.Printf("kept %q for later: %v", it.body, failure)
			err = pauseAfter(ctx, failure)
		}
		if err != nil {
			return err
		}
	}
}

// send returns an error unless the receiver took the item.
func (r *relay) send(ctx context.Context, it item) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(it.body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Idempotency-Key", it.key) // which also lets the transport resend a POST
	resp, err := r.client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // so that the connection is reused
	if resp.StatusCode/100 == 2 {
		return resp.StatusCode, nil
	}
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16) // zero if absent, 18 hours at most
	return resp.StatusCode, pipeline.RetryAfter(errors.New(resp.Status), time.Duration(seconds)*time.Second)
}

func pauseAfter(ctx context.Context, failure error) error {
	asked, _ := pipeline.RetryDelay(failure)
	select {
	case <-time.After(max(asked, leastPause)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
