package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/pipeline"
)

// adapters sends reads and numbered writes to stand-ins, through the HTTP, SQL
// and Redis adapters.
type adapters struct {
	*ledger
	servers *standIns
	http    *http.Client
	sql     *sql.DB
	redis   redis.UniversalClient

	writes, falseSuccesses, falsePromises atomic.Int64
}

func newAdapters(mostWrites int) (_ *adapters, err error) {
	a := new(adapters)
	if a.servers, err = startStandIns(mostWrites); err != nil {
		return nil, err
	}
	a.ledger, err = newLedger(map[string]choices{
		"http":  standard("", fmt.Sprintf(`failover: {targets: ["%[1]s/x", "%[1]s/y"], spread: true}`, a.servers.http.URL)),
		"sql":   standard(""),
		"redis": standard(""),
	})
	if err != nil {
		return nil, err
	}
	named := map[string]*pipeline.Pipeline{}
	for _, p := range a.Pipelines() {
		named[p.Name()] = p
	}
	const connections = 8
	a.http = &http.Client{Transport: seawallhttp.NewTransport(named["http"], &http.Transport{MaxIdleConnsPerHost: callers})}
	a.sql = seawallsql.OpenDB(named["sql"], sqlStandIn{a.servers})
	a.sql.SetMaxOpenConns(connections)
	a.redis = seawallredis.NewClient(named["redis"], &redis.UniversalOptions{Addrs: []string{a.servers.redis.Addr().String()}, PoolSize: connections})
	return a, nil
}

func (a *adapters) close() {
	a.http.CloseIdleConnections()
	a.sql.Close()
	a.redis.Close()
	a.servers.close()
}

// call makes one read or write.
func (a *adapters) call(ctx context.Context, random *rand.Rand) {
	switch random.IntN(7) {
	case 0:
		_ = a.request(ctx, http.MethodGet, "")
	case 1:
		_ = a.sql.QueryRowContext(ctx, "read").Scan(new(int))
	case 2:
		a.redis.Get(ctx, "key")
	case 3:
		a.write(func(id int64) error { return a.request(ctx, http.MethodPost, fmt.Sprint(id)) })
	case 4:
		a.write(func(id int64) error {
			_, err := a.sql.ExecContext(ctx, "write", id)
			return err
		})
	case 5:
		a.write(func(id int64) error {
			return seawallsql.Transact(ctx, a.sql, nil, func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, "write", id)
				return err
			})
		})
	case 6:
		a.write(func(id int64) error { return a.redis.Incr(ctx, fmt.Sprint(id)).Err() })
	}
}

// write holds what the caller is told to what the server did.
func (a *adapters) write(send func(id int64) error) {
	id := a.writes.Add(1) - 1
	err := send(id)
	if ran := a.servers.runs[id].Load() > 0; err == nil && !ran {
		a.falseSuccesses.Add(1)
	} else if ran && errors.Is(err, pipeline.ErrRejected) {
		a.falsePromises.Add(1)
	}
}

func (a *adapters) request(ctx context.Context, method, body string) error {
	req, err := http.NewRequestWithContext(ctx, method, a.servers.http.URL+"/x/orders", strings.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err = io.Copy(io.Discard, resp.Body); resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return err
}

func (a *adapters) audit() problems {
	var twice int64
	for i := range a.servers.runs {
		if a.servers.runs[i].Load() > 1 {
			twice++
		}
	}
	found := a.ledger.audit()
	found.unless("writes that ran twice", twice, 0)
	found.unless("writes that succeeded and never ran", a.falseSuccesses.Load(), 0)
	found.unless("refusals of writes that ran", a.falsePromises.Load(), 0)
	found.unless("SQL connections in use", int64(a.sql.Stats().InUse), 0)
	found.unless("SQL connections left open", a.servers.sqlConns.Load(), 0)
	return found
}
