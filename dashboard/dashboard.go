// Package dashboard serves a live page of every pipeline in a registry: which
// dependency is down, since when, and how many calls were refused.
//
// The page is embedded in the binary, makes no outside request, and needs no
// OpenTelemetry SDK. It is read-only unless [WithOverrides] is given. It does
// not ask who is looking: serve it on an internal port, or behind a login.
package dashboard

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"log/slog"
	"net/http"
	"path"
	"time"

	"github.com/seawall-go/seawall/policies"
)

// An Option changes what [New] returns.
type Option func(*handler)

// WithTitle names the service, or the replica, at the top of the page.
func WithTitle(title string) Option { return func(h *handler) { h.title = title } }

// WithErrorText shows the text of errors, and not only their types. That text
// often holds URLs and tokens.
func WithErrorText() Option { return func(h *handler) { h.errorText = true } }

// WithOverrides lets operators force a circuit open or closed, and reset it.
// authorise is asked about each such request, and returns who is making it, for
// the log and the page. The request's PostForm says what is being asked for.
func WithOverrides(authorise func(*http.Request) (operator string, ok bool)) Option {
	return func(h *handler) { h.authorise = authorise }
}

// WithLogger sets where overrides are logged. The default is [slog.Default].
func WithLogger(l *slog.Logger) Option { return func(h *handler) { h.logger = l } }

type handler struct {
	title     string
	errorText bool
	authorise func(*http.Request) (operator string, ok bool)
	logger    *slog.Logger

	roster    *roster
	overrides *overrides
}

// New returns a handler for the page and for "/state.json", which has the same
// facts. It can be mounted at any path, with or without [http.StripPrefix].
//
// From now on it keeps a few minutes of history for each of r's pipelines and
// groups, present and future, so call it once, at start-up. It starts no
// goroutine, and needs no closing.
func New(r *policies.Registry, opts ...Option) http.Handler {
	h := new(handler)
	for _, opt := range opts {
		opt(h)
	}
	h.overrides = newOverrides(h.log)
	h.roster = newRoster(r, h.overrides)
	return h
}

func (h *handler) log() *slog.Logger { return cmp.Or(h.logger, slog.Default()) }

//go:embed page
var page embed.FS

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// ServeHTTP cannot know where it is mounted, nor whether the paths below that
// reach it. So the page asks for all that it needs at its own path, with ?file=.
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	header.Set("Seawall-Dashboard", "1") // so that the page can tell our refusals from a proxy's

	switch file := r.URL.Query().Get("file"); {
	case r.Method == http.MethodPost && h.authorise != nil:
		h.serveOverride(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		h.refuseMethod(w)
	case file == "state.json" || path.Base(r.URL.Path) == "state.json":
		h.serveState(w, r)
	case file == "":
		serveFile(w, r, "index.html")
	default:
		serveFile(w, r, file)
	}
}

func (h *handler) refuseMethod(w http.ResponseWriter) {
	allow, why := "GET, HEAD", "this dashboard is read-only"
	if h.authorise != nil {
		allow, why = "GET, HEAD, POST", "an override must be a POST"
	}
	w.Header().Set("Allow", allow)
	http.Error(w, why, http.StatusMethodNotAllowed)
}

// serveState has read all that it needs before it writes, so a viewer that
// stalls holds no lock.
func (h *handler) serveState(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(h.state(r.URL.Query())) // it fails only if the viewer has gone
}

// contentTypes is not left to package mime, which takes them from the system.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
