package seawallhttp

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/seawall-go/seawall/pipeline"
)

// WithRoute sends the requests that match pattern through p, in place of the
// transport's own pipeline. Patterns are those of [http.ServeMux], such as
// "GET /reports/{id}", and the most specific wins. Ports are not compared.
//
// Making the transport panics, as [http.ServeMux.Handle] does, if a pattern is
// not valid or conflicts with another, or if p is nil.
func WithRoute(pattern string, p *pipeline.Pipeline) Option {
	return func(o *options) {
		if o.routes == nil {
			o.routes = &routes{pipelines: map[string]*pipeline.Pipeline{}}
		}
		o.routes.add(pattern, p)
	}
}

// routes has a pipeline for each pattern. The mux serves nothing; it only matches.
type routes struct {
	mux       http.ServeMux
	pipelines map[string]*pipeline.Pipeline
}

func (r *routes) add(pattern string, p *pipeline.Pipeline) {
	beforePath, _, _ := strings.Cut(pattern, "/")
	host := beforePath[strings.LastIndexAny(beforePath, " \t")+1:]
	switch {
	case p == nil:
		panic("seawallhttp: route " + pattern + " has a nil pipeline")
	case strings.Contains(host, ":") || host != strings.ToLower(host):
		panic("seawallhttp: route " + pattern + " would match nothing: write its host in lower case, with no scheme or port")
	}
	r.mux.Handle(pattern, http.NotFoundHandler())
	r.pipelines[pattern] = p
}

// find returns nil if req matches no pattern.
func (r *routes) find(req *http.Request) *pipeline.Pipeline {
	if r == nil || req.URL == nil {
		return nil
	}
	// A client's request may leave out what a server's always has.
	if host := strings.ToLower(req.URL.Host); req.Host != host || req.Method == "" {
		req = &http.Request{Method: cmp.Or(req.Method, http.MethodGet), Host: host, URL: req.URL}
	}
	_, pattern := r.mux.Handler(req)
	return r.pipelines[pattern]
}

// pipelineFor fails only if a group's recipe has a mistake for the request's key.
func (t *transport) pipelineFor(req *http.Request) (*pipeline.Pipeline, error) {
	if p := t.routes.find(req); p != nil {
		return p, nil
	}
	return t.source.Pipeline(req)
}
