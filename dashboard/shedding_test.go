package dashboard_test

import (
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/simulate"
)

func TestSheddingIsToldWithWhatWasLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		p, h := register(t, r, "orders", bulkhead.New(bulkhead.Config{Adaptive: true})), dashboard.New(r)
		server, traffic := simulate.NewServer(1, 4, simulate.LogNormal(20*time.Millisecond, 0)), simulate.NewTraffic(1)
		call := func() error { return p.Do(t.Context(), server.Serve) }
		traffic.Offer(20, 5*time.Second, call)
		traffic.Offer(600, 8*time.Second, call)
		traffic.Wait()
		want := regexp.MustCompile(`^"orders is overloaded \(answers take \d{3} ms, usually 2\d ms; \d\d calls at a time, for the last \d s\) and is refusing`)
		if got := stateOf(h).at("summary"); !want.MatchString(got) {
			t.Errorf("got %q", got)
		}
		time.Sleep(2 * time.Minute)
		stateOf(h).has(t, "summary", "orders is healthy")
	})
}
