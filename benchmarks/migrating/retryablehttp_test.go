// Package migrating_test holds the page on migrating to what a peer really does.
package migrating_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// failing answers every request with a status, and notes when each came.
type failing struct {
	status int
	began  time.Time
	times  []time.Duration
}

func (f *failing) RoundTrip(*http.Request) (*http.Response, error) {
	f.times = append(f.times, time.Since(f.began))
	return &http.Response{StatusCode: f.status, Body: http.NoBody}, nil
}

func TestTheSettingsForGoRetryablehttpGiveItsSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const five, once = "[0s 1s 3s 7s 15s]", "[0s]"
		for _, c := range []struct {
			method       string
			status       int
			theirs, ours string
		}{
			{"GET", 503, five, five}, {"GET", 429, five, five}, {"GET", 501, once, once},
			{"POST", 503, five, once}, {"GET", 408, once, five}, {"GET", 505, five, once},
		} {
			server := &failing{status: c.status}
			peer := retryablehttp.NewClient()
			peer.Logger, peer.HTTPClient = nil, &http.Client{Transport: server}
			p := testkit.Build(t, pipeline.New("api").
				Use(retry.New(retry.Config{MaxAttempts: 5, Delay: time.Second, MaxDelay: 30 * time.Second, NoJitter: true, NoBudget: true})))
			for client, want := range map[*http.Client]string{
				peer.StandardClient(): c.theirs, {Transport: seawallhttp.NewTransport(p, server)}: c.ours,
			} {
				server.began, server.times = time.Now(), nil
				req, _ := http.NewRequestWithContext(t.Context(), c.method, "http://api.test", strings.NewReader("body"))
				if resp, err := client.Do(req); err == nil {
					_ = resp.Body.Close()
				}
				testkit.Equal(t, fmt.Sprint(c.method, " ", c.status), fmt.Sprint(server.times), want)
			}
		}
	})
}
