package seawallsql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A state is a server's reply.
type state string

func (s state) Error() string    { return "SQLSTATE " + string(s) }
func (s state) SQLState() string { return string(s) }

const (
	duplicate state = "23505"
	conflict  state = "40001"
	deadlock  state = "40P01"
)

var errRefused = &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}

// A reply is how the server meets one request.
type reply func(context.Context) error

func fail(err error) reply { return func(context.Context) error { return err } }

// A server is a fake database and its connector. Requests are named by their SQL,
// or are "dial", "ping", "prepare", "BEGIN", "COMMIT", "ROLLBACK" and "next".
type server struct {
	// rows is how many rows a query has.
	rows int
	// dress, if set, changes the interfaces that a connection has.
	dress func(*fakeConn) driver.Conn

	mu      sync.Mutex
	log     []string
	scripts map[string][]reply
	open    int
	// restarts kills every connection that is older.
	restarts int
}

// on sets the replies to the next requests of a name. Later ones succeed.
func (s *server) on(request string, replies ...reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scripts == nil {
		s.scripts = map[string][]reply{}
	}
	s.scripts[request] = replies
}

func (s *server) always(request string, r reply) { s.on(request, slices.Repeat([]reply{r}, 1000)...) }

func (s *server) serve(ctx context.Context, request string) error {
	s.mu.Lock()
	if request != "next" {
		s.log = append(s.log, request)
	}
	script := s.scripts[request]
	if len(script) == 0 {
		s.mu.Unlock()
		return ctx.Err()
	}
	s.scripts[request] = script[1:]
	s.mu.Unlock()
	return script[0](ctx)
}

// saw checks and forgets the requests so far.
func (s *server) saw(t *testing.T, want string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	testkit.Equal(t, "requests", strings.Join(s.log, " "), want)
	s.log = nil
}

func (s *server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *server) Driver() driver.Driver            { return s }
func (s *server) Open(string) (driver.Conn, error) { return s.Connect(context.Background()) }

func (s *server) Connect(ctx context.Context) (driver.Conn, error) {
	if err := s.serve(ctx, "dial"); err != nil {
		return nil, err
	}
	c := &fakeConn{server: s}
	s.locked(func() { s.open++; c.born = s.restarts })
	if s.dress != nil {
		return s.dress(c), nil
	}
	return c, nil
}

// A fakeConn learns that it is dead only by sending, as a real one does.
type fakeConn struct {
	server *server
	born   int
	dead   bool
}

func (c *fakeConn) send(ctx context.Context, request string) (err error) {
	if c.dead {
		return driver.ErrBadConn
	}
	c.server.locked(func() {
		if c.born != c.server.restarts {
			err = io.ErrUnexpectedEOF
		}
	})
	if err == nil {
		err = c.server.serve(ctx, request)
	}
	c.dead = err == io.ErrUnexpectedEOF || ctx.Err() != nil //nolint:errorlint // the fake's own value
	return err
}

func (c *fakeConn) Close() error {
	c.server.locked(func() { c.server.open-- })
	return nil
}

func (c *fakeConn) Ping(ctx context.Context) error { return c.send(ctx, "ping") }

func (c *fakeConn) ExecContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(1), c.send(ctx, query)
}

func (c *fakeConn) QueryContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	if err := c.send(ctx, query); err != nil {
		return nil, err
	}
	return &fakeRows{ctx, c, c.server.rows}, nil
}

func (c *fakeConn) Prepare(query string) (driver.Stmt, error) {
	return fakeStmt{c, query}, c.send(context.Background(), "prepare")
}

func (c *fakeConn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c *fakeConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	return fakeTx{ctx, c}, c.send(ctx, "BEGIN")
}

// A fakeTx keeps its context, as pgx's does.
type fakeTx struct {
	ctx  context.Context
	conn *fakeConn
}

func (t fakeTx) Commit() error   { return t.conn.send(t.ctx, "COMMIT") }
func (t fakeTx) Rollback() error { return t.conn.send(t.ctx, "ROLLBACK") }

// A fakeStmt has only the methods from before contexts. It takes an argument for each "?".
type fakeStmt struct {
	conn  *fakeConn
	query string
}

func (s fakeStmt) Close() error  { return nil }
func (s fakeStmt) NumInput() int { return strings.Count(s.query, "?") }

func (s fakeStmt) Exec([]driver.Value) (driver.Result, error) {
	return s.conn.ExecContext(context.Background(), s.query, nil)
}

func (s fakeStmt) Query([]driver.Value) (driver.Rows, error) {
	return s.conn.QueryContext(context.Background(), s.query, nil)
}

type fakeRows struct {
	ctx  context.Context
	conn *fakeConn
	left int
}

func (r *fakeRows) Columns() []string { return []string{"n"} }
func (r *fakeRows) Close() error      { return r.ctx.Err() }

func (r *fakeRows) Next(dest []driver.Value) error {
	if r.left == 0 {
		return io.EOF
	}
	r.left--
	dest[0] = true
	return r.conn.send(r.ctx, "next")
}

const attemptTimeout = 10 * time.Second // Standard's

func standard(t *testing.T) *pipeline.Pipeline {
	t.Helper()
	return testkit.Build(t, policies.Standard("db"))
}

// open returns a database on a new server, and checks at the end that no connection is left.
func open(t *testing.T, p *pipeline.Pipeline) (*sql.DB, *server) {
	t.Helper()
	s := &server{rows: 1}
	db := seawallsql.OpenDB(p, s)
	t.Cleanup(func() {
		testkit.Is(t, db.Close())
		time.Sleep(time.Hour)
		s.locked(func() { testkit.Equal(t, "open connections", s.open, 0) })
	})
	return db, s
}

type execer interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

func exec(ctx context.Context, db execer, query string, args ...any) error {
	_, err := db.ExecContext(ctx, query, args...)
	return err
}

func readAll(ctx context.Context, db *sql.DB, pause time.Duration) (n int, err error) {
	rows, err := db.QueryContext(ctx, "SELECT")
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for ; rows.Next(); n++ {
		time.Sleep(pause)
	}
	return n, rows.Err()
}
