package databases_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	control "github.com/Shopify/toxiproxy/v2/client"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/e2e/internal/toxic"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

// A lossyLink loses the server's replies from lose until the next dial, so that
// anything that is sent again does arrive.
type lossyLink struct {
	driver.Connector
	t     *testing.T
	proxy toxic.Proxy
	kind  string
	// spare is how many dials the fault survives.
	spare  atomic.Int32
	losing atomic.Bool
	once   sync.Once
}

func (l *lossyLink) lose() {
	l.once.Do(func() {
		l.proxy.Inject(l.t, l.kind, control.Attributes{"bytes": 0, "timeout": 0})
		l.losing.Store(true)
	})
}

func (l *lossyLink) heal() {
	if l.spare.Add(-1) < 0 && l.losing.Swap(false) {
		l.proxy.Heal(l.t)
	}
}

func (l *lossyLink) Connect(ctx context.Context) (driver.Conn, error) {
	l.heal()
	return l.Connector.Connect(ctx)
}

type scene struct {
	*database
	*lossyLink
	db *sql.DB
}

func (s scene) insert(ctx context.Context, on execer) error {
	return s.exec(ctx, on, "INSERT INTO %s VALUES (1, 1)")
}

func (s scene) transact(ctx context.Context, before, after func()) error {
	return seawallsql.Transact(ctx, s.db, nil, func(ctx context.Context, tx *sql.Tx) error {
		before()
		defer after()
		return s.insert(ctx, tx)
	})
}

func nothing() {}

// At each stage exactly one row must be written, whatever the caller is told.
var stages = []struct {
	name           string
	fails, unknown bool
	play           func(context.Context, scene) error
}{
	{name: "handshake", play: func(ctx context.Context, s scene) error {
		s.db.SetMaxIdleConns(0)
		s.spare.Store(1)
		s.lose()
		return s.insert(ctx, s.db)
	}},
	{name: "prepare", play: func(ctx context.Context, s scene) error {
		s.lose()
		stmt, err := s.db.PrepareContext(ctx, s.sql("INSERT INTO %s VALUES (?, 1)"))
		if err != nil {
			return err
		}
		defer stmt.Close()
		_, err = stmt.ExecContext(ctx, 1)
		return err
	}},
	{name: "statement", fails: true, play: func(ctx context.Context, s scene) error {
		s.lose()
		return s.insert(ctx, s.db)
	}},
	{name: "query", fails: true, play: func(ctx context.Context, s scene) error {
		stmt, err := s.db.PrepareContext(ctx, s.sql("INSERT INTO %s VALUES (?, 1) RETURNING id"))
		testkit.Is(s.t, err)
		defer stmt.Close()
		s.lose()
		return stmt.QueryRowContext(ctx, 1).Scan(new(int))
	}},
	{name: "statement in an enclosing pipeline", fails: true, play: func(ctx context.Context, s scene) error {
		s.lose()
		return standard(s.t).Do(ctx, func(ctx context.Context) error { return errors.New(s.insert(ctx, s.db).Error()) })
	}},
	{name: "BEGIN", play: func(ctx context.Context, s scene) error {
		s.lose()
		return s.transact(ctx, nothing, nothing)
	}},
	{name: "statement in a transaction", play: func(ctx context.Context, s scene) error { return s.transact(ctx, s.lose, nothing) }},
	{name: "COMMIT", fails: true, unknown: true, play: func(ctx context.Context, s scene) error { return s.transact(ctx, nothing, s.lose) }},
}

func TestALostReplyNeverWritesTwice(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup // and not t.Parallel, which would run few at a time: they mostly wait
	defer all.Wait()
	for _, e := range servers {
		for fault, kind := range map[string]string{"cut": "limit_data", "silent": "timeout"} {
			for _, stage := range stages {
				all.Go(func() {
					t.Run(e.name+"/"+fault+"/"+stage.name, func(t *testing.T) {
						d := e.database(t)
						link := &lossyLink{t: t, proxy: toxic.Start(t, d.addr), kind: kind}
						link.Connector = d.connect(t, link.proxy.Listen)
						p := testkit.Build(t, policies.Extend("standard").AttemptTimeout(2*time.Second).Builder("db"))
						s := scene{d, link, closing(t, seawallsql.OpenDB(p, link))}
						testkit.Is(t, s.db.PingContext(t.Context()))

						err := stage.play(t.Context(), s)
						if (err != nil) != stage.fails || errors.Is(err, seawallsql.ErrCommitUnknown) != stage.unknown {
							t.Errorf("got error %v", err)
						}
						testkit.Equal(t, "rows", d.rows(t), 1)
						testkit.Is(t, s.db.PingContext(t.Context()))
					})
				})
			}
		}
	}
}

func TestRowsThatAreCutShortEndInAnError(t *testing.T) {
	each(t, servers, func(t *testing.T, d *database) {
		proxy := toxic.Start(t, d.addr)
		proxy.Inject(t, "limit_data", control.Attributes{"bytes": 50_000})
		db := closing(t, seawallsql.OpenDB(touchy(t), d.connect(t, proxy.Listen)))
		many := map[*engine]string{postgres: "SELECT generate_series(1, 20000)", mariaDB: "SELECT * FROM seq_1_to_20000"}
		rows, err := db.QueryContext(t.Context(), many[d.engine])
		testkit.Is(t, err)
		defer rows.Close()
		n := 0
		for rows.Next() {
			n++
		}
		testkit.Equal(t, "cut short, with an error", n > 0 && n < 20_000 && rows.Err() != nil, true)
		testkit.Is(t, db.PingContext(t.Context()), breaker.ErrOpen)
	})
}

func TestATransactionKilledBeforeItsCommitIsRunAgain(t *testing.T) {
	d, runs := postgres.database(t), 0
	testkit.Is(t, seawallsql.Transact(t.Context(), d.open(t, standard(t)), nil, func(ctx context.Context, tx *sql.Tx) error {
		var pid int
		err := tx.QueryRowContext(ctx, d.sql("INSERT INTO %s VALUES (1, 1) RETURNING pg_backend_pid()")).Scan(&pid)
		if runs++; runs == 1 {
			d.must(t, fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", pid))
		}
		return err
	}))
	testkit.Equal(t, "runs", runs, 2)
	testkit.Equal(t, "rows", d.rows(t), 1)
}
