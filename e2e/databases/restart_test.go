package databases_test

import (
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// These tests restart the shared servers, so they are never parallel.

func TestConnectionsThatDiedInThePoolCostNoStatement(t *testing.T) {
	each(t, servers, func(t *testing.T, d *database) {
		db := d.open(t, standard(t))
		testkit.Is(t, d.exec(t.Context(), db, "INSERT INTO %s VALUES (1, 1)"))
		d.server.Stop()
		testkit.Is(t, d.server.Start())
		testkit.Is(t, d.exec(t.Context(), db, "INSERT INTO %s VALUES (2, 1)"))
		d.bare.SetMaxIdleConns(0)
		testkit.Equal(t, "rows", d.rows(t), 2)
	})
}

// A load is 200 inserts a second, each of a new id.
type load struct {
	sent atomic.Int32
	mu   sync.Mutex
	// lost has the error of each failed insert, by when it began.
	lost map[time.Time]error
}

func (l *load) start(t *testing.T, d *database, db *sql.DB, first int32) (stop func()) {
	t.Helper()
	l.lost = map[time.Time]error{}
	var calls sync.WaitGroup
	stopped := make(chan struct{})
	calls.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); ; {
			select {
			case <-stopped:
				return
			case began := <-tick:
				calls.Go(func() {
					if err := d.exec(t.Context(), db, "INSERT INTO %s VALUES (?, ?)", first+l.sent.Add(1), first); err != nil {
						l.mu.Lock()
						defer l.mu.Unlock()
						l.lost[began] = err
					}
				})
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		calls.Wait()
	})
}

func TestAOneSecondRestartLosesOnlyWhatWasInFlight(t *testing.T) {
	const connections, withinHold = 10, 1800 * time.Millisecond
	each(t, servers, func(t *testing.T, d *database) {
		db := d.open(t, standard(t))
		var ours, bare load
		for _, db := range []*sql.DB{db, d.bare} {
			db.SetMaxOpenConns(connections)
			db.SetMaxIdleConns(connections)
		}
		stop, stopBare := ours.start(t, d, db, 0), bare.start(t, d, d.bare, 1e6)
		defer stop()
		defer stopBare()
		time.Sleep(300 * time.Millisecond)

		began := time.Now()
		d.server.Stop()
		gone := time.Now()
		time.Sleep(800*time.Millisecond - time.Since(began))
		testkit.Is(t, d.server.Start())
		outage := time.Since(began)
		time.Sleep(200 * time.Millisecond)
		stop()
		stopBare()

		t.Logf("down for %v: lost %d of %d, and a bare client %d of %d", outage, len(ours.lost), ours.sent.Load(), len(bare.lost), bare.sent.Load())
		d.bare.SetMaxIdleConns(0)
		testkit.Equal(t, "ids written twice", d.number(t, "SELECT COUNT(*) - COUNT(DISTINCT id) FROM %s"), 0)
		testkit.Equal(t, "every success has its row", d.number(t, "SELECT COUNT(*) FROM %s WHERE n = 0") >= int(ours.sent.Load())-len(ours.lost), true)
		if outage > withinHold {
			t.Skipf("the machine is too busy for a one-second restart: it took %v", outage)
		}
		testkit.Equal(t, "lost at most one for each connection", len(ours.lost) <= connections, true)
		for at, err := range ours.lost {
			t.Logf("lost, at %v: %v", at.Sub(began), err)
			if at.After(gone) || errors.Is(err, pipeline.ErrRejected) || errors.Is(err, retry.ErrExhausted) {
				t.Error("it was not in flight")
			}
		}
	})
}
