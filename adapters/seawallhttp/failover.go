package seawallhttp

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/seawall-go/seawall/failover"
	"github.com/seawall-go/seawall/internal/routing"
	"github.com/seawall-go/seawall/pipeline"
)

var errNoBaseURL = errors.New("seawallhttp: the failover target is not a base URL such as https://eu.example")

// planRoute finds which of p's failover targets the request is for, if any, and
// returns the context for the call.
func (c *call) planRoute(ctx context.Context, p *pipeline.Pipeline) context.Context {
	f, ok := pipeline.Find[*failover.Failover](p)
	if !ok {
		return ctx
	}
	if c.request.Response != nil {
		c.followRedirect(f)
	} else if target, covers := c.targetAt(f, c.request.URL); covers {
		c.addressed = target
	}
	c.sticky = c.addressed != nil && !c.sharedKeys && reliesOnKey(c.request)
	if hint := c.Hint(); hint == routing.Bypass || c.sticky || hint == routing.Write && !f.Idle() {
		return routing.WithHint(ctx, f, c)
	}
	return ctx // which saves an allocation
}

// Hint implements [routing.Hinter].
func (c *call) Hint() routing.Hint {
	switch {
	case c.addressed == nil:
		return routing.Bypass
	case c.sticky && c.mayHaveRun.Load() > 0:
		return routing.Stay
	case c.sticky, !c.repeatable, c.sdkRetry:
		return routing.Write
	}
	return 0
}

// targetAt returns the target with the longest path that covers u or, failing
// that, any with its origin.
func (t *transport) targetAt(f *failover.Failover, u *url.URL) (best *baseURL, covers bool) {
	for target := range f.Targets() {
		switch b := t.baseURLs.of(target); {
		case b == nil || u == nil || u.Opaque != "" || !b.isOriginOf(u):
		case b.covers(u) && !b.climbsOut(u) && (!covers || len(b.path) > len(best.path)):
			best, covers = b, true
		case best == nil:
			best = b
		}
	}
	return best, covers
}

// routed returns the request for the target of the attempt that ctx belongs to.
func (c *call) routed(ctx context.Context) (*http.Request, error) {
	if c.addressed == nil {
		return c.request, nil
	}
	target := failover.Target(ctx)
	switch to := c.baseURLs.of(target); {
	case target == "": // a reload has just removed the policy
		return c.request, nil
	case to == nil:
		return nil, pipeline.Repeatable(errNoBaseURL)
	case to == c.addressed && !to.hasCredentials():
		return c.request, nil
	default:
		return to.readdress(c.request, c.addressed, to.rebase(c.request.URL, c.addressed)), nil
	}
}

// answeredBy returns the request to put in x's response. That is the caller's,
// but a redirect's Location is relative to the target that gave it.
func (c *call) answeredBy(x *exchange, req *http.Request) *http.Request {
	if !c.usesTargets() || x.response.StatusCode/100 != 3 || x.response.Header["Location"] == nil {
		return req
	}
	sent, u := *req, *x.request.URL
	if sent.URL = &u; u.RawQuery != req.URL.RawQuery {
		u.RawQuery = "" // it has the target's own, which would show in http.Client's errors
	}
	return &sent
}

func (c *call) usesTargets() bool { return c.addressed != nil || c.redirected }

// followRedirect keeps a hop at the target whose response pointed back at itself.
// http.Client resolves a relative Location against the URL that its caller gave.
func (c *call) followRedirect(f *failover.Failover) {
	req, earlier := c.request, c.request.Response
	location, err := url.Parse(earlier.Header.Get("Location"))
	if err != nil || earlier.Request == nil {
		return
	}
	if _, wasRouted := c.targetAt(f, firstHop(req).URL); !wasRouted {
		return
	}
	from, _ := c.targetAt(f, req.URL)
	to, _ := c.targetAt(f, earlier.Request.URL)
	req = c.withoutFalseReferer(f, to)
	if c.request = req; from == nil || to == nil {
		return
	}
	u := req.URL
	if location.Host == "" {
		u = earlier.Request.URL.ResolveReference(location)
	}
	if to.isOriginOf(u) {
		c.request, c.redirected = to.readdress(req, from, u), true
	}
}

// withoutFalseReferer returns the request, less a Referer that names another
// target than the one that redirected it. http.Client takes that from its caller's
// URL, whose path and query may hold the other target's key.
func (c *call) withoutFalseReferer(f *failover.Failover, redirector *baseURL) *http.Request {
	referer, _ := url.Parse(c.request.Referer())
	if named, _ := c.targetAt(f, referer); named == nil || named == redirector {
		return c.request
	}
	req := c.request.Clone(c.request.Context())
	req.Header.Del("Referer")
	return req
}

func firstHop(req *http.Request) *http.Request {
	for req.Response != nil && req.Response.Request != nil {
		req = req.Response.Request
	}
	return req
}
