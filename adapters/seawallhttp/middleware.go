package seawallhttp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/seawall-go/seawall/adapters/internal/guard"
	"github.com/seawall-go/seawall/adapters/internal/source"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/timeout"
)

// Middleware guards handlers with p's bulkhead, total timeout and rate limit,
// and none of its other policies: a handler never runs twice. It answers 429
// over the rate limit and 503 with no slot, both with Retry-After.
//
// The total timeout ends the request's context, and reads of its body. If the
// handler then returns without having written anything, the answer is 504, with
// no Retry-After: the handler has run.
func Middleware(p *pipeline.Pipeline, opts ...MiddlewareOption) func(http.Handler) http.Handler {
	return newMiddleware(source.Fixed[*http.Request](p), opts)
}

// KeyedMiddleware is [Middleware] with a pipeline from g for each key, such as
// a tenant.
func KeyedMiddleware(g *keyed.Group, key func(*http.Request) string, opts ...MiddlewareOption) func(http.Handler) http.Handler {
	return newMiddleware(source.Keyed(g, key), opts)
}

// A MiddlewareOption changes what a middleware does.
type MiddlewareOption func(*middleware)

// WithErrorHandler replaces the middleware's own answers, which are the text of
// their status and no more. Their headers are already set. err matches
// [pipeline.ErrRejected] if a policy kept the handler from running.
func WithErrorHandler(answer func(w http.ResponseWriter, r *http.Request, status int, err error)) MiddlewareOption {
	return func(m *middleware) {
		if answer != nil {
			m.answer = answer
		}
	}
}

// WithExempt names requests, such as health checks, that go straight to the
// handler: they take no slot or token, and have no timeout.
func WithExempt(exempt func(*http.Request) bool) MiddlewareOption {
	return func(m *middleware) { m.exempt = exempt }
}

type middleware struct {
	exempt func(*http.Request) bool
	guard  *guard.Guard[*http.Request]
	answer func(http.ResponseWriter, *http.Request, int, error)
}

func newMiddleware(s source.Source[*http.Request], opts []MiddlewareOption) func(http.Handler) http.Handler {
	m := &middleware{guard: guard.New(s), answer: answerPlainly}
	for _, apply := range opts {
		apply(m)
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(next, w, r) })
	}
}

func answerPlainly(w http.ResponseWriter, r *http.Request, status int, err error) {
	if status == http.StatusInternalServerError { // a mistake in a recipe, which no observer hears of
		slog.ErrorContext(r.Context(), "seawallhttp: no pipeline for a request", "error", err)
	}
	http.Error(w, http.StatusText(status), status)
}

func (m *middleware) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	if m.exempt != nil && m.exempt(r) {
		next.ServeHTTP(w, r)
		return
	}
	var s *serving
	result := m.guard.Serve(r.Context(), r, func(ctx context.Context) error {
		s = newServing(ctx, w, r)
		return s.run(next, r)
	})
	if mux, ok := next.(*http.ServeMux); ok && result.Verdict != guard.Served {
		_, r.Pattern = mux.Handler(r) // so that telemetry further out knows the route
	}
	switch result.Verdict {
	case guard.Served:
		if s.writer.status == 0 && errors.Is(result.Err, timeout.ErrExceeded) {
			s.writer.resetHeader()
			w.Header().Set(shouldRetry, "false")
			m.fail(w, r, http.StatusGatewayTimeout, result.Err)
		}
	case guard.Limited:
		m.refuse(w, r, http.StatusTooManyRequests, result.RetryAfter, result.Err)
	case guard.Overloaded:
		m.refuse(w, r, http.StatusServiceUnavailable, result.RetryAfter, result.Err)
	case guard.Abandoned: // the client may still be there, and no answer would read as 200
		if r.ProtoMajor == 1 {
			w.Header().Set("Connection", "close") // it may be the connection's context that has ended
		}
		m.refuse(w, r, http.StatusServiceUnavailable, guard.DefaultRetryAfter, result.Err)
	case guard.Misconfigured:
		m.answer(w, r, http.StatusInternalServerError, result.Err)
	}
}

// refuse answers for a handler that did not run.
func (m *middleware) refuse(w http.ResponseWriter, r *http.Request, status int, wait time.Duration, err error) {
	setRetryAfter(w.Header(), wait)
	m.fail(w, r, status, err)
}

func (m *middleware) fail(w http.ResponseWriter, r *http.Request, status int, err error) {
	w.Header().Set("Cache-Control", "no-store")
	m.answer(w, r, status, err)
}

// A serving is what a handler is given, in one allocation.
type serving struct {
	writer  watchedWriter
	request http.Request
}

// newServing bounds transfers by ctx's deadline, so that a client that stalls, in
// either direction, does not hold its slot for ever.
func newServing(ctx context.Context, w http.ResponseWriter, r *http.Request) *serving {
	s := new(serving)
	s.request = *r.WithContext(ctx)
	s.writer.ResponseWriter, s.writer.bound = w, newWriteBound(ctx)
	if hasBody(r) && r.ContentLength != 0 && s.writer.bound.active() {
		body := &boundedBody{body: r.Body, ctx: ctx}
		s.request.Body = body
		if r.ProtoMajor == 1 {
			s.writer.bound.upload = body
		}
	}
	return s
}

// run calls the handler for the server's request r, and returns what policies and
// observers are to make of its answer.
func (s *serving) run(next http.Handler, r *http.Request) error {
	w, inner, ctx := &s.writer, &s.request, s.request.Context()
	defer func() {
		if inner.Pattern != r.Pattern { // a ServeMux sets it for those further out to read
			r.Pattern = inner.Pattern
		}
		// The server removes an upload's temporary files only for its own request.
		if form := inner.MultipartForm; form != nil && form != r.MultipartForm {
			_ = form.RemoveAll()
		}
	}()
	next.ServeHTTP(w, inner)
	switch {
	case w.status == 0:
		w.closeIfStalled()
		return ctx.Err()
	case w.status >= http.StatusInternalServerError:
		return &StatusError{w.status}
	}
	return nil
}
