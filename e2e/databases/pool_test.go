package databases_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seawall-go/seawall/e2e/internal/toxic"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/timeout"
)

// These tests put a pipeline around a client that has no adapter.

// stock and reserve are the recipe in docs/connect/sql.md.
func stock(ctx context.Context, p *pipeline.Pipeline, pool *pgxpool.Pool, id int) (int, error) {
	return pipeline.Get(ctx, p, func(ctx context.Context) (n int, err error) {
		err = pool.QueryRow(ctx, "SELECT n FROM stock WHERE id = $1", id).Scan(&n)
		return n, pipeline.Repeatable(err)
	})
}

func reserve(ctx context.Context, p *pipeline.Pipeline, pool *pgxpool.Pool, id int) (pgconn.CommandTag, error) {
	return pipeline.Get(ctx, p, func(ctx context.Context) (pgconn.CommandTag, error) {
		return pool.Exec(ctx, "UPDATE stock SET n = n - 1 WHERE id = $1", id)
	})
}

func TestThePgxPoolRecipe(t *testing.T) {
	d, ctx := postgres.database(t), t.Context()
	d.must(t, "DROP TABLE IF EXISTS stock; CREATE TABLE stock AS SELECT 1 AS id, 10 AS n")
	proxy := toxic.Start(t, d.addr)
	config, err := pgxpool.ParseConfig(postgresURL(proxy.Listen))
	testkit.Is(t, err)
	link := &lossyLink{t: t, proxy: proxy, kind: "limit_data"}
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	config.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { link.heal(); return nil }
	pool, err := pgxpool.NewWithConfig(ctx, config)
	testkit.Is(t, err)
	defer pool.Close()
	p := standard(t)

	_, err = stock(ctx, p, pool, 2)
	testkit.Equal(t, "no row", err, pgx.ErrNoRows)
	_, err = reserve(ctx, p, pool, 1)
	testkit.Is(t, err)
	link.lose()
	_, err = reserve(ctx, p, pool, 1)
	testkit.Equal(t, "a write whose reply was lost fails", err != nil, true)

	testkit.Is(t, pool.Ping(ctx))
	link.once = sync.Once{}
	link.lose()
	n, err := stock(ctx, p, pool, 1)
	testkit.Is(t, err)
	testkit.Equal(t, "stock, read again after a lost reply", n, 8)
}

func TestARawInsertThatOutlastsItsTimeoutIsWrittenOnce(t *testing.T) {
	t.Parallel()
	d := postgres.database(t)
	// The trigger outlasts pgx's request to cancel, as a slow commit would.
	d.must(t, `CREATE FUNCTION %s_slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			BEGIN PERFORM pg_sleep(1.5); EXCEPTION WHEN query_canceled THEN NULL; END; RETURN NEW; END $$;
		CREATE TRIGGER slow BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION %s_slow()`)
	attempts := 0
	p := testkit.Build(t, policies.Extend("standard").AttemptTimeout(time.Second).Builder("db"))
	testkit.Is(t, p.Do(t.Context(), func(ctx context.Context) error {
		attempts++
		return d.exec(ctx, d.bare, "INSERT INTO %s VALUES (1, 1)")
	}), timeout.ErrExceeded)
	testkit.Equal(t, "attempts", attempts, 1)
	testkit.Eventually(t, "the row", func() bool { return d.rows(t) > 0 })
	testkit.Equal(t, "rows", d.rows(t), 1)
}

func TestDuplicateKeysAreAnswers(t *testing.T) {
	each(t, engines, func(t *testing.T, d *database) {
		d.must(t, "CREATE UNIQUE INDEX %s_id ON %s (id)")
		d.must(t, "INSERT INTO %s VALUES (1, 1)")
		var recorder pipelinetest.Recorder
		p := standard(t, &recorder)
		for range 65 {
			var own error
			err := p.Do(t.Context(), func(ctx context.Context) error {
				own = d.exec(ctx, d.bare, "INSERT INTO %s VALUES (1, 1)")
				return own
			})
			testkit.Equal(t, "error", err, own)
		}
		ended := recorder.Events(pipeline.AttemptEnded)
		testkit.Equal(t, "attempts", len(ended), 65)
		for _, e := range ended {
			testkit.Equal(t, "an answer", e.Err != nil && e.Outcome == pipeline.Success, true)
		}
		testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	})
}
