package breaker_test

import (
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestAShadowReportsAndChangesNothing(t *testing.T) {
	shadow := breaker.NewShadow(touchy)
	with(t, breaker.Config{}, func(r rig) {
		r.fail(3)
		testkit.Equal(r, "the shadow", shadow.State(), breaker.Open)
		r.is(breaker.Closed)
		testkit.Equal(r, "openings", r.log.Count("shadow_breaker.opened"), 1)
		testkit.Equal(r, "would have refused", r.log.Count("shadow_breaker.would_reject"), 2)
		testkit.Equal(r, "in the snapshot", shadow.Snapshot().Outage.Refused, 2)

		time.Sleep(5 * time.Second)
		testkit.Is(r, r.do(failOnce())) // even its probe is retried
		r.open()(nil)
		testkit.Equal(r, "the shadow", shadow.State(), breaker.Closed)
		testkit.Equal(r, "retries", r.log.Count("retry.retried"), 7)
		testkit.Equal(r, "refusals", r.p.Count(pipeline.Rejected), 0)
	}, shadow, retry.New(retry.Config{}))
}

func TestAShadowKeepsItsStateThroughAnUpdate(t *testing.T) {
	shadow := breaker.NewShadow(touchy)
	with(t, breaker.Config{}, func(r rig) {
		r.fail(1)
		testkit.Is(r, r.p.Update(pipeline.New("dep").Use(breaker.NewShadow(breaker.Config{ConsecutiveFailures: 9}))))
		kept, _ := pipeline.Find[*breaker.Shadow](r.p)
		testkit.Equal(r, "state", kept.State(), breaker.Open)
		testkit.Equal(r, "first setting", kept.Settings()[0].String(), "consecutive_failures=9")
	}, shadow)
}
