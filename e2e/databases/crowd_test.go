package databases_test

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// A crowd is what became of callers who each call again as soon as they can.
type crowd struct{ served, shed, circuitOpen, failed atomic.Int64 }

func (c *crowd) run(callers int, span time.Duration, call func() error) {
	var all sync.WaitGroup
	end := time.Now().Add(span)
	for range callers {
		all.Go(func() {
			for time.Now().Before(end) {
				switch err := call(); {
				case time.Now().After(end):
					return
				case err == nil:
					c.served.Add(1)
					continue
				case errors.Is(err, breaker.ErrOpen):
					c.circuitOpen.Add(1)
				case errors.Is(err, bulkhead.ErrFull):
					c.shed.Add(1)
				default:
					c.failed.Add(1)
				}
				time.Sleep(100*time.Millisecond + rand.N(200*time.Millisecond))
			}
		})
	}
	all.Wait()
}

func TestCallersWhoWaitForASmallPoolAreShedAndTheCircuitStaysClosed(t *testing.T) {
	const callers, connections, span = 400, 4, 3 * time.Second
	d := postgres.database(t)
	db := closing(t, sql.OpenDB(d.connect(t, d.addr)))
	for _, db := range []*sql.DB{db, d.bare} {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
	}
	p := testkit.Build(t, policies.Extend("standard").AttemptTimeout(time.Second).Builder("db"))
	const query = "SELECT pg_sleep(0.02)"
	call := func() error {
		return p.Do(t.Context(), func(ctx context.Context) error { return d.exec(ctx, db, query) })
	}
	new(crowd).run(connections, 500*time.Millisecond, call) // a healthy spell

	// A caller for each connection, on a pool of its own, shows what this machine can serve just now.
	var ours, possible crowd
	var both sync.WaitGroup
	both.Go(func() { possible.run(connections, span, func() error { return d.exec(t.Context(), d.bare, query) }) })
	ours.run(callers, span, call)
	both.Wait()

	t.Logf("served %d of a possible %d; shed %d; %d failed", ours.served.Load(), possible.served.Load(), ours.shed.Load(), ours.failed.Load())
	testkit.Equal(t, "refused by the circuit", ours.circuitOpen.Load(), 0)
	testkit.Equal(t, "some were shed", ours.shed.Load() > 0, true)
	testkit.Equal(t, "served two thirds of what was possible", 3*ours.served.Load() >= 2*possible.served.Load(), true)
}
